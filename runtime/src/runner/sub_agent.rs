//! A runner as the tool of another.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use super::outcome::Stop;
use super::run::{ChildUsage, Run};
use super::settings::Settings;
use crate::content::{CallRecord, CallState, Nested};
use crate::conversation::Conversation;
use crate::tool::{Call, Tool};
use crate::transport::Transport;
use crate::util::error::BoxError;
use crate::wire::anthropic::usage::Usage;

#[track_caller]
pub(super) fn into_tool<T: Transport + 'static>(
    transport: Arc<T>,
    settings: Settings,
    name: String,
    description: String,
) -> Tool {
    let task = json!({
        "type": "string",
        "pattern": r"\S",
        "description": "What to do, with all that it needs to know. It sees nothing else of this conversation.",
    });
    let schema = json!({ "type": "object", "properties": { "task": task }, "required": ["task"] });
    let turn = settings.turn.clone();
    let mut tool =
        Tool::new(name, description, schema, move |input, call| run(transport.clone(), settings.clone(), input, call));
    for entry in turn.toolbox.dispatcher().tools.iter().flat_map(|entry| entry.runnable()) {
        // What its tools read can reach the parent, and the parent's task can reach what they send.
        let flags = entry.tool.flags;
        tool.flags.untrusted_output |= flags.untrusted_output;
        tool.flags.private_data |= flags.private_data;
        tool.flags.sends_out |= flags.sends_out && !flags.approval;
        let own = entry.context.iter().map(|wanted| (entry.name().to_owned(), *wanted));
        let all = own.chain(entry.tool.inner_context.iter().cloned());
        tool.inner_context.extend(all.filter(|(_, wanted)| !(wanted.is_in)(&turn.scope.context)));
    }
    tool
}

async fn run<T: Transport>(
    transport: Arc<T>,
    mut settings: Settings,
    input: Value,
    call: Call,
) -> Result<String, BoxError> {
    settings.turn.scope.context.inherit_except::<Nested>(&call.context);
    let mut conversation = match call.context::<Nested>() {
        Some(nested) => resumed(nested, call.id())?,
        None => Conversation::new(),
    };
    if conversation.messages().is_empty() {
        conversation.push_user(input["task"].as_str().unwrap_or_default())?;
    }
    let mut counted = Counted { conversation, parent: call.context::<ChildUsage>().map(|usage| usage.0.clone()) };
    let outcome = Run::new(&*transport, &settings, &mut counted.conversation, None).finish().await?;
    match outcome.stop() {
        Stop::Finished | Stop::EndedByTool { .. } => Ok(outcome.final_text().to_owned()),
        Stop::AwaitingApproval => Err(paused(&counted.conversation, call.id())?.into()),
        other => Err(format!("it stopped without an answer ({other:?}), and may have done part of the task").into()),
    }
}

/// Gives the usage to the parent however the call ends, at a timeout too.
struct Counted {
    conversation: Conversation,
    parent: Option<Arc<Mutex<Usage>>>,
}

impl Drop for Counted {
    fn drop(&mut self) {
        if let Some(parent) = &self.parent {
            *parent.lock().unwrap_or_else(PoisonError::into_inner) += self.conversation.last_run_usage();
        }
    }
}

#[inline] // So that only a program with a sub-agent compiles its serde code.
fn paused(conversation: &Conversation, id: &str) -> Result<Nested, BoxError> {
    let mut waiting = Vec::new();
    for record in conversation.paused().iter().flat_map(|paused| paused.decidable()) {
        if record.state.is_waiting() {
            let call = Arc::new(record.call.with_id(format!("{id}/{}", record.call.id)));
            waiting.push(CallRecord { call, state: CallState::AwaitingDecision });
        }
    }
    Ok(Nested { conversation: serde_json::to_string(conversation)?, waiting })
}

/// The sub-agent's conversation, with the decisions that were made outside it.
#[inline] // So that only a program with a sub-agent compiles its serde code.
fn resumed(nested: &Nested, id: &str) -> Result<Conversation, BoxError> {
    let mut conversation: Conversation = serde_json::from_str(&nested.conversation)?;
    for record in &nested.waiting {
        let inner = record.call.id.get(id.len() + 1..).unwrap_or_default();
        let paused = conversation.paused_mut().ok_or("its saved conversation has no call that waits")?;
        paused.settle(inner, |call| match record.state.clone() {
            CallState::Answered(result) => CallState::Answered(result.for_call(call)),
            state => state,
        })?;
    }
    Ok(conversation)
}
