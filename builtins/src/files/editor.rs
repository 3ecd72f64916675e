//! The text editor.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use similar::TextDiff;
use toolwright_core::{ForModel, Output, Tool, tool, toolbox};

use super::command::{Arguments, Edit};
use super::folder::Folder;
use super::view::{Hidden, view};
use crate::util::{lock, only_tool};

/// After this a diff is longer than it need be, and still right.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// Claude's text editor, `str_replace_based_edit_tool`, for the files under one folder. It clones cheaply.
///
/// ```
/// # use toolwright::serde_json::json;
/// # let root = tempfile::tempdir()?;
/// let editor = toolwright_builtins::Editor::new(&root)?;
/// let tool = editor.clone().into_tool().approval();
///
/// // For whoever approves a call:
/// let diff = editor.diff(&json!({ "command": "create", "path": "a.txt", "file_text": "Hello\n" }))?;
/// assert!(diff.ends_with("+Hello\n"));
/// # Ok::<(), toolwright::BoxError>(())
/// ```
#[derive(Clone)]
pub struct Editor(Arc<Handler>);

struct Handler {
    folder: Folder,
    /// Two chats that edit one file must not undo each other.
    editing: Mutex<()>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Command {
    View,
    Create,
    StrReplace,
    Insert,
}

impl Command {
    fn edit(self) -> Option<Edit> {
        match self {
            Self::View => None,
            Self::Create => Some(Edit::Create),
            Self::StrReplace => Some(Edit::Replace),
            Self::Insert => Some(Edit::Insert),
        }
    }
}

impl Editor {
    /// An editor for the files under `root`.
    ///
    /// # Errors
    ///
    /// If `root` is no folder that can be opened.
    pub fn new(root: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self(Arc::new(Handler { folder: Folder::open("editor", root.as_ref())?, editing: Mutex::default() })))
    }

    /// The tool, to give to a toolbox.
    pub fn into_tool(self) -> Tool {
        only_tool(self.0.into_tools()).builtin()
    }

    /// What a call would change, from its input as an approval hook gets it, as a unified diff. It is empty for `view`. It reads the file, and so blocks.
    ///
    /// # Errors
    ///
    /// If the call would fail. The text is what the model would be told.
    pub fn diff(&self, input: &Value) -> io::Result<String> {
        let Some(edit) = Command::deserialize(&input["command"])?.edit() else { return Ok(String::new()) };
        let path = <&str>::deserialize(&input["path"])?;
        let location = self.0.folder.locate(path).map_err(io::Error::other)?;
        let change = Arguments::deserialize(input)?.plan(edit, &location).map_err(io::Error::other)?;
        // A name with a line break could pass for more of the diff.
        let name = path.escape_debug().to_string();
        let old_name = if change.old.is_some() { &name } else { "/dev/null" };
        let diff =
            TextDiff::configure().timeout(DIFF_TIME).diff_lines(change.old.as_deref().unwrap_or_default(), &change.new);
        let hunks: String = diff.unified_diff().to_string();
        Ok(format!("--- {old_name}\n+++ {name}\n{hunks}"))
    }
}

#[toolbox]
impl Handler {
    /// View, create and edit the text files of the project. Use `view` on a file before you change it, or on a folder
    /// to list it. It cannot reach outside the project's folder.
    #[tool(name = "str_replace_based_edit_tool", blocking, sequential, private_data, untrusted_output)]
    fn edit(
        &self,
        /// What to do. `create` writes a whole file, and replaces one that exists.
        command: Command,
        /// The file or the folder, relative to the project's folder.
        path: &str,
        #[arg(flatten)] arguments: Arguments,
    ) -> Result<Output, ForModel> {
        self.run(command, path, &arguments).map_err(ForModel::new)
    }

    fn run(&self, command: Command, path: &str, arguments: &Arguments) -> Result<Output, String> {
        let location = self.folder.locate(path)?;
        let Some(edit) = command.edit() else { return view(&location, arguments.view_range()?, Hidden::LeftOut) };
        let _editing = lock(&self.editing);
        Ok(arguments.plan(edit, &location)?.write(&location)?.into())
    }
}

impl fmt::Debug for Editor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Editor").field("root", &self.0.folder.real_path).finish_non_exhaustive()
    }
}
