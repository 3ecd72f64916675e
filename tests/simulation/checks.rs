//! The guarantees.

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::store::{Query, Status};
use toolwright::{CallStatus, Conversation, Store, check_messages};

use crate::world::{CHATS, World};

pub fn call_starts(world: &World, worker: usize, name: &str, number: u64, is_nested: bool) {
    let mut state = world.lock();
    state.log(worker, format!("runs {name} {number}"));
    for (has_happened, fault) in [
        (!state.ran.insert(number), "a call runs twice"),
        (state.denied.contains(&number), "a call starts after its denial"),
        (state.workers[worker].is_cancelled, "a call starts after a cancel"),
        (state.has_lost_lease(worker), "a call starts after the lease is lost"),
        // The run's own model gets the results of its last reply, so that the next run can go on.
        (is_nested && state.has_spent_budget(worker), "a sub-agent's call starts after the budget is spent"),
    ] {
        if has_happened {
            state.fail(fault, format!("{name} {number}"));
        }
    }
    match name {
        "crunch" => {
            state.threads += 1;
            state.count("blocking call");
        }
        "build" => state.count("background call"),
        "hand_off" | "fatal" => state.chat_of(worker).may_have_stopped = true,
        _ if is_nested => state.count("call in a sub-agent"),
        _ => {}
    }
}

/// An event as it is made.
pub fn event(world: &World, worker: usize, event: &Value) {
    let (id, mut state) = (event["id"].as_str().unwrap_or_default(), world.lock());
    let kind = event["type"].as_str().unwrap();
    if matches!(kind, "call" | "awaiting_approval" | "result") {
        state.log(worker, format!("{kind} {id}"));
    }
    if state.has_lost_lease(worker) {
        return;
    }
    match kind {
        "call" | "awaiting_approval" => {
            state.chat_of(worker).open_calls.insert(id.to_owned());
        }
        "result" => {
            state.chat_of(worker).open_calls.remove(id);
            let shown = event["text"].as_str().unwrap().split(' ').next().unwrap();
            let parts = block_on(world.store.read_parts(state.workers[worker].chat)).unwrap();
            // A sub-agent in the background is saved only when it ends.
            if shown.starts_with("result-")
                && event["name"] != "read_result"
                && !id.starts_with("runner")
                && !parts.values().any(|part| part.contains(shown))
            {
                state.fail("a result is shown before it is saved", id);
            }
        }
        "progress" if state.chat_of(worker).open_calls.iter().any(|open| open.ends_with(&format!("/{id}"))) => {
            state.fail("a call has two ids", id);
        }
        "trimmed" => state.count("trimmed"),
        "fallback" => state.count("fallback"),
        _ => {}
    }
}

pub fn sweep_starts(world: &World, worker: usize) {
    let mut state = world.lock();
    state.count("swept");
    state.log(worker, "sweeps");
    if state.chat_of(worker).is_at_rest {
        state.fail("the sweep runs a chat that ended properly", "");
    }
}

/// After a run that has ended by itself.
pub fn run_ended(world: &World, worker: usize, conversation: &Conversation) {
    let mut state = world.lock();
    if conversation.paused().is_none()
        && let Some(id) = state.chat_of(worker).open_calls.pop_first()
    {
        state.fail("a call that an event opened is never closed", id);
    }
}

pub fn after_step(world: &World) {
    let listings = block_on(world.store.list(&Query::new())).unwrap();
    for chat in CHATS {
        let conversation = match block_on(world.store.read(chat)) {
            Ok(conversation) => conversation.unwrap_or_default(),
            Err(error) => return world.lock().fail("a chat does not open", error.to_string()),
        };
        let mut state = world.lock();
        if let Err(error) = check_messages(conversation.messages()) {
            state.fail("a saved chat is invalid", error.to_string());
        }
        let has = |text: &String| {
            conversation.messages().iter().chain(conversation.queued()).any(|message| {
                message["content"] == *text || crate::api::blocks(message).iter().any(|block| block["text"] == *text)
            })
        };
        if let Some(lost) = state.chat(chat).acknowledged.iter().find(|text| !has(text)).cloned() {
            state.fail("an acknowledged message is lost", lost);
        }
        let waiting = conversation.paused().into_iter().flat_map(|paused| paused.pending()).map(|call| call.id());
        let with_status = |status| conversation.calls().filter(move |call| call.status() == status);
        let is_held = listings.iter().any(|listing| listing.id() == chat && listing.is_held());
        if !with_status(CallStatus::AwaitingApproval).map(|call| call.id()).eq(waiting)
            || !is_held && with_status(CallStatus::Running).next().is_some()
        {
            state.fail("the entries are not what has happened", chat);
        }
        let is_listed = listings.iter().any(|listing| listing.id() == chat && listing.status() == Status::Unfinished);
        if is_listed && state.chat(chat).is_at_rest {
            state.fail("a chat that ended properly is listed for the sweep", chat);
        }
    }
}

/// After a sweep with no bad luck.
pub fn nothing_is_left_dead(world: &World, chat: &'static str) {
    let Some(conversation) = block_on(world.store.read(chat)).unwrap() else { return };
    let mut state = world.lock();
    let is_waiting = conversation.paused().is_some_and(|paused| paused.pending().next().is_some());
    if is_waiting || state.chat(chat).may_have_stopped {
        return;
    }
    let transcript = json!(conversation.messages()).to_string();
    let count = |status: &str| transcript.matches(&format!(r#""status":"{status}""#)).count();
    let is_unanswered = conversation.messages().last().is_some_and(|last| last["role"] == "user");
    if is_unanswered || count("running") > count("completed") + count("failed") {
        state.fail("the sweep misses a dead run", chat);
    }
}
