//! An error as the model reads it.

use std::error::Error;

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
