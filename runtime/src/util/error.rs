//! Other people's errors, and their text.

use std::error::Error;

/// Any error that can cross threads. `?` converts to it, from `anyhow::Error` too.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A chain of causes can be a cycle.
const MAX_CAUSES: usize = 32;

/// The error, then each cause that its text does not already end with.
pub(crate) fn error_text(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| (*cause).source()).take(MAX_CAUSES) {
        let cause = cause.to_string();
        if !text.ends_with(&cause) {
            text = if text.is_empty() { cause } else { format!("{text}: {cause}") };
        }
    }
    text
}
