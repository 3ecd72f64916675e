//! Turns rustdoc's Markdown into the text that a model reads.

const RUSTDOC_SECTIONS: [&str; 5] = ["example", "examples", "errors", "panics", "safety"];
const ARGUMENT_SECTIONS: [&str; 3] = ["arguments", "parameters", "args"];

#[derive(Default)]
pub struct Cleaned {
    pub text: String,
    pub arguments: Vec<ArgumentEntry>,
    pub links: Vec<Link>,
}

/// A link that may be to a tool: its text as it stands in the cleaned docs, and the path of a function.
pub type Link = (String, String);

/// One item of an `# Arguments` list.
pub struct ArgumentEntry {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Description,
    Arguments,
    RustdocOnly,
}

impl Section {
    fn from_title(title: &str) -> Self {
        let title = title.trim_end_matches(':').to_lowercase();
        if ARGUMENT_SECTIONS.contains(&title.as_str()) {
            Self::Arguments
        } else if RUSTDOC_SECTIONS.contains(&title.as_str()) {
            Self::RustdocOnly
        } else {
            Self::Description
        }
    }
}

enum Block {
    Heading(usize, String),
    Paragraph(String),
    Item {
        indent: usize,
        text: String,
    },
    /// Code and table rows, whose line breaks are meaning.
    Verbatim(String),
}

/// Drops what only rustdoc needs, joins wrapped lines and lifts out the `# Arguments` list.
pub fn clean(markdown: &str) -> Cleaned {
    let labels: Vec<&str> = markdown.lines().filter_map(link_definition).collect();
    let mut cleaned = Cleaned::default();
    let mut section = Section::Description;
    // The level of the heading that opened `section`.
    let mut section_level = 0;
    for (after_gap, block) in blocks(markdown) {
        if let Block::Heading(level, title) = &block
            && (section == Section::Description || *level <= section_level)
        {
            section = Section::from_title(title);
            section_level = *level;
            if section != Section::Description {
                continue;
            }
        }
        let mut links = Vec::new();
        let text = match &block {
            Block::Heading(level, title) => format!("{} {}", "#".repeat(*level), unlink(title, &labels, &mut links)),
            Block::Paragraph(text) => unlink(text, &labels, &mut links),
            Block::Item { indent, text } => " ".repeat(*indent) + &unlink(text, &labels, &mut links),
            Block::Verbatim(text) => text.clone(),
        };
        if section != Section::RustdocOnly {
            cleaned.links.append(&mut links);
        }
        match (section, &block, cleaned.arguments.last_mut()) {
            (Section::RustdocOnly, ..) => {}
            (Section::Arguments, Block::Item { indent: 2.., .. }, Some(entry)) => {
                append(&mut entry.text, "\n", text.trim())
            }
            (Section::Arguments, Block::Item { .. }, _) => cleaned.arguments.push(argument_entry(&text)),
            _ => append(&mut cleaned.text, if after_gap { "\n\n" } else { "\n" }, &text),
        }
    }
    cleaned
}

fn append(text: &mut String, separator: &str, more: &str) {
    if !text.is_empty() {
        text.push_str(separator);
    }
    text.push_str(more);
}

/// The blocks of a text, each with whether a blank line stands before it.
fn blocks(markdown: &str) -> Vec<(bool, Block)> {
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut blocks: Vec<(bool, Block)> = Vec::new();
    let mut after_gap = true;
    let mut fence: Option<(&str, usize)> = None;
    let mut list_indent = 0;
    for line in markdown.trim_start_matches('\u{feff}').lines() {
        let text = line.trim();
        let hashes = text.len() - text.trim_start_matches('#').len();
        let block = if let Some((mark, indent)) = fence {
            if text.starts_with(mark) {
                fence = None;
            }
            Block::Verbatim(line[indent.min(indent_of(line))..].trim_end().into())
        } else if text.is_empty() || link_definition(line).is_some() {
            after_gap = true;
            continue;
        } else if text.starts_with("```") || text.starts_with("~~~") {
            let mark = text.len() - text.trim_start_matches(['`', '~']).len();
            fence = Some((&text[..mark], indent_of(line)));
            Block::Verbatim(text.into())
        } else if text.starts_with('|') {
            Block::Verbatim(text.into())
        } else if hashes > 0 && text[hashes..].starts_with(' ') {
            Block::Heading(hashes, text[hashes..].trim().into())
        } else if after_list_mark(text).is_some() {
            if !matches!(blocks.last(), Some((_, Block::Item { .. }))) {
                list_indent = indent_of(line);
            }
            Block::Item { indent: indent_of(line).saturating_sub(list_indent), text: text.into() }
        } else {
            match blocks.last_mut() {
                Some((_, Block::Paragraph(open) | Block::Item { text: open, .. })) if !after_gap => {
                    append(open, " ", text);
                    continue;
                }
                Some((_, Block::Item { text: open, .. })) if indent_of(line) >= list_indent + 2 => {
                    append(open, " ", text);
                    after_gap = false;
                    continue;
                }
                _ => Block::Paragraph(text.into()),
            }
        };
        blocks.push((std::mem::take(&mut after_gap), block));
    }
    blocks
}

fn after_list_mark(text: &str) -> Option<&str> {
    let after_digits = text.trim_start_matches(|char: char| char.is_ascii_digit());
    let rest = match text.len() - after_digits.len() {
        0 => text.strip_prefix(['-', '*', '+']),
        1 | 2 => after_digits.strip_prefix(['.', ')']),
        _ => None,
    };
    rest?.strip_prefix(' ')
}

/// Reads ``* `name` - text`` and its usual variations.
fn argument_entry(item: &str) -> ArgumentEntry {
    let item = after_list_mark(item.trim()).unwrap_or(item).trim_start_matches([' ', '`', '*']);
    let (name, rest) = item.split_at(item.find([' ', '`', '*', ':']).unwrap_or(item.len()));
    let rest = rest.trim_start_matches(['`', '*']).trim_start();
    let text = rest.strip_prefix("--").or_else(|| rest.strip_prefix(['-', ':', '–', '—'])).unwrap_or(rest);
    ArgumentEntry { name: name.into(), text: text.trim().into() }
}

/// The label of a line such as `[label]: target`.
fn link_definition(line: &str) -> Option<&str> {
    let (label, target) = line.trim().strip_prefix('[')?.split_once("]:")?;
    (target.split_whitespace().count() == 1).then_some(label)
}

/// Replaces each link with its text. Code spans and brackets such as `[0, 1]` stay.
fn unlink(text: &str, labels: &[&str], links: &mut Vec<Link>) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(at) = rest.find(['`', '[']) {
        plain.push_str(&rest[..at]);
        rest = &rest[at..];
        let follows_word = plain.ends_with(char::is_alphanumeric);
        let (kept, after) = if let Some(code) = rest.strip_prefix('`') {
            rest.split_at(code.find('`').map_or(1, |end| end + 2))
        } else if !follows_word && let Some(link) = link(rest, labels) {
            let (text, after) = link;
            let target = rest[text.len() + 2..rest.len() - after.len()].trim_matches(['(', ')', '[', ']']);
            if function_path(text).is_some()
                && let Some(path) = function_path(if target.is_empty() { text } else { target })
            {
                links.push((text.into(), path.into()));
            }
            link
        } else {
            rest.split_at(1)
        };
        plain.push_str(kept);
        rest = after;
    }
    plain + rest
}

/// The text of the link that `source` starts with, and what follows the link.
fn link<'a>(source: &'a str, labels: &[&str]) -> Option<(&'a str, &'a str)> {
    let is_target = |label: &str| labels.contains(&label) || is_rust_path(label);
    let (text, after) = enclosed(source, '[', ']')?;
    if let Some((target, after)) = enclosed(after, '(', ')') {
        // `[a-z](-[a-z])*` is a pattern, not a link.
        return (!target.contains(['[', '|', '\\'])).then_some((text, after));
    }
    match enclosed(after, '[', ']') {
        Some((label, after)) if label.is_empty() || is_target(label) => Some((text, after)),
        _ => is_target(text).then_some((text, after)),
    }
}

fn enclosed(source: &str, open: char, close: char) -> Option<(&str, &str)> {
    let inner = source.strip_prefix(open)?;
    let mut depth = 1;
    let end = inner.find(|char: char| {
        depth += i32::from(char == open) - i32::from(char == close);
        depth == 0
    })?;
    Some((&inner[..end], &inner[end + 1..]))
}

fn is_rust_path(label: &str) -> bool {
    let is_code = label.len() > 2 && label.starts_with('`') && label.ends_with('`') && label.matches('`').count() == 2;
    let is_type = label.starts_with(char::is_uppercase) && label.contains(char::is_lowercase);
    let is_word = label.chars().all(|char| char.is_alphanumeric() || "_:()!".contains(char));
    is_code || is_word && (is_type || label.contains("::") || label.contains('_') || label.ends_with("()"))
}

/// `orders::search` for the label `` `orders::search()` ``. `None` for what cannot be a tool, such as a type or a macro.
pub fn function_path(label: &str) -> Option<&str> {
    const NOT_TOOLS: [&str; 20] = [
        "std", "core", "alloc", "bool", "char", "str", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8",
        "u16", "u32", "u64", "u128", "usize",
    ];
    let path = label.trim_matches('`').trim_start_matches("fn@").trim_end_matches("()");
    let is_path = path.chars().all(|char| char.is_alphanumeric() || "_:-".contains(char));
    let is_function = path.rsplit("::").next()?.starts_with(char::is_lowercase);
    if is_path && is_function && !NOT_TOOLS.contains(&path.split("::").next()?) { Some(path) } else { None }
}
