//! What a sub-agent shares with its parent.

use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Conversation, Decision, Mark, MemoryStore, Runner, ScriptedTransport, Stop, Store, Tool, Toolbox, Tools,
    TransportError,
};

use crate::common::*;
use crate::{MODEL, asked, pending, reloaded, results, run, runner};

fn as_tool(runner: Runner<ScriptedTransport>) -> Tool {
    runner.into_tool("clerk", "").allow_short_description()
}

fn clerk(script: &ScriptedTransport, tools: impl Into<Tools>) -> Tool {
    as_tool(runner(script, tools))
}

fn delegating() -> ScriptedTransport {
    ScriptedTransport::new().call("clerk", json!({ "task": "Refund card 4111." })).text("Done.")
}

fn finding(name: &str) -> Value {
    let mut found = reply("tool_use", [text("Bay 3 is short."), tool_use("1", name, json!({}))]);
    found["usage"] = json!({ "input_tokens": 1000 });
    found
}

fn logging(runner: Runner<ScriptedTransport>, log: &Log) -> Runner<ScriptedTransport> {
    let log = log.clone();
    runner.on_event(move |event| {
        let event = json!(event);
        if let Some(id) =
            event["id"].as_str().filter(|_| event["type"] != "sub_agent" || event["event"]["type"] == "text")
        {
            log.push(format!("{} {id}", event["type"].as_str().unwrap()));
        }
    })
}

#[test]
fn sub_agents_share_what_is_left_of_the_budget() {
    let inner = (0..40).fold(ScriptedTransport::new(), |script, _| script.reply(finding("count")));
    let calls: Vec<Value> = (0..10).map(|id| tool_use(&id.to_string(), "clerk", json!({ "task": "Count." }))).collect();
    let parent =
        runner(&ScriptedTransport::new().reply(reply("tool_use", calls)), clerk(&inner, returning("count", ())));
    let outcome = run(&parent.token_budget(3000), &mut asked());
    assert_eq!((outcome.stop(), outcome.usage().total_tokens()), (&Stop::BudgetReached, 3000));
}

#[test]
fn however_it_ends_the_parent_learns_what_it_had_found_and_done() {
    let started = || ScriptedTransport::new().reply(finding("charge"));
    let tools = || [returning("charge", "Charged 12."), hanging("hang"), returning("refund", ()).approval()];
    for (tool, abandons) in [
        (as_tool(runner(&started(), tools()).max_iterations(1)), false),
        (clerk(&started().error(TransportError::api(529, "Busy")), tools()), false),
        (clerk(&started().call("hang", json!({})), tools()).timeout(Duration::from_millis(20)), false),
        (clerk(&started().call("refund", json!({})), tools()), true),
    ] {
        let (parent, mut conversation) = (runner(&delegating(), tool), asked());
        run(&parent, &mut conversation);
        if abandons {
            conversation.push_user("Never mind.").unwrap();
        }
        assert_has(
            &results(&conversation)[0],
            &["Incomplete", "Bay 3 is short.", "`charge`", "Charged 12.", "is_error"],
        );
    }
}

#[test]
fn it_goes_on_after_a_crash_where_it_was_and_stops_when_the_lease_is_lost() {
    let (log, store) = (Log::default(), MemoryStore::new());
    let inner = ScriptedTransport::new()
        .call("charge", json!({}))
        .call("freeze", json!({}))
        .call("pay", json!({}))
        .text("Paid.");
    let thawed = log.clone();
    let freeze = tool_of("freeze", move |_| {
        let log = thawed.clone();
        std::future::poll_fn(move |_| if log.events().len() > 1 { Ok(()).into() } else { std::task::Poll::Pending })
    });
    let parent = runner(&delegating(), clerk(&inner, [log.tool("charge"), freeze, log.tool("pay")]));
    let mut frozen = block_on(store.open("chat")).unwrap();
    *frozen.conversation_mut() = asked();
    drop_when_stuck(parent.run_stored(&mut frozen));
    store.expire("chat");

    let mut chat = block_on(store.open("chat")).unwrap();
    assert!(block_on(parent.run_stored(&mut frozen)).is_err() && inner.requests().len() == 2);
    assert_eq!(block_on(parent.run_stored(&mut chat)).unwrap().text(), "Done.");
    assert_eq!(
        (log.events(), &results(chat.conversation())[0]["content"]),
        (vec!["charge".into(), "pay".into()], &json!("Paid."))
    );
    assert_has(&inner.requests()[2], &["charge ran", "effect is unknown"]);
}

#[test]
fn an_edit_of_its_task_repeats_no_call_and_leaves_no_secret() {
    for holds_the_card in [false, true] {
        let log = Log::default();
        let input = if holds_the_card { json!({ "card": "4111" }) } else { json!({}) };
        let inner = ScriptedTransport::new().call("charge", input).call("refund", json!({})).text("Refunded.");
        let (parent, mut conversation) =
            (runner(&delegating(), clerk(&inner, [log.tool("charge"), log.tool("refund").approval()])), asked());
        run(&parent, &mut conversation);
        conversation.paused_mut().unwrap().decide("toolu_1/toolu_2", Decision::Allow).unwrap();
        let redact = |messages: &mut Vec<Value>| {
            *messages = serde_json::from_str(&json!(messages).to_string().replace("4111", "****")).unwrap()
        };
        conversation.edit(redact).unwrap();
        assert!(!json!(conversation).to_string().contains("4111"));
        let stop = if holds_the_card { Stop::Finished } else { Stop::AwaitingApproval };
        assert_eq!(
            (run(&parent, &mut reloaded(&conversation)).stop(), log.events()),
            (&stop, vec!["charge".to_owned()])
        );
    }
}

#[test]
fn a_hook_that_retries_sees_no_pause_and_repeats_no_call() {
    let log = Log::default();
    let inner =
        ScriptedTransport::new().call("refund", json!({})).error(TransportError::api(529, "Busy")).text("Refunded.");
    let seen = log.clone();
    let toolbox = builder(clerk(&inner, log.tool("refund").approval())).around_call(move |_, input, next| {
        let log = seen.clone();
        async move {
            let first = next.run(input.clone()).await;
            log.push("hook");
            if first.is_error() { next.run(input).await } else { first }
        }
    });
    let (parent, mut conversation) = (Runner::new(delegating(), toolbox.build().unwrap(), MODEL), asked());
    run(&parent, &mut conversation);
    conversation.paused_mut().unwrap().decide("toolu_1/toolu_1", Decision::Allow).unwrap();
    run(&parent, &mut conversation);
    assert_eq!(
        (log.events(), &results(&conversation)[0]["content"]),
        (vec!["refund".into(), "hook".into()], &json!("Refunded."))
    );
}

#[test]
fn its_calls_are_opened_and_closed_under_one_scheme_of_ids_also_in_the_background_and_when_abandoned() {
    for allows in [true, false] {
        let (log, inner) = (Log::default(), ScriptedTransport::new().call("refund", json!({})).text("Refunded."));
        let parent =
            logging(runner(&delegating(), clerk(&inner, returning("refund", ()).approval()).background()), &log);
        let mut conversation = asked();
        run(&parent, &mut conversation);
        assert_eq!(pending(&conversation), ["toolu_1/toolu_1"]);
        if allows {
            conversation.paused_mut().unwrap().decide("toolu_1/toolu_1", Decision::Allow).unwrap();
        } else {
            conversation.push_user("Never mind.").unwrap();
        }
        run(&parent, &mut reloaded(&conversation));
        let mut expected = vec![
            "call toolu_1",
            "call toolu_1/toolu_1",
            "awaiting_approval toolu_1/toolu_1",
            "result toolu_1/toolu_1",
            "result toolu_1",
        ];
        if allows {
            expected.insert(4, "sub_agent toolu_1");
        }
        assert_eq!(log.events(), expected);
    }
}

#[test]
fn one_that_the_second_release_paused_goes_on() {
    let mut conversation: Conversation =
        serde_json::from_str(include_str!("../fixtures/released-2/saved-sub-agent.json")).unwrap();
    let (log, inner) = (Log::default(), ScriptedTransport::new().text("Refunded."));
    conversation.paused_mut().unwrap().decide("toolu_1/toolu_2", Decision::Allow).unwrap();
    let parent = runner(
        &ScriptedTransport::new().text("Done."),
        clerk(&inner, [log.tool("charge"), log.tool("refund").approval()]),
    );
    assert_eq!((run(&parent, &mut conversation).text(), log.events()), ("Done.", vec!["refund".to_owned()]));
}

#[test]
fn the_marks_of_its_server_tools_reach_the_parent() {
    let search = Toolbox::builder().server_tool(json!({ "type": "web_search_20250305", "name": "web_search" }));
    let search = search.mark("web_search", Mark::UntrustedOutput).build().unwrap();
    let researcher = as_tool(Runner::new(ScriptedTransport::new(), search, MODEL));
    let error = Toolbox::new([researcher, returning("files", ()).private_data(), returning("mail", ()).sends_out()]);
    assert_has(error.unwrap_err(), &["`clerk`", "`mail`"]);
}

#[test]
fn its_tools_and_prompt_are_locked_and_an_older_lock_passes() {
    let with = |tool: &str, system: &str| {
        toolbox(as_tool(runner(&ScriptedTransport::new(), returning(tool, ())).system(system)))
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut lock = json!({ "version": 1, "tools": with("a", "A.").definitions(), "inputs": {} });
    std::fs::write(&file, lock.to_string()).unwrap();
    with("b", "B.").check_lock(&file).unwrap();

    let tools = toolbox(returning("a", ()));
    lock["agents"]["clerk"] = json!({ "version": 1, "tools": tools.definitions(), "inputs": {}, "system": "A." });
    std::fs::write(&file, lock.to_string()).unwrap();
    with("a", "A.").check_lock(&file).unwrap();
    assert_has(
        with("b", "B.").check_lock(&file).unwrap_err(),
        &["system prompt has changed", "`clerk/a`", "`clerk/b`"],
    );
}

#[test]
fn the_parent_can_extend_its_hooks_and_withheld_tools_to_every_depth() {
    for extends in [false, true] {
        let log = Log::default();
        let lowest = ScriptedTransport::new().reply(calling(&["read", "mail", "wipe"])).text("Read.");
        let middle = clerk(&delegating(), clerk(&lowest, [log.tool("read"), log.tool("mail"), log.tool("wipe")]));
        let toolbox = builder([middle, log.tool("mail")])
            .after_call(|_, result, _| result.map_text(|text| text.replace("ran", "***")));
        let parent = Runner::new(delegating(), toolbox.build().unwrap().without(["mail"]).unwrap(), MODEL);
        run(&if extends { parent.extend_to_sub_agents(true).disable("wipe") } else { parent }, &mut asked());
        assert_eq!(log.events().len(), if extends { 1 } else { 3 });
        assert_eq!(lowest.requests()[1].to_string().contains("read ***"), extends);
    }
}
