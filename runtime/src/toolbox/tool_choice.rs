//! The request's `tool_choice`, and the combinations that the API refuses.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::content::Caller;
use crate::rules::names::nearest;
use crate::toolbox::Toolbox;
use crate::util::json::{quoted, type_of};

const MODELS_WITHOUT_FORCING: [&str; 8] =
    ["opus-5-5", "opus-5-6", "sonnet-5-5", "sonnet-5-6", "fable-5-1", "fable-5-2", "mythos-5-1", "mythos-5-2"];

/// The request's `tool_choice`.
///
/// Changing it from one request to the next loses the cached messages, though not the cached
/// tools and system prompt. To keep a tool from running, prefer [`Turn::disable`](crate::Turn::disable).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ToolChoice {
    wire: Value,
    checks_model: bool,
}

impl ToolChoice {
    /// The model decides.
    pub fn auto() -> Self {
        Self::from_json(json!({ "type": "auto" }))
    }

    /// The model must call some tool. The newest models refuse this.
    pub fn any() -> Self {
        Self::from_json(json!({ "type": "any" }))
    }

    /// The model must call this tool. The newest models refuse this.
    pub fn tool(name: impl Into<String>) -> Self {
        Self::from_json(json!({ "type": "tool", "name": name.into() }))
    }

    /// The model must call no tool.
    pub fn none() -> Self {
        Self::from_json(json!({ "type": "none" }))
    }

    /// Allows at most one call in a reply. It has no effect on [`none`](Self::none).
    pub fn disable_parallel_tool_use(mut self) -> Self {
        if type_of(&self.wire) != "none" {
            self.wire["disable_parallel_tool_use"] = true.into();
        }
        self
    }

    /// Lets a forced choice through [`check`](Self::check) whatever the model and its thinking.
    pub fn skip_model_check(mut self) -> Self {
        self.checks_model = false;
        self
    }

    /// Checks the choice against the tools, the model and the request's `thinking`. A model that
    /// we do not know passes. The [`Runner`](crate::Runner) does this before it sends.
    ///
    /// # Errors
    ///
    /// If the API would refuse the request.
    pub fn check(&self, toolbox: &Toolbox, model: &str, thinking: Option<&Value>) -> Result<(), ToolChoiceError> {
        let tools = &toolbox.dispatcher().tools;
        if let Some(name) = self.wire["name"].as_str() {
            if !tools.has_name(name) {
                let names = toolbox.definitions().iter().filter_map(|definition| definition["name"].as_str());
                let nearest = nearest(name, names).first().map(|name| (*name).to_owned());
                return Err(ToolChoiceError::UnknownTool { name: name.to_owned(), nearest });
            }
            if tools.get(name).is_some_and(|entry| entry.is_toolset || !entry.allows(Caller::Direct)) {
                return Err(ToolChoiceError::NotDirect { name: name.to_owned() });
            }
        }
        if self.is_forced() && toolbox.definitions().is_empty() {
            return Err(ToolChoiceError::NoTools);
        }
        if self.wire["disable_parallel_tool_use"] == true
            && let Some(entry) = tools.iter().find(|entry| entry.allows(Caller::CodeExecution))
        {
            return Err(ToolChoiceError::SerialWithCodeExecution { name: entry.name().to_owned() });
        }
        match self.is_forced() && self.checks_model {
            true if refuses_forcing(model) => Err(ToolChoiceError::Model { model: model.to_owned() }),
            true if thinking.is_some_and(|thinking| type_of(thinking) == "enabled") => {
                Err(ToolChoiceError::ManualThinking)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn from_json(wire: Value) -> Self {
        Self { wire, checks_model: true }
    }

    /// The field for a request. Once the first call is made, a forced choice would never let the model finish.
    pub(crate) fn for_request(&self, is_first: bool) -> Value {
        let mut wire = self.wire.clone();
        if let Some(fields) = wire.as_object_mut().filter(|_| self.is_forced() && !is_first) {
            fields.insert("type".into(), "auto".into());
            fields.retain(|key, _| key != "name");
        }
        wire
    }

    fn is_forced(&self) -> bool {
        matches!(type_of(&self.wire), "any" | "tool")
    }
}

/// An id may have a platform's prefix, and a date or a version after the number.
fn refuses_forcing(model: &str) -> bool {
    let Some((_, model)) = model.rsplit_once("claude-") else { return false };
    let is_this = |family: &&str| {
        model.strip_prefix(family).is_some_and(|rest| !rest.starts_with(|char: char| char.is_ascii_digit()))
    };
    MODELS_WITHOUT_FORCING.iter().any(is_this)
}

impl Default for ToolChoice {
    fn default() -> Self {
        Self::auto()
    }
}

impl Serialize for ToolChoice {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.wire.serialize(serializer)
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
        const INSTEAD: &str = "use `auto` with `strict` tools and ask for the tool in the prompt, or call \
                               `skip_model_check()` to send it anyway";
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
