//! A crate of reusable tools, which depends on the core alone.

#![forbid(unsafe_code)]

use toolwright_core::{Call, Tools, tool, toolbox, tools};

/// Turn a text into capitals. Use it for headlines. It does not translate anything.
#[tool]
pub fn shout(
    /** The text. */
    text: &str,
    #[context] call: &Call,
) -> String {
    format!("{} ({})", text.to_uppercase(), call.name())
}

pub fn functions() -> Tools {
    tools![shout]
}

pub struct Counter(pub u32);

#[toolbox]
impl Counter {
    /// Add one to the count. Use it for each visitor. It returns the new count.
    #[tool]
    fn count(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }
}
