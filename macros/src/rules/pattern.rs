//! The regular expressions that strict mode takes.

/// The API calls larger repetitions "large" without giving a figure; this one is ours.
const LARGEST_REPETITION: u64 = 100;

/// The first feature of `pattern` that strict mode refuses.
pub fn refused_by_strict(pattern: &str) -> Option<String> {
    let mut in_class = false;
    let mut chars = pattern.char_indices();
    while let Some((at, char)) = chars.next() {
        let rest = &pattern[at + char.len_utf8()..];
        match char {
            '\\' => match chars.next() {
                Some((_, escaped)) if escaped.is_ascii_alphanumeric() && !"dDwWsSnrt".contains(escaped) => {
                    return Some(format!("`\\{escaped}`"));
                }
                _ => {}
            },
            '[' if in_class && rest.starts_with(':') => return Some("a named class such as `[:alpha:]`".into()),
            '[' | ']' => in_class = char == '[',
            '(' if !in_class && rest.starts_with('?') && !rest.starts_with("?:") => {
                return Some("a flag, group name or lookaround (`(?`)".into());
            }
            '{' if !in_class => {
                let (range, _) = rest.split_once('}').unwrap_or_default();
                let is_large = |bound: &str| bound.trim().parse().is_ok_and(|n: u64| n > LARGEST_REPETITION);
                if range.split(',').any(is_large) {
                    return Some(format!("a repetition above {LARGEST_REPETITION} (`{{{range}}}`)"));
                }
            }
            _ => {}
        }
    }
    None
}
