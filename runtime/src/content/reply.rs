//! Reads a Messages API reply. What we do not know in it is left alone.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages::open_server_calls;
use crate::util::json::{excerpt, quoted, type_of};

/// Its names are part of a paused turn's stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Caller {
    /// The program itself, through `Toolbox::call`.
    Program,
    Direct,
    CodeExecution,
    Unknown,
}

/// A call that the client is to answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ToolCall<'a> {
    pub(crate) id: &'a str,
    pub(crate) name: &'a str,
    pub(crate) toolset: Option<&'a str>,
    pub(crate) caller: Caller,
    pub(crate) input: &'a Value,
}

impl<'a> ToolCall<'a> {
    /// `None` if the block lacks its id or its name.
    pub(crate) fn from_block(block: &'a Value) -> Option<Self> {
        let caller = match type_of(&block["caller"]) {
            "" | "direct" => Caller::Direct,
            kind if kind.starts_with("code_execution") => Caller::CodeExecution,
            _ => Caller::Unknown,
        };
        Some(Self {
            id: block["id"].as_str().filter(|id| !id.is_empty())?,
            name: block["name"].as_str()?,
            toolset: block["toolset_name"].as_str(),
            caller,
            input: &block["input"],
        })
    }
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
        let mut ids: HashSet<&str> = HashSet::new();
        for (index, block) in content.iter().enumerate() {
            match type_of(block) {
                "" => return Err(format!("`content[{index}]` is not a block with a `type`")),
                "tool_use" => {
                    let call = ToolCall::from_block(block)
                        .ok_or_else(|| format!("the `tool_use` at `content[{index}]` lacks its `id` or `name`"))?;
                    if !ids.insert(call.id) {
                        return Err(format!(
                            "two `tool_use` blocks have the id {}, which the API refuses in a history",
                            quoted(call.id)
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
