//! JSON as Python and JavaScript write it: with `NaN`, and with half of a character.

use toolwright_core::serde_json::Value;

const NOT_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// The text with `null` for what is not a number, and U+FFFD for each half of a character.
pub(super) fn to_strict(text: &str) -> String {
    let (mut strict, mut rest, mut in_string) = (String::with_capacity(text.len()), text, false);
    while let Some(char) = rest.chars().next() {
        if in_string && unit_at(rest).is_some() {
            let mut units = Vec::new();
            while let Some(unit) = unit_at(rest) {
                units.push(unit);
                rest = &rest[6..];
            }
            push_escaped(&mut strict, String::from_utf16_lossy(&units));
        } else if !in_string && let Some(after) = NOT_NUMBERS.iter().find_map(|word| rest.strip_prefix(word)) {
            strict.push_str("null");
            rest = after;
        } else if in_string && (rest.starts_with("\\\\") || rest.starts_with("\\\"")) {
            strict.push_str(&rest[..2]);
            rest = &rest[2..];
        } else {
            if in_string && char < ' ' {
                push_escaped(&mut strict, char.into());
            } else {
                strict.push(char);
            }
            in_string ^= char == '"';
            rest = &rest[char.len_utf8()..];
        }
    }
    strict
}

fn unit_at(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

fn push_escaped(json: &mut String, text: String) {
    let quoted = Value::String(text).to_string();
    json.push_str(&quoted[1..quoted.len() - 1]);
}
