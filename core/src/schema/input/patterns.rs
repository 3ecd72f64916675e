//! Compiles the patterns of someone else's schema, which are JavaScript's and may be costly.

use regex_lite::{Regex, RegexBuilder};

use crate::schema::syntax::{Syntax, matcher};

/// What JavaScript's `\s` matches. That of `regex-lite` is ASCII.
const SPACES: &str = r"\s\u{a0}\u{1680}\u{2000}-\u{200a}\u{2028}\u{2029}\u{202f}\u{205f}\u{3000}\u{feff}";
/// A counted repetition makes a short pattern large. A schema may have a few of those.
pub(super) const MAX_LARGE_PATTERNS: usize = 32;
const LARGE_BYTES: usize = 1 << 20;

pub(super) const FOREIGN_SYNTAX: &Syntax =
    &Syntax { pattern: |pattern, large_left| compile(pattern, large_left).map(matcher), ..*Syntax::PLAIN };

fn compile(pattern: &str, large_left: &mut usize) -> Result<Regex, String> {
    let pattern = translated(pattern).ok_or("`\\S` in a negated class is not supported")?;
    let build = |bytes: usize| RegexBuilder::new(&pattern).size_limit(bytes).build().map_err(|error| error.to_string());
    let small = build(LARGE_BYTES.min(2048 + 100 * pattern.len()));
    if small.is_ok() || *large_left == 0 {
        return small;
    }
    let large = build(LARGE_BYTES)?;
    *large_left -= 1;
    Ok(large)
}

/// Groups stop capturing too, since a match needs memory for each one in each state.
fn translated(pattern: &str) -> Option<String> {
    let mut text = String::new();
    let (mut in_class, mut is_negated) = (false, false);
    let mut rest = pattern;
    while let Some(char) = rest.chars().next() {
        rest = &rest[char.len_utf8()..];
        match char {
            '\\' => {
                let Some(escaped) = rest.chars().next() else { return Some(text + "\\") };
                rest = &rest[escaped.len_utf8()..];
                match (escaped, in_class) {
                    ('s', true) => text.push_str(SPACES),
                    ('s', false) => text.push_str(&format!("[{SPACES}]")),
                    ('S', true) if is_negated => return None,
                    ('S', false) => text.push_str(&format!("[^{SPACES}]")),
                    ('<' | '>', _) => text.push(escaped),
                    _ => text.extend(['\\', escaped]),
                }
            }
            '[' if !in_class => {
                (in_class, is_negated) = (true, rest.starts_with('^'));
                text.push(char);
            }
            ']' => {
                in_class = false;
                text.push(char);
            }
            '(' if !in_class => {
                let named = rest.strip_prefix("?<").or(rest.strip_prefix("?P<"));
                if let Some(name) = named.filter(|name| !name.starts_with(['=', '!'])) {
                    rest = name.split_once('>').map_or("", |(_, after)| after);
                }
                text.push_str(if rest.starts_with('?') { "(" } else { "(?:" });
            }
            _ => text.push(char),
        }
    }
    Some(text)
}
