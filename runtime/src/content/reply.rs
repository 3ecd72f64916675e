//! Reads a Messages API reply. What we do not know in it is left alone.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::messages::open_server_calls;
use super::tool_call::{Caller, ToolCall};
use crate::util::json::{excerpt, field, quoted, type_of};

/// The call in a `tool_use` block, or `None` if that lacks its id or its name.
pub(crate) fn read_call(block: &Value) -> Option<ToolCall<'_>> {
    let caller = match type_of(field(block, "caller")) {
        "" | "direct" => Caller::Direct,
        kind if kind.starts_with("code_execution") => Caller::CodeExecution,
        _ => Caller::Unknown,
    };
    Some(ToolCall {
        id: field(block, "id").as_str().filter(|id| !id.is_empty())?.into(),
        name: field(block, "name").as_str()?.into(),
        toolset: field(block, "toolset_name").as_str().map(Into::into),
        caller,
        input: Cow::Borrowed(field(block, "input")),
    })
}

pub(crate) struct Reply<'a> {
    pub(crate) content: &'a [Value],
    pub(crate) stop_reason: Option<&'a str>,
    pub(crate) calls: Vec<ToolCall<'a>>,
}

impl<'a> Reply<'a> {
    /// `Err` says why this is no reply that can be answered.
    pub(crate) fn read(reply: &'a Value) -> Result<Self, String> {
        if type_of(reply) == "error" {
            let message = reply["error"]["message"].as_str().unwrap_or_default();
            return Err(format!("it is an API error: {}", excerpt(message, 300)));
        }
        if let Some(role) = reply["role"].as_str().filter(|role| *role != "assistant") {
            return Err(format!("its `role` is {}, not \"assistant\"", quoted(role)));
        }
        let content = reply["content"].as_array().ok_or("it is not an object with a `content` array")?;
        let mut calls: Vec<ToolCall<'a>> = Vec::new();
        let mut ids: HashSet<Cow<'a, str>> = HashSet::new();
        for (index, block) in content.iter().enumerate() {
            match type_of(block) {
                "" => return Err(format!("`content[{index}]` is not a block with a `type`")),
                "tool_use" => {
                    let call = read_call(block)
                        .ok_or_else(|| format!("the `tool_use` at `content[{index}]` lacks its `id` or `name`"))?;
                    if !ids.insert(call.id.clone()) {
                        return Err(format!(
                            "two `tool_use` blocks have the id {}, which the API refuses in a history",
                            quoted(&call.id)
                        ));
                    }
                    calls.push(call);
                }
                _ => {}
            }
        }
        Ok(Self { content, stop_reason: reply["stop_reason"].as_str(), calls })
    }

    /// Whether a server tool waits for these calls. Its own call may stand in an earlier reply.
    pub(crate) fn has_pending_server_call(&self) -> bool {
        !open_server_calls(self.content).is_empty()
            || self.calls.iter().any(|call| call.caller == Caller::CodeExecution)
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &'a str> {
        self.content.iter().filter(|block| type_of(block) == "text").filter_map(|block| block["text"].as_str())
    }
}
