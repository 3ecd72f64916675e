//! Handlers for Claude's built-in tools.

mod files;
mod util;

use std::io;
use std::path::Path;

use toolwright_core::Tool;

pub use crate::files::{Editor, Memory, find_files, search_files};

/// Claude's text editor, for the files under `root`. [`Editor`] has the details.
///
/// # Errors
///
/// If `root` is no folder that can be opened.
pub fn editor(root: impl AsRef<Path>) -> io::Result<Tool> {
    Ok(Editor::new(root)?.into_tool())
}

/// Claude's memory, in `folder`, which is made if it is missing. All chats share it; [`Memory`] keeps users apart.
///
/// # Errors
///
/// If the folder cannot be made or opened.
pub fn memory(folder: impl AsRef<Path>) -> io::Result<Tool> {
    Ok(Memory::new(folder)?.into_tool())
}
