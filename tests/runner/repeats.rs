//! A model that makes the same failing call again.

use serde_json::{Value, json};
use toolwright::{Conversation, ScriptedTransport, Stop, Tool};

use crate::common::*;
use crate::{asked, run, runner};

fn tools() -> [Tool; 2] {
    [
        tool_of("remove", |input| async move { Err::<(), _>(format!("no file {}", input["path"]).into()) }),
        returning("poll", "Busy."),
    ]
}

fn script(calls: &[(&str, &str)]) -> ScriptedTransport {
    calls
        .iter()
        .fold(ScriptedTransport::new(), |script, (name, path)| script.call(name, json!({ "path": path })))
        .text("Done.")
}

/// The count in each result's note.
fn counts(conversation: &Conversation) -> Vec<Option<char>> {
    let count =
        |message: &Value| message["content"][0]["content"].as_str()?.split_once("has now failed ")?.1.chars().next();
    conversation.messages().iter().skip(2).step_by(2).map(count).collect()
}

#[test]
fn the_result_says_so_and_the_run_goes_on_by_default() {
    let (a, b, poll) = (("remove", "a"), ("remove", "b"), ("poll", ""));
    let mut conversation = asked("Go.");
    let outcome = run(&runner(&script(&[a, a, b, a, poll, poll, a]), tools()), &mut conversation);
    assert_eq!(outcome.stop(), &Stop::Finished);
    assert_eq!(counts(&conversation), [None, Some('2'), None, Some('3'), None, None, None]);
    assert_has(&conversation.messages()[4], &["no file", "Change the input"]);
}

#[test]
fn a_limit_stops_the_run_and_leaves_polling_alone() {
    let limited = |calls: &[(&str, &str)]| {
        let (runner, mut conversation) = (runner(&script(calls), tools()).max_repeated_failures(3), asked("Go."));
        let stop = run(&runner, &mut conversation).stop().clone();
        (stop, conversation.messages().len())
    };
    assert_eq!(limited(&[("remove", "a"); 9]), (Stop::NoProgress, 7));
    assert_eq!(limited(&[("poll", ""); 9]), (Stop::Finished, 20));
}

#[test]
fn a_repeat_of_a_success_is_noted_only_on_request() {
    for is_on in [false, true] {
        let calls =
            [1, 1, 2].into_iter().fold(ScriptedTransport::new(), |script, n| script.call("a", json!({ "n": n })));
        let runner =
            toolwright::Runner::new(calls.text("Done."), toolbox(returning("a", "Sunny.")), "claude-sonnet-5-6");
        let runner = if is_on { runner.note_repeated_calls(true) } else { runner };
        let mut conversation = toolwright::Conversation::new();
        conversation.push_user("Go.").unwrap();
        pollster::block_on(runner.run(&mut conversation)).unwrap();
        let is_noted = |place: usize| conversation.messages()[place]["content"][0]["content"] != "Sunny.";
        assert_eq!([2, 4, 6].map(is_noted), [false, is_on, false]);
    }
}
