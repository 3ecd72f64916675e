//! What we know of each model.

const MODELS_WITHOUT_FORCING: [&str; 8] =
    ["opus-5-5", "opus-5-6", "sonnet-5-5", "sonnet-5-6", "fable-5-1", "fable-5-2", "mythos-5-1", "mythos-5-2"];

/// An id may have a platform's prefix, and a date or a version after the number.
pub(crate) fn refuses_forcing(model: &str) -> bool {
    let Some((_, model)) = model.rsplit_once("claude-") else { return false };
    let is_this = |family: &&str| {
        model.strip_prefix(family).is_some_and(|rest| !rest.starts_with(|char: char| char.is_ascii_digit()))
    };
    MODELS_WITHOUT_FORCING.iter().any(is_this)
}
