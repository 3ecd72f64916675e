//! The history of a chat, and the request that is derived from it.

mod api;
mod edit;
mod entries;
mod entry;
mod format;
mod guess;
mod index;
mod lane;
mod lane_format;
mod last_run;
mod measure;
mod nested;
mod notes;
mod paused;
mod rewriting;
mod state;
mod trims;
mod validate;
mod view;
mod working;

pub use self::entry::{CallEntry, CallStatus, Entry};
pub(crate) use self::format::load_nested;
pub(crate) use self::guess::{Before, Guess, KeptGuess};
pub(crate) use self::lane::{FallbackLane, Lane};
pub(crate) use self::lane_format::{save_context, save_fallbacks, save_guess};
pub(crate) use self::last_run::{End, LastRun};
pub(crate) use self::measure::Measure;
pub(crate) use self::nested::open_calls_in;
pub(crate) use self::notes::{add_failure_note, add_repeat_note, split_failure_note, without_notes};
pub(crate) use self::paused::has_decided_call;
pub(crate) use self::state::Change;
pub use self::state::Conversation;
pub(crate) use self::trims::{Edit, Place, Summary, ToolHistory, Trims, Window};
pub(crate) use self::view::{Options, Part, SUMMARY_REQUEST, View};
pub(crate) use self::working::Unsaved;
