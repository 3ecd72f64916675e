//! The parts of a UI message.

use std::sync::Arc;

use serde_json::{Value, json};

#[derive(Clone, Default)]
pub(crate) struct Message {
    pub(crate) id: String,
    pub(crate) parts: Vec<Arc<Part>>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Part {
    Text(TextKind, String),
    File {
        media_type: String,
        url: String,
        name: Option<String>,
    },
    Tool(Tool),
    /// A call that cannot go on yet. As a tool's part, it would keep `useChat` from sending the decision that it waits for.
    Waiting(Tool),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TextKind {
    Text,
    Reasoning,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Tool {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) input: Value,
    pub(crate) state: ToolState,
}

#[derive(Clone, PartialEq)]
pub(crate) enum ToolState {
    /// With the JSON of its input so far.
    Streaming(String),
    Running,
    Progress(Value),
    /// With the approval's id.
    Asking(String),
    /// The browser is to give its result.
    External,
    Output(Value),
    Error(String),
    Denied,
}

impl TextKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Reasoning => "reasoning",
        }
    }
}

impl Message {
    /// Joins it to the last part, if that is of its kind and of the reply whose parts begin at `start`.
    pub(crate) fn add_text(&mut self, start: usize, kind: TextKind, text: &str) {
        if let Some(last) = self.parts.iter_mut().skip(start).next_back()
            && matches!(**last, Part::Text(own, _) if own == kind)
            && let Part::Text(_, earlier) = Arc::make_mut(last)
        {
            earlier.push_str(text);
        } else {
            self.add(Part::Text(kind, text.to_owned()));
        }
    }

    pub(crate) fn add(&mut self, part: Part) {
        self.parts.push(Arc::new(part));
    }

    pub(crate) fn tool_mut(&mut self, id: &str) -> Option<&mut Tool> {
        let part = self.parts.iter_mut().rfind(|part| matches!(&***part, Part::Tool(tool) if tool.id == id))?;
        if let Part::Tool(tool) = Arc::make_mut(part) { Some(tool) } else { None }
    }

    pub(crate) fn to_json(&self, role: &str) -> Value {
        let parts: Vec<Value> = self.parts.iter().map(|part| part.to_json()).collect();
        json!({ "id": self.id, "role": role, "parts": parts })
    }
}

impl Part {
    pub(crate) fn to_json(&self) -> Value {
        match self {
            Self::Text(kind, text) => json!({ "type": kind.name(), "text": text, "state": "done" }),
            Self::File { media_type, url, name } => {
                let mut json = json!({ "type": "file", "mediaType": media_type, "url": url });
                if let Some(name) = name {
                    json["filename"] = name.as_str().into();
                }
                json
            }
            Self::Tool(tool) => tool.to_json(),
            Self::Waiting(Tool { id, name, input, .. }) => {
                json!({ "type": "data-waiting", "data": { "toolCallId": id, "toolName": name, "input": input } })
            }
        }
    }
}

impl Tool {
    /// `useChat` runs a tool in the browser unless it is told that the server does.
    pub(crate) fn is_on_server(&self) -> bool {
        self.state != ToolState::External
    }

    /// The protocol has no denial without an approval.
    pub(crate) fn denial_id(&self) -> String {
        format!("denial:{}", self.id)
    }

    fn to_json(&self) -> Value {
        let mut json = match &self.state {
            ToolState::Streaming(_) => json!({ "state": "input-streaming" }),
            ToolState::Running | ToolState::Progress(_) | ToolState::External => json!({ "state": "input-available" }),
            ToolState::Asking(id) => json!({ "state": "approval-requested", "approval": { "id": id } }),
            ToolState::Output(output) => json!({ "state": "output-available", "output": output }),
            ToolState::Error(text) => json!({ "state": "output-error", "errorText": text }),
            ToolState::Denied => {
                json!({ "state": "output-denied", "approval": { "id": self.denial_id(), "approved": false } })
            }
        };
        json["type"] = format!("tool-{}", self.name).into();
        json["toolCallId"] = self.id.as_str().into();
        json["input"] = self.input.clone();
        json["providerExecuted"] = self.is_on_server().into();
        json
    }
}
