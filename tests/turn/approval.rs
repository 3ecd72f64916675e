use pollster::block_on;
use serde_json::json;
use toolwright::{Decision, Failure, PausedTurn, Toolbox, TurnOutcome};

use crate::common::*;

#[test]
fn the_hook_sees_checked_input_and_decides() {
    let log = Log::default();
    let seen = log.clone();
    let toolbox = builder(echo(json!({ "properties": { "n": { "type": "integer" } } })).approval())
        .approval(move |call, input| {
            seen.push(format!("{} {} {input}", call.name(), call.id()));
            async move {
                match input["n"].as_u64() {
                    Some(1) => Decision::Allow,
                    Some(2) => Decision::Deny("Too much.".into()),
                    Some(3) => Decision::Later,
                    _ => panic!("no verdict"),
                }
            }
        })
        .build()
        .unwrap();
    let calls = ["1", "2", "3", "4", "x"].map(|n| tool_use(n, "echo", json!({ "n": n })));
    let results = answer(&toolbox, &reply("tool_use", calls));
    use Failure::*;
    assert_eq!(
        results.iter().map(|result| result.failure()).collect::<Vec<_>>(),
        [None, Some(Denied), Some(Denied), Some(Panic), Some(InvalidInput)]
    );
    assert_eq!(results[1].text(), "Tool `echo` did not run, because the call was not approved. Too much.");
    assert_eq!((log.events()[0].as_str(), log.events().len()), (r#"echo 1 {"n":1}"#, 4));
    assert_eq!(call_in(&toolbox, json!({ "n": 3 })).failure(), Some(Denied));
}

fn later(log: &Log) -> Toolbox {
    let tools = [log.tool("read"), log.tool("refund").approval(), log.tool("commit").sequential()];
    builder(tools).approval(|_, _| async { Decision::Later }).build().unwrap()
}

fn saved_and_loaded(outcome: TurnOutcome) -> PausedTurn {
    let TurnOutcome::Paused(paused) = outcome else { panic!("not paused: {outcome:?}") };
    serde_json::from_str(&serde_json::to_string(&paused).unwrap()).unwrap()
}

#[test]
fn a_paused_turn_goes_on_elsewhere_and_runs_nothing_twice() {
    let log = Log::default();
    let reply = calling(&["refund", "read", "refund", "commit", "read"]);
    let mut paused = saved_and_loaded(block_on(later(&log).turn().respond(&reply)).unwrap());
    assert_eq!(
        paused.pending().map(|call| (call.id(), call.name())).collect::<Vec<_>>(),
        [("1", "refund"), ("3", "refund")]
    );
    assert_eq!(log.events(), ["read"]);
    assert!(paused.decide("2", Decision::Allow).is_err() && paused.decide("4", Decision::Allow).is_err());

    paused.decide("1", Decision::Allow).unwrap();
    let mut paused = saved_and_loaded(block_on(later(&log).turn().resume(paused)).unwrap());
    assert_eq!(log.events(), ["read", "refund"]);

    paused.decide("3", Decision::Deny("Once is enough.".into())).unwrap();
    let Ok(TurnOutcome::Answered(message)) = block_on(later(&log).turn().resume(paused)) else {
        panic!("not answered")
    };
    assert_eq!(log.events(), ["read", "refund", "commit", "read"]);
    assert_eq!(
        message.results().iter().map(|result| result.is_error()).collect::<Vec<_>>(),
        [false, false, true, false, false]
    );
    toolwright::check_messages(&[reply, message.into()]).unwrap();
}

#[test]
fn an_allowed_call_still_heeds_the_turn_that_resumes_it() {
    let log = Log::default();
    let mut paused = saved_and_loaded(block_on(later(&log).turn().respond(&calling(&["refund"]))).unwrap());
    paused.decide("1", Decision::Allow).unwrap();
    let outcome = block_on(later(&log).turn().disable("refund").resume(paused)).unwrap();
    assert!(matches!(outcome, TurnOutcome::Answered(message) if message.results()[0].is_error()));
    assert!(log.events().is_empty());
}
