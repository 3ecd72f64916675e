//! [`Permissions`], and one [`Permission`].

use std::fmt;
use std::future::{Ready, ready};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use toolwright_core::{Call, Decision};

use super::words::simple_words;
use crate::util::lock;

const BASH: &str = "bash";
const EDITOR: &str = "str_replace_based_edit_tool";
/// Their second word says what they do. For others, such as `sudo` or `rm`, it says too little.
const HAVE_SUBCOMMANDS: [&str; 7] = ["cargo", "git", "go", "make", "npm", "pnpm", "yarn"];
/// Commands of bash itself, whose arguments can run code or change what a later command means.
const SHELL_COMMANDS: [&str; 28] = [
    ".",
    "alias",
    "bind",
    "builtin",
    "command",
    "compgen",
    "coproc",
    "declare",
    "enable",
    "eval",
    "exec",
    "export",
    "getopts",
    "hash",
    "let",
    "local",
    "mapfile",
    "printf",
    "read",
    "readarray",
    "readonly",
    "source",
    "test",
    "time",
    "trap",
    "typeset",
    "unset",
    "wait",
];

/// The calls of the shell and the editor that are always allowed. Clones share one list, so give each user their own.
///
/// ```
/// use toolwright::{Toolbox, serde_json::json};
/// use toolwright_builtins::{Permission, Permissions};
///
/// let permissions = Permissions::new();
/// permissions.add(Permission::command("cargo test"));
/// let builder = Toolbox::builder().approval(permissions.hook());
///
/// assert!(permissions.allows("bash", &json!({ "command": "cargo test --all" })));
/// assert!(!permissions.allows("bash", &json!({ "command": "cargo test; rm -r ." })));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Permissions(Arc<Mutex<Vec<Permission>>>);

/// One kind of call to allow. Its `Display` says which, for the person who is asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permission(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    StartsWith(Vec<String>),
    Exactly(String),
    Edits,
}

impl Permissions {
    /// Allows only what changes no file: the editor's `view`, and restarting the shell.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows these calls too, from now on.
    pub fn add(&self, permission: Permission) {
        lock(&self.0).push(permission);
    }

    /// Whether a call of this tool is allowed. A tool that you have given a prefix never is.
    pub fn allows(&self, tool: &str, input: &Value) -> bool {
        let permissions = lock(&self.0);
        match (tool, &input["command"]) {
            (BASH, command) if command.is_null() || command == "" => input["restart"] == true,
            (BASH, Value::String(command)) => {
                let words = simple_words(command).unwrap_or_default();
                permissions.iter().any(|Permission(kind)| match kind {
                    Kind::StartsWith(start) => words.starts_with(start),
                    Kind::Exactly(text) => text == command,
                    Kind::Edits => false,
                })
            }
            (EDITOR, command) => command == "view" || permissions.contains(&Permission::edits()),
            _ => false,
        }
    }

    /// An approval hook that allows these calls, and leaves every other for [later](Decision::Later).
    pub fn hook(&self) -> impl Fn(Call, Value) -> Ready<Decision> + Send + Sync + use<> {
        let permissions = self.clone();
        move |call, input| {
            ready(if permissions.allows(call.name(), &input) { Decision::Allow } else { Decision::Later })
        }
    }
}

impl Permission {
    /// Any command that starts with these whole words, and runs one program with plain arguments. So it has no `;`,
    /// `&`, pipe, redirection, variable or substitution. If `start` has one itself, only that very text is allowed. The
    /// same holds for those of bash's own commands that evaluate their arguments, such as `export`, `printf` and `test`.
    ///
    /// Every argument is allowed, and some run other programs, as with `find -exec` or `git -c`.
    pub fn command(start: &str) -> Self {
        match simple_words(start) {
            Some(words) if !SHELL_COMMANDS.contains(&words[0].as_str()) => Self(Kind::StartsWith(words)),
            _ => Self(Kind::Exactly(start.to_owned())),
        }
    }

    /// Every call of the editor.
    pub fn edits() -> Self {
        Self(Kind::Edits)
    }

    /// What to offer as "always" for this call: all edits, a subcommand such as `cargo test`, or else this very command.
    /// `None` for any other tool.
    pub fn for_call(tool: &str, input: &Value) -> Option<Self> {
        let command = match tool {
            BASH => input["command"].as_str()?,
            EDITOR => return Some(Self::edits()),
            _ => return None,
        };
        let is_subcommand =
            |word: &str| word.starts_with(|char: char| char.is_ascii_lowercase()) && !word.contains(['=', '*', '?']);
        Some(Self(match simple_words(command).as_deref() {
            Some([program, second, ..]) if HAVE_SUBCOMMANDS.contains(&program.as_str()) && is_subcommand(second) => {
                Kind::StartsWith(vec![program.clone(), second.clone()])
            }
            _ => Kind::Exactly(command.to_owned()),
        }))
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::StartsWith(words) => write!(formatter, "`{}` with any arguments", words.join(" ").escape_debug()),
            Kind::Exactly(_) => formatter.write_str("this very command"),
            Kind::Edits => formatter.write_str("all edits"),
        }
    }
}
