use std::sync::Arc;

use serde_json::json;
use tokio::sync::Barrier;
use toolwright::{Call, Failure, ProblemKind, TurnOutcome, tools};

use crate::bare;
use crate::common::*;

struct User(&'static str);
type Who<'a> = &'a User;

bare! {
    fn whoami(#[state] barrier: &Barrier, #[context] user: Who<'_>, #[context] call: &Call) -> String {
        barrier.wait().await;
        format!("{} in {} {}", user.0, call.name(), call.id())
    }
}

#[test]
fn missing_state_fails_the_build() {
    let error = builder(tools![whoami]).state(Arc::new(Barrier::new(1))).build().unwrap_err();
    assert_eq!((error.problems()[0].kind(), error.problems()[0].tool()), (ProblemKind::MissingState, Some("whoami")));
    assert_has(error, &["barrier::Barrier`", "Toolbox::builder().state(", "only `alloc::sync::Arc<"]);
}

#[test]
fn without_its_context_a_tool_does_not_run() {
    let toolbox = builder(tools![whoami]).state(Barrier::new(2)).build().unwrap();
    assert_eq!(toolbox.definitions()[0]["input_schema"]["properties"], json!({}));
    let result = call_in(&toolbox, json!({}));
    assert_eq!(result.failure(), Some(Failure::Unavailable));
    assert_has(result.text(), &["`whoami`", "User", ".context("]);
}

#[tokio::test]
async fn two_turns_at_once_keep_their_own_context() {
    let toolbox = builder(tools![whoami]).state(Barrier::new(2)).build().unwrap();
    let turns = ["ada", "bob"].map(|name| {
        let turn = toolbox.turn().context(User(name));
        tokio::spawn(async move { turn.respond(&calling(&["whoami"])).await })
    });
    for (turn, expected) in turns.into_iter().zip(["ada in whoami 1", "bob in whoami 1"]) {
        let TurnOutcome::Answered(message) = turn.await.unwrap().unwrap() else { panic!("not answered") };
        assert_eq!(message.results()[0].text(), expected);
    }
}
