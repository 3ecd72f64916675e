//! Why a toolbox did not build.

use std::collections::HashSet;
use std::fmt;

use crate::schema::Fault;
use crate::tool::Tool;

/// Every problem that [`build`](crate::ToolboxBuilder::build) found.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(Vec<Problem>);

impl BuildError {
    /// The problems; there is at least one.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }

    /// Lists each problem once: the branches of a union repeat theirs, as does a tool that was added twice.
    pub(crate) fn new(mut problems: Vec<Problem>) -> Self {
        let mut seen: HashSet<String> = HashSet::new();
        problems.retain(|problem| seen.insert(problem.to_string()));
        Self(problems)
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the toolbox cannot be built:")?;
        self.0.iter().try_for_each(|problem| write!(formatter, "\n- {problem}"))
    }
}

/// The same as `Display`, since `unwrap` and a `main` that returns the error print this.
impl fmt::Debug for BuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for BuildError {}

/// One reason in a [`BuildError`]. `Display` names the tool, the place and the repair.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    kind: ProblemKind,
    /// The name, and where the tool was declared.
    tool: Option<(String, String)>,
    path: Option<String>,
    message: String,
}

/// What kind of [`Problem`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProblemKind {
    /// `registered()` found no tool.
    NothingRegistered,
    /// The API refuses the name.
    InvalidName,
    /// Two tools have one name.
    DuplicateName,
    /// The description is short, or an argument has none.
    Description,
    /// The schema is invalid, the API refuses it, or it cannot be enforced.
    Schema,
    /// Strict mode cannot express the schema.
    Strict,
    /// An example breaks the schema.
    Example,
    /// A `#[state]` value was not given.
    MissingState,
    /// A tool needs approval, and there is no hook.
    MissingApprovalHook,
    /// The tools together pass a limit of the API.
    Limit,
    /// The API refuses an option, or a combination of options.
    Options,
    /// The tools' [marks](crate::Mark) show that a stranger could take private data.
    DataTheft,
    /// Advice that the builder [denies](crate::ToolboxBuilder::deny).
    Advice,
}

impl Problem {
    /// What kind of problem it is.
    pub fn kind(&self) -> ProblemKind {
        self.kind
    }

    /// The tool, unless the problem is with several or with the toolbox.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_ref().map(|(name, _)| name.as_str())
    }

    /// The place in the tool's input, such as `filters.airlines[]`.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// What is wrong and how to fix it, without the tool and the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, tool: None, path: None, message: message.into() }
    }

    pub(crate) fn with_tool(self, tool: &Tool) -> Self {
        Self { tool: Some((tool.name().to_owned(), tool.location())), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, location)) = &self.tool {
            let path = self.path.as_ref().map(|path| format!(", at `{path}`")).unwrap_or_default();
            write!(formatter, "tool `{name}` ({location}){path}: ")?;
        }
        formatter.write_str(&self.message)
    }
}

/// Collects the problems of one tool.
pub(crate) struct Reporter<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) problems: &'a mut Vec<Problem>,
}

impl Reporter<'_> {
    pub(crate) fn report(&mut self, kind: ProblemKind, message: impl Into<String>) {
        self.report_at(kind, "", message);
    }

    /// `path` is the place in the tool's input, or empty for the tool as a whole.
    pub(crate) fn report_at(&mut self, kind: ProblemKind, path: &str, message: impl Into<String>) {
        let mut problem = Problem::new(kind, message).with_tool(self.tool);
        if !path.is_empty() {
            problem.path = Some(path.to_owned());
        }
        self.problems.push(problem);
    }

    pub(crate) fn report_faults(&mut self, kind: ProblemKind, faults: &[Fault]) {
        for fault in faults {
            self.report_at(kind, &fault.path, &fault.message);
        }
    }
}
