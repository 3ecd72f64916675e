//! The `bash` tool.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};

use toolwright_core::{Call, ForModel, Tool, tool, toolbox};

use super::capture::Capture;
use super::pool::{Pool, Slot};
use super::session::{End, Session, State};
use crate::util::{OwnerOf, lock, only_tool, owner_from_context, real_folder};

/// The variables that a shell gets. A list of those to withhold would always miss some key.
const PASSED_ON: [&str; 12] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "CARGO_HOME",
    "RUSTUP_HOME",
];
const WITHOUT_TERMINAL: [(&str, &str); 3] = [("TERM", "dumb"), ("PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0")];
const RESTORED: &str = "All that the shell had started was killed. The next command gets a new shell, with the folder and \
                        the exported variables from before this one.";

/// Claude's `bash` tool, with one shell for each chat. **It is no sandbox:** a command can do all that the program can.
///
/// ```
/// # use std::time::Duration;
/// # let root = tempfile::tempdir()?;
/// let shell = toolwright_builtins::Shell::new(&root)?.timeout(Duration::from_secs(600)).env("CI", "1").into_tool();
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub struct Shell(Handler);

struct Handler {
    root: PathBuf,
    variables: Vec<(OsString, OsString)>,
    timeout: Duration,
    max_shells: usize,
    needs_approval: bool,
    owner_of: Option<OwnerOf>,
    pool: Pool,
}

impl Shell {
    /// Each shell starts in `root`. Its commands can leave it.
    ///
    /// # Errors
    ///
    /// If `root` is no folder.
    pub fn new(root: impl AsRef<Path>) -> io::Result<Self> {
        let mut variables: Vec<_> =
            std::env::vars_os().filter(|(name, _)| PASSED_ON.iter().any(|own| name == own)).collect();
        variables.extend(WITHOUT_TERMINAL.map(|(name, value)| (name.into(), value.into())));
        Ok(Self(Handler {
            root: real_folder("shell", root.as_ref())?,
            variables,
            timeout: Duration::from_secs(120),
            max_shells: 64,
            needs_approval: true,
            owner_of: None,
            pool: Pool::default(),
        }))
    }

    /// Sets how long a command may run: two minutes by default. The model gets the output so far.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(Handler { timeout, ..self.0 })
    }

    /// Gives every shell this variable. The model can read it.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.0.variables.push((name.into(), value.into()));
        self
    }

    /// Sets how many shells stay open: 64 by default. Past that, the one that has been idle the longest is killed.
    pub fn max_shells(self, shells: usize) -> Self {
        Self(Handler { max_shells: shells, ..self.0 })
    }

    /// Whether each call needs approval. On by default. Turn it off only if the whole program runs in a sandbox.
    pub fn approval(self, is_needed: bool) -> Self {
        Self(Handler { needs_approval: is_needed, ..self.0 })
    }

    /// Keeps one shell for each name that this returns for a call's context. A call without a context of that type fails.
    ///
    /// Use it where there is no `Runner` to say which chat a call is from, as over MCP. Without it, all those calls
    /// share one shell.
    pub fn per_context<C: 'static>(self, name: impl Fn(&C) -> String + Send + Sync + 'static) -> Self {
        Self(Handler { owner_of: Some(owner_from_context(name)), ..self.0 })
    }

    /// The tool, to give to a toolbox. Its shells are killed once the last toolbox that has it is dropped.
    pub fn into_tool(self) -> Tool {
        let needs_approval = self.0.needs_approval;
        let tool = only_tool(self.0.into_tools()).builtin().keep_both_ends();
        if needs_approval { tool.approval() } else { tool }
    }
}

#[toolbox]
impl Handler {
    /// Run a command in a bash shell, which keeps its folder and its variables between calls. Use it to build, to test
    /// and to run programs. A command has no terminal and no standard input, so it cannot be interactive.
    #[tool(blocking, sequential, private_data, untrusted_output, sends_out)]
    fn bash(
        &self,
        #[context] call: &Call,
        /// The command. Leave it out only to restart.
        command: Option<&str>,
        /// Whether to start a new shell first, in the project's folder.
        #[arg(default)]
        restart: bool,
    ) -> Result<String, ForModel> {
        let owner = match &self.owner_of {
            Some(owner_of) => owner_of(call).map_err(ForModel::new)?,
            None => call.chat_key().unwrap_or_default().to_owned(),
        };
        let slot = self.pool.slot(&owner, self.max_shells);
        let mut slot = lock(&slot);
        if call.is_cancelled() {
            return Err(ForModel::new("the command did not run, because the call was stopped"));
        }
        if restart {
            *slot = Slot::default();
        }
        match command.unwrap_or_default() {
            "" if restart => Ok("The shell has been restarted.".to_owned()),
            "" => Err(ForModel::new("give a `command`, or set `restart` to true")),
            command if command.contains('\0') => Err(ForModel::new("a command cannot hold a NUL character; remove it")),
            command => self.run(&mut slot, command, call).map_err(ForModel::new),
        }
    }
}

impl Handler {
    fn run(&self, slot: &mut Slot, command: &str, call: &Call) -> Result<String, String> {
        slot.session.take_if(Session::has_exited);
        let state = slot.state.get_or_insert_with(|| State { folder: self.root.clone(), exports: Vec::new() });
        let is_new = slot.session.is_none();
        // In another folder the command could do harm.
        if is_new && state.folder != self.root && !state.folder.is_dir() {
            state.folder.clone_from(&self.root);
            return Err(
                "the command did not run, because the shell's folder is gone. The next starts in the project's folder"
                    .into(),
            );
        }
        let mut capture = Capture::new(call);
        // Unless it goes back into the slot, the session is dropped, which kills it.
        let session = slot.session.take().map_or_else(|| Session::start(state, &self.variables), Ok);
        let ended =
            session.and_then(|mut session| Ok((session.run(command, self.timeout, call, &mut capture)?, session)));
        let (has_succeeded, mut note) = match ended {
            Ok((End::Finished { status, state: new }, session)) => {
                (*state, slot.session) = (new, Some(session));
                (status == 0, format!("Exit status {status}."))
            }
            Ok((End::ShellExited(status), _)) => {
                (status == 0, format!("Exit status {status}. The shell has ended. {RESTORED}"))
            }
            Ok((End::TimedOut, _)) => {
                (false, format!("Timed out after {:?}; start a longer command with `&`. {RESTORED}", self.timeout))
            }
            Ok((End::Cancelled, _)) => (false, format!("Stopped. {RESTORED}")),
            Err(error) => (false, format!("`bash` could not be run: {error}.")),
        };
        // The chat may have had a shell on another worker, so the model cannot count on what it has seen.
        if is_new {
            note += " This was the first command of a new shell.";
        }
        if state.folder != self.root {
            note += &format!(
                " The shell is in `{}`.",
                state.folder.strip_prefix(&self.root).unwrap_or(&state.folder).display()
            );
        }
        let text = format!("{}[{note}]", capture.into_text());
        if has_succeeded { Ok(text) } else { Err(text) }
    }
}

/// Without the variables, which may hold secrets.
impl fmt::Debug for Shell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Shell").field("root", &self.0.root).finish_non_exhaustive()
    }
}
