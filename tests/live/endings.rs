use std::error::Error;

use anyhow::Context;
use pollster::block_on;
use serde_json::json;
use toolwright::{
    BoxError, Decision, Fatal, ForModel, RunError, Runner, ScriptedTransport, Stop, Tool, Tools, tool, tools,
};

use crate::common::*;
use crate::{MODEL, asked, pending, reloaded, results, run, runner};

#[derive(Debug, thiserror::Error)]
enum ShopError {
    #[error("the check failed at db-7")]
    Caused(#[source] BoxError),
    #[error(transparent)]
    Fatal(#[from] Fatal),
}

fn offline() -> Fatal {
    Fatal::new("the ledger is offline")
}

crate::bare! {
    #[tool(name = "verify")] fn plain() -> Result<(), Fatal> { Err(offline()) }
    #[tool(name = "verify")] fn boxed() -> Result<(), BoxError> { Err(offline())? }
    #[tool(name = "verify")] fn caused() -> Result<(), ShopError> { Err(ShopError::Caused(offline().into())) }
    #[tool(name = "verify")] fn transparent() -> Result<(), ShopError> { Err(offline())? }
    #[tool(name = "verify")] fn bare_anyhow() -> anyhow::Result<()> { Err(offline())? }
    #[tool(name = "verify")] fn with_context() -> anyhow::Result<()> { Err(offline()).context("checking") }
}

fn verify() -> Tool {
    tool_of("verify", |_| async { Err::<(), _>(offline().into()) })
}

#[test]
fn a_fatal_error_in_any_wrapping_ends_the_run_and_later_calls_never_start() {
    let all: [Tools; 6] =
        [tools![plain], tools![boxed], tools![caused], tools![transparent], tools![bare_anyhow], tools![with_context]];
    for verify in all {
        let (script, log) =
            (ScriptedTransport::new().reply(calling(&["verify", "ship"])).text("Sorry."), Log::default());
        let (runner, mut conversation) = (runner(&script, crate::both(verify, log.tool("ship").sequential())), asked());
        let error = block_on(runner.run(&mut conversation)).unwrap_err();
        assert!(matches!(&error, RunError::Fatal { tool, .. } if tool == "verify") && error.source().is_some());

        conversation = reloaded(&conversation);
        assert_eq!(run(&runner, &mut conversation).text(), "Sorry.");
        assert_eq!(results(&conversation)[0].to_string().matches("the ledger is offline").count(), 1);
        assert_has(&results(&conversation)[1], &["did not run"]);
        assert!(log.events().is_empty());
    }
}

#[test]
fn running_calls_finish_and_those_held_by_the_limit_do_not_start() {
    let log = Log::default();
    let slow = tool_of("slow", |_| async {
        tokio::task::yield_now().await;
        Ok("Finished.")
    });
    let toolbox = builder([slow, verify(), log.tool("ship")]).max_concurrency(2).build().unwrap();
    let (reply, mut conversation) = (calling(&["slow", "verify", "ship"]), asked());
    let runner = Runner::new(ScriptedTransport::new().reply(reply.clone()), toolbox.clone(), MODEL);
    assert_has(block_on(runner.run(&mut conversation)).unwrap_err(), &["`verify`", "the ledger is offline"]);
    assert_eq!(results(&conversation)[0]["content"], "Finished.");

    let answered = answer(&toolbox, &reply);
    assert_eq!(answered.iter().map(|result| result.is_fatal()).collect::<Vec<_>>(), [false, true, false]);
    assert!(log.events().is_empty());
}

#[test]
fn a_fatal_error_loses_no_approval() {
    let (script, log) = (ScriptedTransport::new().reply(calling(&["refund", "verify"])).text("Done."), Log::default());
    let (runner, mut conversation) = (runner(&script, [log.tool("refund").approval(), verify()]), asked());
    assert!(matches!(block_on(runner.run(&mut conversation)), Err(RunError::Fatal { .. })));
    conversation = reloaded(&conversation);
    assert_eq!(pending(&conversation), ["1"]);
    conversation.paused_mut().unwrap().decide("1", Decision::Allow).unwrap();
    assert_eq!(run(&runner, &mut conversation).text(), "Done.");
    assert_eq!(log.events(), ["refund"]);
}

#[test]
fn a_tool_ends_the_run_with_its_result_once_it_succeeds() {
    #[tool(ends_run, allow(short_description, undocumented_arguments))]
    fn hand_over(team: &str) -> String {
        format!("Sent to {team}.")
    }
    let script = ScriptedTransport::new().call("hand_over", json!({})).call("hand_over", json!({ "team": "billing" }));
    let (runner, mut conversation) = (runner(&script.text("Hello again."), tools![hand_over]), asked());
    let outcome = run(&runner, &mut conversation);
    assert!(matches!(outcome.stop(), Stop::EndedByTool { name, .. } if name == "hand_over"));
    assert_eq!((outcome.text(), outcome.final_text()), ("Sent to billing.", "Sent to billing."));
    conversation.push_user("Hello?").unwrap();
    assert_eq!(run(&runner, &mut conversation).text(), "Hello again.");
}

#[test]
fn one_action_can_end_the_run() {
    struct Ticket;
    #[toolwright::toolbox(as_tool = "ticket", allow(short_description))]
    impl Ticket {
        /// Reads it.
        #[tool]
        fn read(&self) {}
        /// Closes it.
        #[tool(ends_run)]
        fn close(&self) {}
    }
    let script = ScriptedTransport::new().call("ticket", json!({ "action": "read" }));
    let script = script.call("ticket", json!({ "action": "close" }));
    assert!(matches!(run(&runner(&script, Ticket.into_tools()), &mut asked()).stop(), Stop::EndedByTool { .. }));
    assert_eq!(script.requests().len(), 2);
}

#[test]
fn only_the_text_that_is_marked_for_the_model_gets_past_hidden_details() {
    let shown = |error: fn() -> BoxError| {
        let tool = tool_of("refund", move |_| async move { Err::<(), _>(error()) });
        call_in(&builder(tool).hide_error_details(true).build().unwrap(), json!({})).text().to_owned()
    };
    assert_eq!(shown(|| ForModel::new("past its return window").into()), "past its return window");
    assert_eq!(shown(|| ShopError::Caused(ForModel::new("too late").into()).into()), "too late");
    assert_eq!(shown(|| ForModel::new(ShopError::Caused("secret".into())).into()), "the check failed at db-7");
    assert_eq!(shown(|| offline().into()), "Tool `refund` failed.");
}
