//! A call that the client is to answer.

use std::borrow::Cow;

use serde_json::Value;

use crate::util::json::clone_to_depth;

/// Twice the depth that the checker takes, so that input cut here is still refused for its depth.
const MAX_COPIED_DEPTH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    /// The program itself, through `Toolbox::call`.
    Program,
    Direct,
    CodeExecution,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct ToolCall<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub toolset: Option<Cow<'a, str>>,
    pub caller: Caller,
    pub input: Cow<'a, Value>,
}

impl<'a> ToolCall<'a> {
    #[inline]
    pub fn from_program(id: &'a str, name: &'a str, input: &'a Value) -> Self {
        Self { id: id.into(), name: name.into(), toolset: None, caller: Caller::Program, input: Cow::Borrowed(input) }
    }

    #[inline]
    pub(crate) fn toolset(&self) -> Option<&str> {
        self.toolset.as_deref()
    }

    pub fn to_static(&self) -> ToolCall<'static> {
        // The input is not yet checked, and a plain clone recurses.
        self.with_input(clone_to_depth(&self.input, MAX_COPIED_DEPTH))
    }

    pub fn with_id(&self, id: String) -> ToolCall<'static> {
        ToolCall { id: id.into(), ..self.to_static() }
    }

    pub fn with_input(&self, input: Value) -> ToolCall<'static> {
        ToolCall {
            id: String::from(&*self.id).into(),
            name: String::from(&*self.name).into(),
            toolset: self.toolset().map(|toolset| toolset.to_owned().into()),
            caller: self.caller,
            input: Cow::Owned(input),
        }
    }
}
