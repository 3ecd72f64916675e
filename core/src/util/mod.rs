//! Helpers that know nothing of tools or of the API.

pub(crate) mod alias;
pub(crate) mod cancel;
pub(crate) mod digits;
pub(crate) mod error;
pub(crate) mod future_set;
pub(crate) mod guard;
pub(crate) mod hash;
pub(crate) mod json;
pub(crate) mod marked_error;
pub(crate) mod queue;
pub(crate) mod signal;
pub(crate) mod sort;
pub(crate) mod thread;
#[allow(missing_docs, missing_debug_implementations, reason = "only the macro's output names it")]
pub(crate) mod timeout;
