//! The regular expressions that every common engine compiles. OpenAI fails each request for one that its own cannot.

use crate::rules::pattern::refused_by_strict;

pub(super) fn is_portable(pattern: &str) -> bool {
    if refused_by_strict(pattern).is_some() {
        return false;
    }
    let mut in_class = false;
    let mut chars = pattern.char_indices();
    while let Some((at, char)) = chars.next() {
        let (before, rest) = (&pattern[..at], &pattern[at + char.len_utf8()..]);
        let is_fine = match char {
            '\\' => match chars.next() {
                // Only JavaScript takes `[\w-.]`.
                Some((_, 'd' | 'D' | 'w' | 'W' | 's' | 'S')) if in_class => !is_end_of_range(before, &rest[1..]),
                Some((_, escaped)) => escaped.is_ascii() && !matches!(escaped, '<' | '>'),
                None => false,
            },
            '[' if in_class => false,
            '[' => {
                in_class = true;
                !rest.starts_with(']') && !rest.starts_with("^]")
            }
            ']' => {
                in_class = false;
                true
            }
            // Doubled, these are operations on sets.
            '&' | '-' | '~' if in_class => !rest.starts_with(char),
            '{' if !in_class => rest.split_once('}').is_some_and(|(range, _)| is_repetition(range)),
            _ => true,
        };
        if !is_fine {
            return false;
        }
    }
    true
}

fn is_end_of_range(before: &str, after: &str) -> bool {
    let follows_dash = before.strip_suffix('-').is_some_and(|start| !start.ends_with(['[', '^', '\\']));
    follows_dash || after.starts_with('-') && !after.starts_with("-]")
}

fn is_repetition(range: &str) -> bool {
    let (least, most) = range.split_once(',').unwrap_or((range, ""));
    least.parse::<u64>().is_ok() && (most.is_empty() || most.parse::<u64>().is_ok())
}
