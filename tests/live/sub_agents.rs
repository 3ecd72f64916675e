use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Decision, Fatal, RunError, Runner, ScriptedTransport, Stop, Tool, Toolbox, Tools, TransportError, tool, tools,
};

use crate::common::*;
use crate::{asked, pending, reloaded, results, run, runner};

struct User(&'static str);

#[tool(allow(short_description))]
fn whoami(#[context] user: &User) -> &'static str {
    user.0
}

fn clerk(script: &ScriptedTransport, tools: impl Into<Tools>) -> Tool {
    runner(script, tools).into_tool("clerk", "").allow_short_description()
}

fn delegating() -> ScriptedTransport {
    ScriptedTransport::new().call("clerk", json!({ "task": "Refund it." })).text("Done.")
}

fn costing(tokens: u64, mut reply: Value) -> Value {
    reply["usage"] = json!({ "input_tokens": tokens });
    reply
}

#[test]
fn it_gets_the_task_and_the_context_and_its_usage_counts() {
    let inner = ScriptedTransport::new().reply(costing(2000, calling(&["whoami"])));
    let inner = inner.reply(costing(3000, reply("end_turn", [text("It is Ada.")])));
    let outer = ScriptedTransport::new().call("clerk", json!({ "task": "Who is it?" }));
    let outer = outer.reply(costing(200, reply("end_turn", [text("Done.")])));
    let mut conversation = asked();
    let outcome = run(&runner(&outer, clerk(&inner, tools![whoami])).context(User("ada")), &mut conversation);

    assert_eq!(inner.requests()[0]["messages"], json!([{ "role": "user", "content": "Who is it?" }]));
    assert_eq!(inner.requests()[1]["messages"][2]["content"][0]["content"], "ada");
    assert_eq!((&results(&conversation)[0]["content"], outcome.usage().input_tokens()), (&json!("It is Ada."), 5200));
}

#[test]
fn its_usage_counts_toward_the_budget_even_if_it_times_out() {
    let inner = ScriptedTransport::new().reply(costing(2000, calling(&["hang"])));
    let clerk = clerk(&inner, hanging("hang")).timeout(Duration::from_millis(50));
    let outcome = run(&runner(&delegating(), clerk).token_budget(1000), &mut asked());
    assert_eq!((outcome.stop(), outcome.usage().input_tokens()), (&Stop::BudgetReached, 2000));
}

#[test]
fn an_approval_two_levels_down_pauses_the_parent_and_nothing_runs_twice() {
    let log = Log::default();
    let lowest = ScriptedTransport::new().reply(calling(&["read", "refund", "refund"])).text("Refunded.");
    let middle = clerk(&lowest, [log.tool("read"), log.tool("refund").approval()]);
    let (runner, mut conversation) = (runner(&delegating(), clerk(&delegating(), middle)), asked());
    assert_eq!(run(&runner, &mut conversation).stop(), &Stop::AwaitingApproval);
    assert_eq!(pending(&conversation), ["toolu_1/toolu_1/2", "toolu_1/toolu_1/3"]);
    assert_eq!(conversation.paused().unwrap().pending().next().unwrap().name(), "refund");

    conversation.paused_mut().unwrap().decide("toolu_1/toolu_1/2", Decision::Allow).unwrap();
    assert_eq!(run(&runner, &mut conversation).stop(), &Stop::AwaitingApproval);
    conversation.paused_mut().unwrap().answer("toolu_1/toolu_1/3", "Paid in cash.").unwrap();
    assert_eq!(run(&runner, &mut reloaded(&conversation)).text(), "Done.");
    assert_eq!(log.events(), ["read", "refund"]);
    assert_has(&lowest.requests()[1], &["refund ran", "Paid in cash."]);
}

#[test]
fn a_message_from_the_user_abandons_only_what_is_undecided() {
    for allows in [false, true] {
        let log = Log::default();
        let inner = ScriptedTransport::new().reply(calling(&["refund", "refund"])).text("Refunded one.");
        let (runner, mut conversation) = (runner(&delegating(), clerk(&inner, log.tool("refund").approval())), asked());
        run(&runner, &mut conversation);
        if allows {
            conversation.paused_mut().unwrap().decide("toolu_1/1", Decision::Allow).unwrap();
        }
        conversation.push_user("Never mind.").unwrap();
        assert_eq!(run(&runner, &mut conversation).text(), "Done.");
        assert_eq!(log.events().len(), usize::from(allows));
        assert_has(&results(&conversation)[0], &[if allows { "Refunded one." } else { "not approved" }]);
    }
}

#[test]
fn an_allowed_call_is_not_lost_to_a_parent_that_lacks_its_context() {
    #[tool(approval, allow(short_description))]
    fn refund(#[context] user: &User) -> &'static str {
        user.0
    }
    let inner = ScriptedTransport::new().call("refund", json!({})).text("Refunded.");
    let (runner, mut conversation) = (runner(&delegating(), clerk(&inner, tools![refund])), asked());
    let for_ada = runner.clone().context(User("ada"));
    run(&for_ada, &mut conversation);
    conversation.paused_mut().unwrap().decide("toolu_1/toolu_1", Decision::Allow).unwrap();
    assert_has(block_on(runner.run(&mut conversation)).unwrap_err(), &["User"]);
    assert_eq!(run(&for_ada, &mut conversation).text(), "Done.");
}

#[test]
fn its_failures_are_results_and_a_fatal_one_ends_the_parent() {
    let mut conversation = asked();
    let busy = ScriptedTransport::new().error(TransportError::api(529, "Busy"));
    run(&runner(&delegating(), clerk(&busy, tools![])), &mut conversation);
    assert_has(&results(&conversation)[0], &["Busy", "is_error"]);

    let verify = tool_of("verify", |_| async { Err::<(), _>(Fatal::new("offline").into()) });
    let parent = runner(&delegating(), clerk(&ScriptedTransport::new().call("verify", json!({})), verify));
    assert!(matches!(block_on(parent.run(&mut asked())), Err(RunError::Fatal { tool, .. }) if tool == "clerk"));
}

#[test]
fn where_nothing_can_pause_an_approval_inside_it_is_an_error() {
    let (inner, log) = (ScriptedTransport::new().call("refund", json!({})), Log::default());
    assert_has(call(clerk(&inner, log.tool("refund").approval()), json!({ "task": "Go." })).text(), &["not approved"]);
    assert!(log.events().is_empty());
}

#[test]
fn it_has_the_marks_of_its_tools() {
    let reader = [returning("web", ()).untrusted_output(), returning("files", ()).private_data()];
    let clerk = Runner::new(ScriptedTransport::new(), toolbox(reader), "m").into_tool("clerk", "");
    let error = Toolbox::new([clerk.allow_short_description(), returning("mail", ()).sends_out()]).unwrap_err();
    assert_has(error, &["`clerk`", "`mail`"]);
}
