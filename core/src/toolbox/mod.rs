//! A checked set of tools: building it, and running one call.

mod advice;
mod api;
mod build;
mod dispatch;
mod entry;
mod index;
mod lock;
#[cfg(feature = "search")]
mod search;
mod settings;
mod tool_choice;

pub use self::advice::{Advice, AdviceKind};
pub use self::api::{Toolbox, ToolboxBuilder};
#[cfg(any(feature = "gemini", feature = "openai"))]
pub(crate) use self::build::Reporter;
pub use self::build::{BuildError, Problem, ProblemKind};
pub(crate) use self::build::{FollowLinks, PrepareActions, ToolboxInner, link_follower, prepare_actions};
pub use self::dispatch::{
    HoldsLease, INTERRUPTED, Next, RunLimits, cancelled_before_start, failure_in, without_edit_note,
};
pub(crate) use self::dispatch::{NOBODY_TO_ASK, Scope, cancelled, check_input, report, stopped_for_approval};
pub(crate) use self::dispatch::{StartTask, start_task};
pub(crate) use self::entry::Entry;
pub use self::entry::ToolInfo;
pub use self::lock::LockError;
pub(crate) use self::lock::lock_of;
#[cfg(feature = "search")]
pub use self::search::Candidates;
pub use self::settings::Decision;
pub use self::tool_choice::{ToolChoice, ToolChoiceError};
