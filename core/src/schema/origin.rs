//! Who wrote a schema, which decides how it is read.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// From Rust types: descriptions are rustdoc, and `null` only means `None`.
    Derived,
    /// From the program, where `null` may have a meaning of its own.
    Written,
    /// From someone else, so JSON Schema alone says what is valid.
    Foreign,
}
