//! The history of a chat, and the request that is derived from it.

mod api;
mod change;
mod edit;
mod format;
mod index;
mod measure;
mod trims;
mod validate;
mod view;
mod working;

pub use self::api::Conversation;
pub(crate) use self::change::Change;
pub(crate) use self::format::save_context;
pub(crate) use self::measure::Measure;
pub(crate) use self::trims::{Edit, Place, Summary, ToolHistory, Trims, Window};
pub(crate) use self::view::{Options, Part, SUMMARY_REQUEST, View};
