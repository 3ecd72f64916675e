//! Events that can be kept, and sent to a browser.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use toolwright_core::Failure;

use super::event::Event;
use super::event_kind::EventKind;
use super::outcome::{Outcome, RunError};

/// An item of [`Events`](crate::Events): an [`Event`] as JSON, or the end of the run.
///
/// It serializes as an object whose `type` is its [`name`](Self::name). An [`Event`] serializes the same way.
///
/// | `type` | Other fields |
/// |---|---|
/// | `text`, `thinking` | `text` |
/// | `input` | `id`, `name`, `json` |
/// | `reply` | `reply` |
/// | `call`, `awaiting_approval` | `id`, `name`, `input` |
/// | `progress` | `id`, `name`, `done`, `total`, `message` |
/// | `background` | `id`, `name` |
/// | `result` | `id`, `name`, `is_error`, `text`, `content`, and for an error its [`failure`](Failure) |
/// | `retry` | `error`, `delay_ms` |
/// | `fallback` | `from`, `model`, `error` |
/// | `unsupported` | `model`, `feature` |
/// | `trimmed` | `message` |
/// | `sub_agent` | `id`, `event` |
/// | `block_start`, `block_end` | `kind` |
/// | `discarded`, `tools_or_system_changed`, `step_start`, `step_end` | None |
/// | `end`, which is last | `stop`, `text`, `usage` |
/// | `error`, in its place | `message`, and a `kind` such as `rate_limited`, `unavailable`, `too_long`, `transport`, `store` or `fatal` |
#[derive(Debug)]
pub struct OwnedEvent {
    kind: EventKind,
    json: Value,
    end: Option<Result<Outcome, RunError>>,
}

impl OwnedEvent {
    /// Its `type`, such as `"text"`.
    pub fn name(&self) -> &str {
        self.json["type"].as_str().unwrap_or_default()
    }

    /// What it is, to `match` on.
    pub fn kind(&self) -> EventKind {
        self.kind
    }

    /// The text of a `text`, `thinking`, `result` or `end`.
    pub fn text(&self) -> Option<&str> {
        self.json["text"].as_str()
    }

    /// The id of the call that it is about.
    pub fn id(&self) -> Option<&str> {
        self.json["id"].as_str()
    }

    /// The name of that call's tool.
    pub fn tool_name(&self) -> Option<&str> {
        self.json["name"].as_str()
    }

    /// The input of a `call` or an `awaiting_approval`.
    pub fn input(&self) -> Option<&Value> {
        self.json.get("input")
    }

    /// How a call has failed, for a `result` that is an error.
    pub fn failure(&self) -> Option<Failure> {
        Failure::deserialize(self.json.get("failure")?).ok()
    }

    /// How the run ended, if this is the last item.
    pub fn outcome(&self) -> Option<Result<&Outcome, &RunError>> {
        self.end.as_ref().map(Result::as_ref)
    }

    /// All of it.
    pub fn as_json(&self) -> &Value {
        &self.json
    }

    /// The [`outcome`](Self::outcome), by value.
    pub fn into_outcome(self) -> Option<Result<Outcome, RunError>> {
        self.end
    }

    pub(super) fn end(end: Result<Outcome, RunError>) -> Self {
        let json = match &end {
            Ok(outcome) => {
                json!({ "type": "end", "stop": outcome.stop(), "text": outcome.text(), "usage": outcome.usage().as_json() })
            }
            Err(error) => json!({ "type": "error", "kind": error.kind_name(), "message": error.to_string() }),
        };
        let kind = if end.is_ok() { EventKind::End } else { EventKind::Error };
        Self { kind, json, end: Some(end) }
    }

    /// Takes in a later event of the same kind and call, where one can stand for both.
    pub(super) fn absorb(&mut self, later: &Self) -> bool {
        if self.name() != later.name() || self.json["id"] != later.json["id"] {
            return false;
        }
        let key = match later.name() {
            "text" | "thinking" => "text",
            "input" => "json",
            "progress" => {
                self.json.clone_from(&later.json);
                return true;
            }
            _ => return false,
        };
        if let (Some(Value::String(text)), Some(more)) = (self.json.get_mut(key), later.json[key].as_str()) {
            text.push_str(more);
        }
        true
    }
}

impl From<Event<'_>> for OwnedEvent {
    fn from(event: Event<'_>) -> Self {
        let mut json = match event {
            Event::Text(text) => json!({ "type": "text", "text": text }),
            Event::Thinking(text) => json!({ "type": "thinking", "text": text }),
            Event::Input { id, name, json } => json!({ "type": "input", "id": id, "name": name, "json": json }),
            Event::Reply(reply) => json!({ "type": "reply", "reply": reply }),
            Event::Discarded => json!({ "type": "discarded" }),
            Event::Call { id, name, input } => json!({ "type": "call", "id": id, "name": name, "input": input }),
            Event::AwaitingApproval { id, name, input } => {
                json!({ "type": "awaiting_approval", "id": id, "name": name, "input": input })
            }
            Event::Progress { id, name, done, total, message } => {
                json!({ "type": "progress", "id": id, "name": name, "done": done, "total": total, "message": message })
            }
            Event::Background { id, name } => json!({ "type": "background", "id": id, "name": name }),
            Event::Result { name, result } => json!({
                "type": "result",
                "id": result.id(),
                "name": name,
                "is_error": result.is_error(),
                "text": result.text(),
                "content": result.content(),
            }),
            Event::Retry { error, delay } => {
                json!({ "type": "retry", "error": error.to_string(), "delay_ms": u64::try_from(delay.as_millis()).ok() })
            }
            Event::ToolsOrSystemChanged => json!({ "type": "tools_or_system_changed" }),
            Event::Unsupported { model, feature } => {
                json!({ "type": "unsupported", "model": model, "feature": feature.name() })
            }
            Event::Fallback { from, model, error } => {
                json!({ "type": "fallback", "from": from, "model": model, "error": error.to_string() })
            }
            Event::SubAgent { id, event } => json!({ "type": "sub_agent", "id": id, "event": event }),
            Event::StepStart => json!({ "type": "step_start" }),
            Event::StepEnd => json!({ "type": "step_end" }),
            Event::BlockStart { kind } => json!({ "type": "block_start", "kind": kind }),
            Event::BlockEnd { kind } => json!({ "type": "block_end", "kind": kind }),
            Event::Trimmed(trim) => json!({ "type": "trimmed", "message": trim.to_string() }),
        };
        if let Event::Result { result, .. } = event
            && let Some(failure) = result.failure()
        {
            json["failure"] = json!(failure);
        }
        Self { kind: EventKind::of(&event), json, end: None }
    }
}

impl Serialize for OwnedEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl Serialize for Event<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        OwnedEvent::from(*self).serialize(serializer)
    }
}
