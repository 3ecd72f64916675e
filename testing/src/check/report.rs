//! What a check has found.

use std::error::Error;
use std::fmt;

/// What [`check_tools`](crate::check_tools) has called, and what it has left out. `Display` says both.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    pub(super) tools: usize,
    pub(super) calls: usize,
    /// Each with the reason.
    pub(super) skipped: Vec<String>,
}

impl Checked {
    /// How many tools were called. Each action counts as one.
    pub fn tools(&self) -> usize {
        self.tools
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "tools called: {}, inputs tried: {}", self.tools, self.calls)?;
        for skipped in &self.skipped {
            write!(formatter, "\nleft out: {skipped}")?;
        }
        Ok(())
    }
}

/// The report of a check that has failed: each fault, with its tool, a small input and the repair.
#[derive(Clone)]
pub struct CheckError {
    pub(super) faults: Vec<String>,
    pub(super) seed: u64,
    pub(super) checked: Checked,
}

impl fmt::Display for CheckError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "the check of the tools has failed, with seed {}:", self.seed)?;
        for fault in &self.faults {
            writeln!(formatter, "- {fault}")?;
        }
        write!(formatter, "{}", self.checked)
    }
}

/// As `Display`, since this is what a test prints for `?` and `unwrap`.
impl fmt::Debug for CheckError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Error for CheckError {}
