//! A runner as the tool of another. Its run is a child of the parent's scope.

use std::sync::Arc;

use serde_json::{Value, json};
use toolwright_core::internal::{
    CallState, Cancelled, Link, Nested, PausedTurnExt, Start, TurnExt, as_sub_agent, inherit_context, inherit_rules,
    result_with_id,
};
use toolwright_core::{BoxError, Call, Tool};

use super::event::Event;
use super::outcome::{RunError, Stop};
use super::run::Run;
use super::scope::{Extension, RunOrigin, RunScope};
use super::settings::Settings;
use super::sweep::ending_result;
use crate::conversation::{Conversation, load_nested};
use crate::transport::Transport;

#[track_caller]
pub(super) fn into_tool<T: Transport + 'static>(
    transport: Arc<T>,
    mut settings: Settings,
    name: String,
    description: String,
) -> Tool {
    settings.name.get_or_insert_with(|| name.clone());
    let task = json!({
        "type": "string",
        "pattern": r"\S",
        "description": "What to do, with all that it needs to know. It sees nothing else of this conversation.",
    });
    let schema = json!({ "type": "object", "properties": { "task": task }, "required": ["task"] });
    let (turn, system) = (settings.turn.clone(), settings.body().system().clone());
    let tool =
        Tool::new(name, description, schema, move |input, call| run(transport.clone(), settings.clone(), input, call));
    as_sub_agent(tool, &turn, system)
}

async fn run<T: Transport>(
    transport: Arc<T>,
    mut settings: Settings,
    input: Value,
    call: Call,
) -> Result<String, BoxError> {
    let task = input["task"].as_str().unwrap_or_default();
    let parent = call.context::<Arc<RunScope>>().cloned();
    inherit_context(&mut settings.turn, &call);
    if let Some(parent) = &parent {
        if let Some(extension) = &parent.extension {
            extend(&mut settings, extension)?;
        }
        forward_events(&mut settings, parent.clone(), call.id().to_owned());
    }

    let link = call.context::<Arc<Link>>().cloned().unwrap_or_default();
    let (link, nested) = match link.begin_try(task) {
        Start::Resume(nested) => (Some(link), Some(nested)),
        Start::Anew => (Some(link), None),
        Start::Beside => (None, None),
    };
    let mut this_try = TryGuard { link: link.clone(), task, has_answered: false };
    let mut conversation = nested.map_or_else(|| Ok(Conversation::new()), |nested| resumed(&nested, call.id()))?;
    if conversation.messages().is_empty() {
        conversation.push_user(task)?;
    }
    if conversation.paused().is_none()
        && let Some(text) = ending_result(settings.turn.toolbox(), &conversation)
    {
        this_try.has_answered = true;
        return Ok(text);
    }

    let origin = RunOrigin { journal: None, parent, link: link.clone().map(|link| (link, call.id().to_owned())) };
    let ended = Run::new(&*transport, &settings, &mut conversation, origin).finish().await;
    // After a save that failed, the parent's run ends too, and its next goes on from here.
    let waits = matches!(&ended, Ok(outcome) if outcome.stop() == &Stop::AwaitingApproval);
    if let Some(link) = link {
        link.post(conversation.to_nested(call.id(), waits));
        let has_failed_save = link.waits_for_saves() && matches!(ended, Err(RunError::Store(_)));
        if waits || has_failed_save {
            // The parent's turn drops this future, so no hook around the call takes the pause for a result.
            link.pause();
            std::future::pending::<()>().await;
        }
    }
    let outcome = ended?;
    match outcome.stop() {
        Stop::Finished | Stop::EndedByTool { .. } => {
            this_try.has_answered = true;
            Ok(outcome.final_text().to_owned())
        }
        Stop::Cancelled => Err(Cancelled.into()),
        other => Err(format!("it stopped without an answer ({other:?}), and may have done part of the task").into()),
    }
}

/// Ends however the function does, at a timeout too.
struct TryGuard<'a> {
    link: Option<Arc<Link>>,
    task: &'a str,
    has_answered: bool,
}

impl Drop for TryGuard<'_> {
    fn drop(&mut self) {
        if let Some(link) = &self.link {
            link.end_try(self.task, self.has_answered);
        }
    }
}

fn extend(settings: &mut Settings, extension: &Extension) -> Result<(), BoxError> {
    inherit_rules(&mut settings.turn, &extension.toolbox, &extension.withheld)?;
    settings.withheld_above.clone_from(&extension.withheld);
    settings.before_request.extend_from_slice(&extension.before_request);
    settings.reset_targets();
    Ok(())
}

/// Its own hook sees its events as they are. The parent gets each id after that of the sub-agent's call.
fn forward_events(settings: &mut Settings, parent: Arc<RunScope>, call_id: String) {
    if parent.on_event.is_none() {
        return;
    }
    let own = settings.on_event.take();
    settings.on_event = Some(Arc::new(move |event: Event<'_>| {
        if let Some(own) = &own {
            own(event);
        }
        let full = |id: &str| format!("{call_id}/{id}");
        match event {
            Event::Call { id, name, input } => {
                parent.open_inner_call(&full(id), name);
                parent.emit(Event::Call { id: &full(id), name, input });
            }
            Event::Result { name, result } => parent.emit_result(name, &result_with_id(result, &full(result.id()))),
            Event::Progress { id, name, done, total, message } => {
                parent.emit(Event::Progress { id: &full(id), name, done, total, message })
            }
            Event::Background { id, name } => parent.emit(Event::Background { id: &full(id), name }),
            Event::AwaitingApproval { id, name, input } if parent.is_waiting(&full(id)) => {
                parent.emit(Event::AwaitingApproval { id: &full(id), name, input });
            }
            // Without a control, no decision can be given until the sub-agent has paused. The parent reports it then.
            Event::AwaitingApproval { .. } => {}
            Event::SubAgent { id, event: &Event::Input { id: inner, name, json } } => {
                parent.emit(Event::SubAgent { id: &full(id), event: &Event::Input { id: &full(inner), name, json } });
            }
            Event::SubAgent { id, event } => parent.emit(Event::SubAgent { id: &full(id), event }),
            Event::Input { id, name, json } => {
                parent.emit(Event::SubAgent { id: &call_id, event: &Event::Input { id: &full(id), name, json } })
            }
            _ => parent.emit(Event::SubAgent { id: &call_id, event: &event }),
        }
    }));
}

/// The sub-agent's conversation, with the decisions that were made outside it.
fn resumed(nested: &Nested, id: &str) -> Result<Conversation, BoxError> {
    let mut conversation =
        load_nested(&nested.conversation).map_err(|fault| format!("its saved conversation is damaged: {fault}"))?;
    for record in &nested.waiting {
        let inner = record.call.id.get(id.len() + 1..).unwrap_or_default();
        let paused = conversation.paused_mut().ok_or("its saved conversation has no call that waits")?;
        paused.set_state(inner, |call| match record.state.clone() {
            CallState::Answered(result) => CallState::Answered(call.adopt(result)),
            state => state,
        })?;
    }
    Ok(conversation)
}
