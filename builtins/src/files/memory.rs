//! The memory: files that outlast a chat.

use std::path::{Component, Path};
use std::sync::Mutex;
use std::{fmt, io};

use cap_std::fs::Dir;
use schemars::JsonSchema;
use serde::Deserialize;
use toolwright_core::{Call, ForModel, Output, Tool, tool, toolbox};

use super::command::{Arguments, Edit};
use super::folder::{Folder, Location};
use super::view::{Hidden, view};
use crate::util::{OwnerOf, about_folder, lock, only_tool, owner_from_context};

const ROOT: &str = "/memories";
/// Files and folders. Empty ones have no bytes to count.
const MAX_ENTRIES: usize = 1000;

/// Claude's `memory` tool, in one folder, which the model knows as `/memories`.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// struct User {
///     id: u64,
/// }
///
/// // Give each run its `User`, with `Runner::context`.
/// let tool = toolwright_builtins::Memory::new(&folder)?.per_user(|user: &User| user.id.to_string()).into_tool();
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub struct Memory(Handler);

struct Handler {
    folder: Folder,
    max_bytes: u64,
    owner_of: Option<OwnerOf>,
    /// So that two writes cannot pass the limit together.
    writing: Mutex<()>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Command {
    View,
    Create,
    StrReplace,
    Insert,
    Delete,
    Rename,
}

impl Memory {
    /// A memory in `folder`, which is made if it is missing.
    ///
    /// # Errors
    ///
    /// If the folder cannot be made or opened.
    pub fn new(folder: impl AsRef<Path>) -> io::Result<Self> {
        let path = folder.as_ref();
        std::fs::create_dir_all(path).map_err(|error| about_folder("memory", path, error))?;
        Ok(Self(Handler {
            folder: Folder::open("memory", path)?,
            max_bytes: 1_000_000,
            owner_of: None,
            writing: Mutex::default(),
        }))
    }

    /// Sets how much all the files of one user may hold together: 1 MB by default.
    pub fn max_bytes(self, bytes: u64) -> Self {
        Self(Handler { max_bytes: bytes, ..self.0 })
    }

    /// Gives each user a folder of their own, by the name that this returns for a call's context. A call without a
    /// context of that type fails.
    ///
    /// In the folder's name, each byte but `a` to `z`, digits and `-` is written as `%` and two hexadecimal digits.
    /// That must fit in 255 bytes, so return an id, and not a display name.
    pub fn per_user<C: 'static>(self, name: impl Fn(&C) -> String + Send + Sync + 'static) -> Self {
        Self(Handler { owner_of: Some(owner_from_context(name)), ..self.0 })
    }

    /// The tool, to give to a toolbox.
    pub fn into_tool(self) -> Tool {
        only_tool(self.0.into_tools()).builtin()
    }
}

#[toolbox]
impl Handler {
    /// Keep notes that outlast this conversation, as files under `/memories`. Use `view` on `/memories` before you start
    /// a task, and write down what you will need again. It reaches no other files.
    #[tool(blocking, sequential, private_data)]
    fn memory(
        &self,
        #[context] call: &Call,
        /// What to do. `create` writes a whole file, and replaces one that exists.
        command: Command,
        /// The file or the folder, such as `/memories/notes.md`. Every command but `rename` needs it.
        path: Option<&str>,
        /// For `rename`: where it is.
        old_path: Option<&str>,
        /// For `rename`: where it goes.
        new_path: Option<&str>,
        #[arg(flatten)] arguments: Arguments,
    ) -> Result<Output, ForModel> {
        let run = || -> Result<Output, String> {
            let dir = self.dir_for(call)?;
            let location = || locate(&dir, "path", path);
            let done = match command {
                Command::View => return view(&location()?, arguments.view_range()?, Hidden::Shown),
                Command::Create => self.edit(Edit::Create, &location()?, &arguments),
                Command::StrReplace => self.edit(Edit::Replace, &location()?, &arguments),
                Command::Insert => self.edit(Edit::Insert, &location()?, &arguments),
                Command::Delete => self.delete(&location()?),
                Command::Rename => {
                    self.rename(&locate(&dir, "old_path", old_path)?, &locate(&dir, "new_path", new_path)?)
                }
            };
            Ok(done?.into())
        };
        run().map_err(ForModel::new)
    }
}

impl Handler {
    fn dir_for(&self, call: &Call) -> Result<Dir, String> {
        let all = &self.folder.dir;
        let opened = match &self.owner_of {
            Some(owner_of) => {
                let name = folder_name(&owner_of(call)?);
                all.create_dir_all(&name).and_then(|()| all.open_dir(&name))
            }
            None => all.try_clone(),
        };
        opened.map_err(|error| format!("the memory cannot be opened: {error}"))
    }

    fn edit(&self, edit: Edit, location: &Location<'_>, arguments: &Arguments) -> Result<String, String> {
        let _writing = lock(&self.writing);
        let change = arguments.plan(edit, location)?;
        let growth = change.new.len().saturating_sub(change.old.as_ref().map_or(0, String::len));
        self.check_room(location, growth as u64)?;
        change.write(location)
    }

    fn delete(&self, location: &Location<'_>) -> Result<String, String> {
        refuse_root(location)?;
        let _writing = lock(&self.writing);
        let Location { dir, path, .. } = location;
        let is_folder = dir.symlink_metadata(path).map_err(|error| location.explain(error))?.is_dir();
        if is_folder { dir.remove_dir_all(path) } else { dir.remove_file(path) }
            .map_err(|error| location.explain(error))?;
        Ok(format!("Deleted {location}."))
    }

    fn rename(&self, from: &Location<'_>, to: &Location<'_>) -> Result<String, String> {
        refuse_root(from)?;
        let _writing = lock(&self.writing);
        from.dir.symlink_metadata(from.path).map_err(|error| from.explain(error))?;
        if to.metadata()?.is_some() {
            return Err(format!("{to} exists; delete it first, or choose another name"));
        }
        if to.path.starts_with(from.path) {
            return Err(format!("{from} cannot be moved into itself"));
        }
        self.check_room(to, 0)?;
        to.create_parent()
            .and_then(|()| from.dir.rename(from.path, to.dir, to.path))
            .map_err(|error| to.explain(error))?;
        Ok(format!("Renamed {from} to {to}."))
    }

    /// A memory that is over a limit can still shrink.
    fn check_room(&self, location: &Location<'_>, growth: u64) -> Result<(), String> {
        let (bytes, entries) = usage(location.dir).map_err(|error| format!("the memory cannot be read: {error}"))?;
        let is_missing = |path: &&Path| *path != Path::new("") && !location.dir.exists(path);
        let added = location.path.ancestors().take_while(is_missing).take(MAX_ENTRIES + 1).count();
        let fault = if growth > 0 && bytes + growth > self.max_bytes {
            format!("it holds {bytes} bytes, this adds {growth}, and the limit is {}", self.max_bytes)
        } else if added > 0 && entries + added > MAX_ENTRIES {
            format!("it can have {MAX_ENTRIES} files and folders")
        } else {
            return Ok(());
        };
        Err(format!("the memory is full: {fault}; delete or shorten what you no longer need"))
    }
}

fn locate<'a>(dir: &'a Dir, key: &str, given: Option<&'a str>) -> Result<Location<'a>, String> {
    let given = given.ok_or_else(|| format!("this command needs `{key}`"))?;
    let is_plain = |path: &&Path| path.components().all(|step| matches!(step, Component::Normal(_)));
    match Path::new(given).strip_prefix(ROOT).ok().filter(is_plain) {
        Some(path) => Ok(Location { dir, path: if path == Path::new("") { Path::new(".") } else { path }, given }),
        None => Err(format!("`{key}` must be `{ROOT}` or lie under it, with no `..`")),
    }
}

fn refuse_root(location: &Location<'_>) -> Result<(), String> {
    if location.path == Path::new(".") {
        return Err(format!("`{ROOT}` itself cannot be deleted or renamed; name a file or a folder in it"));
    }
    Ok(())
}

/// No two names share one, also where the file system ignores case.
fn folder_name(user: &str) -> String {
    let mut name = String::new();
    for byte in user.bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' => name.push(byte.into()),
            _ => name += &format!("%{byte:02x}"),
        }
    }
    name
}

/// The bytes of its files, and how many files and folders it has.
fn usage(root: &Dir) -> io::Result<(u64, usize)> {
    let (mut bytes, mut count, mut open) = (0, 0, vec![root.entries()?]);
    while let Some(entries) = open.last_mut() {
        let Some(entry) = entries.next().transpose()? else {
            open.pop();
            continue;
        };
        count += 1;
        if entry.file_type()?.is_dir() {
            open.push(entry.open_dir()?.entries()?);
        } else {
            bytes += entry.metadata()?.len();
        }
    }
    Ok((bytes, count))
}

impl fmt::Debug for Memory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Memory").field("folder", &self.0.folder.real_path).finish_non_exhaustive()
    }
}
