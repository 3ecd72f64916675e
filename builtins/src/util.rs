//! What the tools share.

use std::any::type_name;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use toolwright_core::{Call, Tool, Tools};

/// Says whose call it is. `Err` is for the model.
pub(crate) type OwnerOf = Arc<dyn Fn(&Call) -> Result<String, String> + Send + Sync>;

/// A call without the context fails, so that a forgotten `context` cannot make users share.
pub(crate) fn owner_from_context<C: 'static>(name: impl Fn(&C) -> String + Send + Sync + 'static) -> OwnerOf {
    Arc::new(move |call| match call.context::<C>().map(&name) {
        Some(name) if !name.is_empty() => Ok(name),
        Some(_) => Err("the application has given an empty name for this user".to_owned()),
        None => Err(format!(
            "the application has not said who the user is; it must give a `{}` as context",
            type_name::<C>()
        )),
    })
}

/// The tool of a `#[toolbox]` block that has one.
pub(crate) fn only_tool(tools: Tools) -> Tool {
    tools.into_iter().next().expect("the block has a tool")
}

/// The real path of a folder that the program has given.
pub(crate) fn real_folder(tool: &str, root: &Path) -> io::Result<PathBuf> {
    match root.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(about_folder(tool, root, io::ErrorKind::NotADirectory.into())),
        Err(error) => Err(about_folder(tool, root, error)),
    }
}

pub(crate) fn about_folder(tool: &str, root: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("`{tool}` cannot use {} ({error}); give it a folder", root.display()))
}

/// At most this many characters, with a mark if there are more.
pub(crate) fn shortened(line: &str, chars: usize) -> String {
    match line.char_indices().nth(chars) {
        Some((end, _)) => format!("{} [and {} more bytes]", &line[..end], line.len() - end),
        None => line.to_owned(),
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
