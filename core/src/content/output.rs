//! What a tool returns.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::block::{Block, one_line};

/// The content of a tool's result: text, JSON, images, documents, search results or tool references.
///
/// A tool that returns a string, `()` or any `Serialize` type has no need of it. Content that the
/// API would refuse, such as search results mixed with text, becomes an error result that says why.
///
/// ```
/// use toolwright::{Image, Output};
///
/// let chart = Output::from("Sales by month:").and(Image::url("https://example.com/sales.png"));
/// ```
#[derive(Clone, Debug)]
pub struct Output(pub(super) Content);

#[derive(Clone, Debug)]
pub(super) enum Content {
    Text(String),
    Blocks(Vec<Block>),
    /// Why the output cannot be sent.
    Invalid(String),
}

impl Output {
    /// A value as compact JSON.
    pub fn json(value: &(impl Serialize + ?Sized)) -> Self {
        match serde_json::to_string(value) {
            Ok(text) => text.into(),
            Err(error) => Self(Content::Invalid(format!("it could not be written as JSON: {error}"))),
        }
    }

    /// Loads deferred tools by name, as a search tool of your own would. Cannot be mixed with
    /// other content.
    pub fn tool_references(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::from_blocks(names.into_iter().map(|name| Block::ToolReference(name.into())).collect())
    }

    /// The API's `browser_state` block, for the browser toolset only.
    ///
    /// A site controls its title and its URL, so each string is cut at the API's 4,096 characters,
    /// and its line breaks and control characters become spaces.
    pub fn browser_state(mut tabs: Vec<Value>, mut state_changes: Vec<Value>) -> Self {
        for fields in tabs.iter_mut().chain(&mut state_changes).filter_map(Value::as_object_mut) {
            for value in fields.values_mut() {
                if let Value::String(text) = value {
                    *text = one_line(text);
                }
            }
        }
        Self::from_blocks(vec![Block::BrowserState { tabs, changes: state_changes }])
    }

    /// This output, then another.
    #[must_use]
    pub fn and(self, more: impl Into<Self>) -> Self {
        let joined = self.into_blocks().and_then(|mut blocks| {
            blocks.extend(more.into().into_blocks()?);
            Ok(blocks)
        });
        Self(joined.map_or_else(Content::Invalid, Content::Blocks))
    }

    /// Why the API would refuse this, as it does an image that is too large. Check a file that you did not make before
    /// you add it, since one that is refused makes the whole result an error.
    pub fn fault(&self) -> Option<&str> {
        match &self.0 {
            Content::Invalid(reason) => Some(reason),
            _ => None,
        }
    }

    pub(crate) fn from_blocks(blocks: Vec<Block>) -> Self {
        Self(Content::Blocks(blocks))
    }

    pub(super) fn from_block(block: Result<Block, String>) -> Self {
        Self(block.map_or_else(Content::Invalid, |block| Content::Blocks(vec![block])))
    }

    fn into_blocks(self) -> Result<Vec<Block>, String> {
        match self.0 {
            Content::Text(text) if text.is_empty() => Ok(Vec::new()),
            Content::Text(text) => Ok(vec![Block::Text(text)]),
            Content::Blocks(blocks) => Ok(blocks),
            Content::Invalid(reason) => Err(reason),
        }
    }
}

/// No content.
impl Default for Output {
    fn default() -> Self {
        String::new().into()
    }
}

impl From<()> for Output {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self(Content::Text(text))
    }
}

macro_rules! from_strings {
    ($($string:ty),*) => {$(
        impl From<$string> for Output {
            fn from(text: $string) -> Self {
                Self(Content::Text(text[..].to_owned()))
            }
        }
    )*};
}

from_strings!(&str, &String, Cow<'_, str>, Box<str>, Arc<str>, Rc<str>);

/// As compact JSON.
impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self::json(&value)
    }
}

impl<T: Into<Self>> FromIterator<T> for Output {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::and)
    }
}
