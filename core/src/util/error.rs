//! Other people's errors, and their text.

use std::error::Error;
use std::fmt;
use std::ops::Deref;

/// Any error that can cross threads. `?` converts to it, from `anyhow::Error` too.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

pub type DynError = dyn Error + Send + Sync;

/// Holds an error such as `anyhow::Error`. Its own conversion to a box hides the error in it from a downcast.
pub(crate) struct Holder(pub(crate) Box<dyn Deref<Target = DynError> + Send + Sync>);

impl fmt::Debug for Holder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self.0, formatter)
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self.0, formatter)
    }
}

impl Error for Holder {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

/// The error itself, or the one that it holds.
pub(crate) fn unwrapped(error: &DynError) -> &DynError {
    error.downcast_ref::<Holder>().map_or(error, |holder| &**holder.0)
}

/// A chain of causes can be a cycle.
const MAX_CAUSES: usize = 32;

pub(crate) fn causes(error: &dyn Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(error.source(), |cause| (*cause).source()).take(MAX_CAUSES)
}

/// The error, then each cause that its text does not already end with.
pub fn error_text(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in causes(error) {
        let cause = cause.to_string();
        if !text.ends_with(&cause) {
            text = if text.is_empty() { cause } else { format!("{text}: {cause}") };
        }
    }
    text
}
