//! Decides what to leave out of a request, so that it fits and the server takes it. Nothing here sends anything.

mod clear;
mod cut;
mod draft;
mod files;
mod fit;
mod limits;
mod set_aside;
mod summary;
mod suspects;
mod trim;

pub(crate) use self::clear::withdraw_server_clearing;
pub(crate) use self::draft::Draft;
pub(crate) use self::fit::{Step, TrimOptions, cannot_fit, fit};
pub(crate) use self::limits::Limits;
pub(crate) use self::set_aside::set_aside;
pub(crate) use self::summary::{COMPACTION_INSTRUCTION, SUMMARY_INSTRUCTION, SummaryPlan, Written};
pub(crate) use self::suspects::Suspects;
pub use self::trim::{Trim, TrimKind};
