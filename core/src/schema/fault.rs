//! What is wrong with a schema.

/// Something in a schema that the API would refuse or that we cannot enforce.
#[derive(PartialEq)]
pub(crate) struct Fault {
    /// Where in the input, such as `filters.airlines[]`; empty for the root.
    pub(crate) path: String,
    pub(crate) message: String,
}

impl Fault {
    pub(super) fn new(path: &str, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), message: message.into() }
    }
}
