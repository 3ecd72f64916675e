//! Reads names and English text as words.

/// In lower case. `createPR_v2` is `create`, `pr` and `v2`.
pub(super) fn words_of(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut follows_lower = false;
    for char in text.chars().chain([' ']) {
        if !word.is_empty() && (!char.is_alphanumeric() || follows_lower && char.is_uppercase()) {
            words.push(std::mem::take(&mut word).to_lowercase());
        }
        if char.is_alphanumeric() {
            word.push(char);
        }
        follows_lower = char.is_lowercase();
    }
    words
}

/// Whether `text` has one of `phrases` as whole words. They are in lower case, with `|` between them.
pub(super) fn has_phrase(text: &str, phrases: &str) -> bool {
    let text = format!(" {} ", words_of(text).join(" "));
    phrases.split('|').any(|phrase| text.contains(&format!(" {phrase} ")))
}
