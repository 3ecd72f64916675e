use std::sync::{Arc, Mutex};

use pollster::block_on;
use serde_json::json;
use toolwright::{Conversation, Decision, RunError, Runner, ScriptedTransport, Stop, TransportError};

use crate::common::*;
use crate::{asked, reloaded, run, runner};

type Saves = Arc<Mutex<Vec<Conversation>>>;

fn saving(runner: Runner<ScriptedTransport>) -> (Runner<ScriptedTransport>, Saves) {
    let saves = Saves::default();
    let store = saves.clone();
    let runner = runner.checkpoint(move |conversation| {
        store.lock().unwrap().push(reloaded(&conversation));
        async { Ok(()) }
    });
    (runner, saves)
}

/// The texts of the results in the last message.
fn results(conversation: &Conversation) -> Vec<String> {
    let blocks = conversation.messages().last().unwrap()["content"].as_array().unwrap();
    blocks.iter().map(|block| block["content"].as_str().unwrap_or("-").chars().take(25).collect()).collect()
}

/// Which of the results in the last message are errors.
fn errors(conversation: &Conversation) -> Vec<bool> {
    let blocks = conversation.messages().last().unwrap()["content"].as_array().unwrap();
    blocks.iter().map(|block| block["is_error"] == true).collect()
}

const INTERRUPTED: &str = "This call was interrupted";

#[test]
fn a_model_that_never_stops_calling_meets_the_limit() {
    let log = Log::default();
    let script = (0..21).fold(ScriptedTransport::new(), |script, _| script.call("a", json!({}))).text("Done.");
    let (runner, mut conversation) = (runner(&script, log.tool("a")), asked("Go."));
    assert_eq!(run(&runner, &mut conversation).stop(), &Stop::IterationLimit);
    assert_eq!((script.requests().len(), log.events().len()), (20, 20));
    assert_eq!((run(&runner, &mut conversation).text(), log.events().len()), ("Done.", 21));
}

#[test]
fn after_an_error_the_run_goes_on_without_running_a_tool_again() {
    let log = Log::default();
    let script = ScriptedTransport::new()
        .call("a", json!({}))
        .error(TransportError::api(529, "Overloaded"))
        .reply(json!("nonsense"))
        .text("Done.");
    let (runner, mut conversation) = (runner(&script, log.tool("a")), asked("Go."));
    assert!(
        matches!(block_on(runner.run(&mut conversation)), Err(RunError::Transport(error)) if error.status() == Some(529))
    );
    assert_has(block_on(runner.run(&mut conversation)).unwrap_err(), &["no usable Messages API reply"]);
    assert_eq!((run(&runner, &mut reloaded(&conversation)).text(), log.events().len()), ("Done.", 1));
}

#[test]
fn a_run_dropped_during_its_second_tool_keeps_the_first_result() {
    let log = Log::default();
    let script = ScriptedTransport::new().reply(calling(&["a", "hang", "b"])).text("Done.");
    let (runner, saves) = saving(runner(&script, [log.tool("a"), hanging("hang").sequential(), log.tool("b")]));
    let mut conversation = asked("Go.");
    drop_when_stuck(runner.run(&mut conversation));
    let saves = saves.lock().unwrap().clone();
    assert_eq!(saves.iter().map(errors).collect::<Vec<_>>(), [[true; 3], [false, true, true]]);
    assert_eq!(results(&saves[0])[0], INTERRUPTED);
    assert_eq!(results(&saves[1])[..2], ["a ran", INTERRUPTED]);
    assert_eq!(saves[1], conversation);
    // The third call had not started, so it runs now.
    assert_eq!(run(&runner, &mut reloaded(&conversation)).text(), "Done.");
    assert_eq!(log.events(), ["a", "b"]);
}

#[test]
fn calls_go_on_while_a_save_is_stuck_but_none_starts() {
    let log = Log::default();
    let script = ScriptedTransport::new().reply(calling(&["a", "b", "c"]));
    let runner = runner(&script, [log.tool("a"), log.tool("b"), log.tool("c").sequential()]).checkpoint(
        |conversation| async move {
            if results(&conversation)[0] == "a ran" { std::future::pending().await } else { Ok(()) }
        },
    );
    let mut conversation = asked("Go.");
    drop_when_stuck(runner.run(&mut conversation));
    assert_eq!(results(&reloaded(&conversation))[..2], ["a ran", "b ran"]);
    assert_eq!((errors(&conversation), log.events()), (vec![false, false, true], vec!["a".to_owned(), "b".to_owned()]));
}

#[test]
fn a_failed_save_stops_the_run_before_its_calls_and_the_next_run_makes_them() {
    let log = Log::default();
    let script = ScriptedTransport::new().call("a", json!({})).text("Done.");
    let (runner, mut conversation) = (runner(&script, log.tool("a")), asked("Go."));
    let failing = runner.clone().checkpoint(|_| async { Err("disk full".into()) });
    assert!(
        matches!(block_on(failing.run(&mut conversation)), Err(RunError::Checkpoint(_))) && log.events().is_empty()
    );
    assert_eq!((run(&runner, &mut reloaded(&conversation)).text(), log.events().len()), ("Done.", 1));
}

#[test]
fn approval_in_a_later_process() {
    let log = Log::default();
    let script = ScriptedTransport::new().reply(calling(&["read", "refund"])).text("Refunded.").text("Fine.");
    let toolbox = builder([log.tool("read"), log.tool("refund").approval()]).approval(|_, _| async { Decision::Later });
    let (runner, saves) = saving(Runner::new(script.clone(), toolbox.build().unwrap(), "m"));
    let mut conversation = asked("Go.");
    for _ in 0..2 {
        assert_eq!(run(&runner, &mut conversation).stop(), &Stop::AwaitingApproval);
    }
    assert_eq!(saves.lock().unwrap().drain(..).next_back().as_ref(), Some(&conversation));

    let mut abandoned = conversation.clone();
    conversation.paused_mut().unwrap().decide("2", Decision::Allow).unwrap();
    assert_eq!(run(&runner, &mut conversation).text(), "Refunded.");
    // Were the process to die inside the approved call, this save would not run it again.
    let before_the_call = saves.lock().unwrap()[0].clone();
    assert!(before_the_call.paused().is_none() && results(&before_the_call) == ["read ran", INTERRUPTED]);

    abandoned.push_user("Never mind.").unwrap();
    assert_eq!(run(&runner, &mut abandoned).text(), "Fine.");
    assert_has(&abandoned.messages()[2], &["did not run"]);
    assert_eq!(log.events(), ["read", "refund"]);
}
