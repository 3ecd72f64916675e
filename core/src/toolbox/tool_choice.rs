//! The request's `tool_choice`, and the combinations that the API refuses.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::api::Toolbox;
use crate::content::Caller;
use crate::rules::names::nearest;
use crate::util::json::quoted;
use crate::wire::anthropic::definitions::EntryRef;
use crate::wire::anthropic::tool_choice::{RawChoice, is_manual_thinking, refuses_forcing};

/// The request's `tool_choice`.
///
/// Changing it from one request to the next loses the cached messages, though not the cached
/// tools and system prompt. To keep a tool from running, prefer [`Turn::disable`](crate::Turn::disable).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ToolChoice {
    raw: RawChoice,
    checks_model: bool,
}

impl ToolChoice {
    /// The model decides.
    pub fn auto() -> Self {
        Self::from_raw(RawChoice::auto())
    }

    /// The model must call some tool. The newest models refuse this.
    pub fn any() -> Self {
        Self::from_raw(RawChoice::any())
    }

    /// The model must call this tool. The newest models refuse this.
    pub fn tool(name: impl Into<String>) -> Self {
        Self::from_raw(RawChoice::tool(name.into()))
    }

    /// The model must call no tool.
    pub fn none() -> Self {
        Self::from_raw(RawChoice::none())
    }

    /// Allows at most one call in a reply. It has no effect on [`none`](Self::none).
    pub fn disable_parallel_tool_use(mut self) -> Self {
        self.raw.make_serial();
        self
    }

    /// Lets a forced choice through [`check`](Self::check) whatever the model and its thinking.
    pub fn skip_model_check(mut self) -> Self {
        self.checks_model = false;
        self
    }

    /// Checks the choice against the tools, the model and the request's `thinking`. A model that
    /// we do not know passes. The [`Runner`] does this before it sends.
    ///
    /// # Errors
    ///
    /// If the API would refuse the request.
    ///
    /// [`Runner`]: https://docs.rs/toolwright/latest/toolwright/struct.Runner.html
    pub fn check(&self, toolbox: &Toolbox, model: &str, thinking: Option<&Value>) -> Result<(), ToolChoiceError> {
        self.check_with(!refuses_forcing(model), toolbox, model, thinking)
    }

    pub(crate) fn check_with(
        &self,
        takes_forcing: bool,
        toolbox: &Toolbox,
        model: &str,
        thinking: Option<&Value>,
    ) -> Result<(), ToolChoiceError> {
        let tools = &toolbox.dispatcher().tools;
        if let Some(name) = self.raw.name() {
            if !tools.has_name(name) {
                let names = toolbox.definitions().iter().filter_map(|definition| EntryRef(definition).name());
                let nearest = nearest(name, names).first().map(|name| (*name).to_owned());
                return Err(ToolChoiceError::UnknownTool { name: name.to_owned(), nearest });
            }
            if tools.get(name).is_some_and(|entry| entry.is_toolset || !entry.allows(Caller::Direct)) {
                return Err(ToolChoiceError::NotDirect { name: name.to_owned() });
            }
        }
        if self.raw.is_forced() && toolbox.definitions().is_empty() {
            return Err(ToolChoiceError::NoTools);
        }
        if self.raw.is_serial()
            && let Some(entry) = tools.iter().find(|entry| entry.allows(Caller::CodeExecution))
        {
            return Err(ToolChoiceError::SerialWithCodeExecution { name: entry.name().to_owned() });
        }
        if self.raw.is_forced() && self.checks_model {
            if !takes_forcing {
                return Err(ToolChoiceError::Model { model: model.to_owned() });
            }
            if thinking.is_some_and(is_manual_thinking) {
                return Err(ToolChoiceError::ManualThinking);
            }
        }
        Ok(())
    }

    pub(crate) fn from_raw(raw: RawChoice) -> Self {
        Self { raw, checks_model: true }
    }

    pub(crate) fn to_raw(&self) -> RawChoice {
        self.raw.clone()
    }
}

impl Default for ToolChoice {
    fn default() -> Self {
        Self::auto()
    }
}

impl Serialize for ToolChoice {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.raw.0.serialize(serializer)
    }
}

/// Why the API would refuse a [`ToolChoice`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoiceError {
    /// The model takes no forced choice.
    #[non_exhaustive]
    Model {
        /// The model's id.
        model: String,
    },
    /// Manual thinking takes no forced choice.
    ManualThinking,
    /// The choice is forced, and the toolbox is empty.
    NoTools,
    /// The toolbox has no tool of this name.
    #[non_exhaustive]
    UnknownTool {
        /// The name in the choice.
        name: String,
        /// The closest name in the toolbox.
        nearest: Option<String>,
    },
    /// The name is that of a toolset, or of a tool that only code execution may call.
    #[non_exhaustive]
    NotDirect {
        /// The name in the choice.
        name: String,
    },
    /// `disable_parallel_tool_use` is set, and a tool has a code-execution caller.
    #[non_exhaustive]
    SerialWithCodeExecution {
        /// That tool.
        name: String,
    },
}

impl fmt::Display for ToolChoiceError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const INSTEAD: &str = "use `auto` with `strict` tools and ask for the tool in the prompt, or send \
                               it anyway with a `ToolChoice` that has `.skip_model_check()`";
        match self {
            Self::Model { model } => {
                write!(formatter, "`{model}` refuses a `tool_choice` of `any` or `tool`; {INSTEAD}")
            }
            Self::ManualThinking => {
                write!(formatter, "thinking of type `enabled` excludes a `tool_choice` of `any` or `tool`; {INSTEAD}")
            }
            Self::NoTools => {
                formatter.write_str("`tool_choice` forces a call, but the toolbox is empty; add a tool, or use `auto`")
            }
            Self::UnknownTool { name, nearest } => {
                let repair =
                    nearest.as_ref().map_or("add it, or name another".into(), |name| format!("did you mean `{name}`?"));
                write!(formatter, "`tool_choice` names {}, which is not in the toolbox; {repair}", quoted(name))
            }
            Self::NotDirect { name } => write!(
                formatter,
                "`tool_choice` cannot name `{name}`, which is a toolset or lacks the `direct` caller; use `auto`"
            ),
            Self::SerialWithCodeExecution { name } => write!(
                formatter,
                "the API refuses `disable_parallel_tool_use` while tool `{name}` has a code-execution caller; remove \
                 one, or mark tools `sequential`"
            ),
        }
    }
}

impl std::error::Error for ToolChoiceError {}
