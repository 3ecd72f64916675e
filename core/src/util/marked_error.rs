//! Errors that a tool marks, so that the toolbox and the runner treat them apart.

use std::error::Error;
use std::fmt;

use super::error::{BoxError, causes};

/// An error after which the run must not go on, such as a ledger that is offline.
///
/// ```
/// # use toolwright::{Fatal, tool};
/// # #[tool(allow(short_description))]
/// fn verify() -> Result<(), Fatal> {
///     Err(Fatal::new("the ledger is offline"))
/// }
/// ```
///
/// The calls that are running finish, and the reply's other calls do not start. A run then ends with
/// [`RunError::Fatal`], and the conversation can go on later. It works as the
/// cause of another error too.
///
/// [`RunError::Fatal`]: https://docs.rs/toolwright/latest/toolwright/enum.RunError.html#variant.Fatal
#[derive(Debug)]
pub struct Fatal(Marker<true>);

/// An error whose text is meant for the model, so that
/// [`hide_error_details`](crate::ToolboxBuilder::hide_error_details) lets it through.
///
/// ```
/// # use toolwright::{BoxError, ForModel, tool};
/// # #[tool(allow(short_description))]
/// fn refund() -> Result<(), BoxError> {
///     Err(ForModel::new("the order is past its 30-day return window"))?
/// }
/// ```
///
/// It works as the cause of another error too. Only its own text gets through: not that error's, nor its causes'.
#[derive(Debug)]
pub struct ForModel(Marker<false>);

/// Stands as the cause of a marked error. A wrapper that hides the error itself from a downcast still passes on its cause.
#[derive(Debug)]
struct Marker<const IS_FATAL: bool>(BoxError);

impl Fatal {
    /// From a text, or from any error.
    pub fn new(error: impl Into<BoxError>) -> Self {
        Self(Marker(error.into()))
    }
}

impl ForModel {
    /// From a text, or from any error.
    pub fn new(error: impl Into<BoxError>) -> Self {
        Self(Marker(error.into()))
    }
}

macro_rules! wrappers {
    ($($ty:ty => $cause:expr),*) => {$(
        impl fmt::Display for $ty {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl Error for $ty {
            fn source(&self) -> Option<&(dyn Error + 'static)> {
                let cause: fn(&Self) -> &(dyn Error + 'static) = $cause;
                Some(cause(self))
            }
        }
    )*};
}

wrappers!(Fatal => |own| &own.0, ForModel => |own| &own.0, Marker<true> => |own| &*own.0, Marker<false> => |own| &*own.0);

pub(crate) fn is_fatal(error: &dyn Error) -> bool {
    causes(error).any(|cause| cause.is::<Marker<true>>())
}

pub(crate) fn text_for_model(error: &dyn Error) -> Option<String> {
    causes(error).find(|cause| cause.is::<Marker<false>>()).map(ToString::to_string)
}
