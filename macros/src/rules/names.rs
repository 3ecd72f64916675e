//! The names that the API accepts.

pub const TOOL_NAME_RULE: &str = "use 1 to 128 ASCII letters, digits, `_` or `-`";
pub const PROPERTY_KEY_RULE: &str = "use 1 to 64 ASCII letters, digits, `_`, `.` or `-`";

/// The key that picks one of a tool's actions.
pub const ACTION_KEY: &str = "action";

pub const DIRECT_CALLER: &str = "direct";
pub const CALLERS: [&str; 4] =
    [DIRECT_CALLER, "code_execution_20250825", "code_execution_20260120", "code_execution_20260521"];

/// Whether `name` matches `^[a-zA-Z0-9_-]{1,128}$`.
pub const fn is_tool_name(name: &str) -> bool {
    is_word(name, 128, false)
}

/// Whether `key` matches `^[a-zA-Z0-9_.-]{1,64}$`.
pub const fn is_property_key(key: &str) -> bool {
    is_word(key, 64, true)
}

const fn is_word(text: &str, longest: usize, dots: bool) -> bool {
    let mut rest = text.as_bytes();
    while let [byte, tail @ ..] = rest {
        if !(byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-') || dots && *byte == b'.') {
            return false;
        }
        rest = tail;
    }
    !text.is_empty() && text.len() <= longest
}

/// The candidates that `word` may be a slip for, closest first.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    // No valid name is longer, and the cut bounds the cost of each comparison.
    let word = word.chars().take(128).collect::<String>().to_lowercase();
    let mut scored: Vec<(f64, &str)> = Vec::new();
    for candidate in candidates {
        let lower = candidate.to_lowercase();
        let score = strsim::normalized_damerau_levenshtein(&word, &lower);
        let overlaps = word.len().min(lower.len()) >= 3 && (lower.contains(&word) || word.contains(&lower));
        if score >= 0.55 || overlaps {
            let place = scored.partition_point(|(better, _)| *better >= score);
            scored.insert(place, (score, candidate));
            scored.truncate(3);
        }
    }
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}
