#![doc = include_str!("../README.md")]

mod files;
mod permissions;
#[cfg(unix)]
mod shell;
mod terminal;
mod util;

use std::io;
use std::path::Path;

use toolwright_core::Tool;

pub use crate::files::{Editor, Memory, find_files, search_files};
pub use crate::permissions::{Permission, Permissions};
#[cfg(unix)]
pub use crate::shell::Shell;
pub use crate::terminal::{discard_typed_ahead, printable};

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

/// Claude's `bash` tool, with a shell for each chat that starts in `root`. Each call needs approval.
/// **It is no sandbox.** [`Shell`] has the details.
///
/// # Errors
///
/// If `root` is no folder.
#[cfg(unix)]
pub fn shell(root: impl AsRef<Path>) -> io::Result<Tool> {
    Ok(Shell::new(root)?.into_tool())
}
