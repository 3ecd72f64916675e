//! Approvals, stores and crashes. The tests on Postgres are ignored by default; `.ci/postgres` starts a server for them.

#[path = "../common/mod.rs"]
mod common;

mod approvals;
mod changes;
#[cfg(unix)]
mod crashes;
mod databases;
mod files;
mod hosted;
mod leases;
mod sql;
mod sweep;

use serde_json::json;
use toolwright::{Conversation, Decision, Runner, ScriptedTransport, Tool, Toolbox};

use crate::common::*;

/// `refund` and `slow_refund` wait for approval, and `hang` and `slow_refund` never end.
fn shop(log: &Log) -> Toolbox {
    let slow = log.clone();
    let slow_refund = tool_of("slow_refund", move |_| {
        slow.push("slow_refund");
        std::future::pending::<Result<(), toolwright::BoxError>>()
    });
    let tools: [Tool; 5] = [
        log.tool("read"),
        log.tool("refund").approval(),
        log.tool("commit").sequential(),
        hanging("hang"),
        slow_refund.approval(),
    ];
    let asked = log.clone();
    let builder = builder(tools).approval(move |call, _| {
        asked.push(format!("ask {}", call.id()));
        async { Decision::Later }
    });
    builder.build().unwrap()
}

/// A runner whose model makes these calls, and then only answers.
fn runner(log: &Log, calls: &[&str]) -> Runner<ScriptedTransport> {
    let script =
        if calls.is_empty() { ScriptedTransport::new() } else { ScriptedTransport::new().reply(calling(calls)) };
    Runner::new(script.text("Done.").text("Done again."), shop(log), "m")
}

fn pending(conversation: &Conversation) -> Vec<String> {
    conversation.paused().into_iter().flat_map(|paused| paused.pending()).map(|call| call.id().to_owned()).collect()
}

fn allow(conversation: &mut Conversation, id: &str) {
    conversation.paused_mut().unwrap().decide(id, Decision::Allow).unwrap();
}

fn reloaded(conversation: &Conversation) -> Conversation {
    let loaded: Conversation = serde_json::from_value(json!(conversation)).unwrap();
    assert_eq!(&loaded, conversation);
    loaded
}

/// The text of each result of the first reply.
fn results(conversation: &Conversation) -> Vec<String> {
    let blocks = conversation.messages()[2]["content"].as_array().unwrap();
    blocks.iter().map(|block| block["content"].as_str().unwrap().to_owned()).collect()
}
