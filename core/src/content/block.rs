//! One part of a tool's result.

use serde_json::Value;

use crate::util::json::is_blank;

#[derive(Clone, Debug)]
pub(crate) enum Block {
    Text(String),
    Image(Source),
    Document(DocumentBlock),
    SearchResult(SearchResultBlock),
    ToolReference(String),
    BrowserState {
        tabs: Vec<Value>,
        changes: Vec<Value>,
    },
    /// A block of a saved result that this release does not know.
    Other(Value),
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Base64 { media_type: String, data: String },
    Text(String),
    Url(String),
    File(String),
}

#[derive(Clone, Debug)]
pub(crate) struct DocumentBlock {
    pub(crate) source: Source,
    pub(crate) title: Option<String>,
    pub(crate) context: Option<String>,
    /// The two labels are sent in the order that they were set.
    pub(crate) is_context_first: bool,
    pub(crate) citations: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct SearchResultBlock {
    pub(crate) source: String,
    pub(crate) title: String,
    pub(crate) text: String,
    pub(crate) citations: bool,
}

/// Whether the model may cite each kind of block, where that is settled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Citations {
    pub documents: Option<bool>,
    pub search_results: Option<bool>,
}

impl Citations {
    pub fn all(enabled: bool) -> Self {
        Self { documents: Some(enabled), search_results: Some(enabled) }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            documents: self.documents.or(other.documents),
            search_results: self.search_results.or(other.search_results),
        }
    }
}

impl Block {
    /// Visits all the text that the model will read, labels first.
    pub(super) fn for_each_text(&mut self, visit: &mut dyn FnMut(&mut String)) {
        match self {
            Self::Text(text) => visit(text),
            Self::Document(document) => {
                for label in [&mut document.title, &mut document.context].into_iter().flatten() {
                    visit(label);
                }
                if let Source::Text(text) = &mut document.source {
                    visit(text);
                }
            }
            Self::SearchResult(result) => {
                visit(&mut result.source);
                visit(&mut result.title);
                visit(&mut result.text);
            }
            Self::BrowserState { tabs, changes } => {
                for fields in tabs.iter_mut().chain(changes).filter_map(Value::as_object_mut) {
                    // The API pairs tabs and changes by their types and ids.
                    for (_, value) in fields.iter_mut().filter(|(key, _)| *key != "type" && !key.ends_with("_id")) {
                        if let Value::String(text) = value {
                            visit(text);
                            *text = one_line(text);
                        }
                    }
                }
            }
            Self::Image(_) | Self::ToolReference(_) | Self::Other(_) => {}
        }
    }

    /// The size of the file in it, before encoding.
    pub(crate) fn file_bytes(&self) -> usize {
        match self {
            Self::Image(Source::Base64 { data, .. })
            | Self::Document(DocumentBlock { source: Source::Base64 { data, .. }, .. }) => {
                data.trim_end_matches('=').len() * 3 / 4
            }
            _ => 0,
        }
    }

    fn is_blank(&self) -> bool {
        match self {
            Self::Text(text)
            | Self::Document(DocumentBlock { source: Source::Text(text), .. })
            | Self::SearchResult(SearchResultBlock { text, .. }) => is_blank(text),
            _ => false,
        }
    }
}

/// Removes the blocks and the labels that an API refuses for being blank.
pub(super) fn drop_blanks(blocks: &mut Vec<Block>) {
    blocks.retain(|block| !block.is_blank());
    for block in blocks {
        match block {
            Block::Document(document) => {
                document.title.take_if(|title| is_blank(title));
                document.context.take_if(|context| is_blank(context));
            }
            // A search result cannot go without its labels.
            Block::SearchResult(result) => {
                for label in [&mut result.source, &mut result.title] {
                    if is_blank(label) {
                        *label = "unknown".into();
                    }
                }
            }
            _ => {}
        }
    }
}

/// A string as a `browser_state` may hold it.
pub(super) fn one_line(text: &str) -> String {
    let is_break = |char: char| char.is_control() || matches!(char, '\u{2028}' | '\u{2029}');
    text.chars().take(4096).map(|char| if is_break(char) { ' ' } else { char }).collect()
}
