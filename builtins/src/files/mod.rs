//! The tools that work on the files of one folder.

mod command;
mod editor;
mod edits;
mod folder;
mod memory;
mod search;
mod view;

pub use self::editor::Editor;
pub use self::memory::Memory;
pub use self::search::{find_files, search_files};
