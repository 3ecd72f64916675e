use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use serde_json::json;
use toolwright::{Failure, tool, toolbox, tools};

use crate::common::*;

#[test]
fn blocking_calls_run_at_once_and_other_calls_go_on() {
    #[tool(blocking, allow(short_description))]
    fn meet(#[state] barrier: &Arc<Barrier>) -> &'static str {
        barrier.wait();
        "Met."
    }
    // All three must be running for any to end.
    let barrier = Arc::new(Barrier::new(3));
    let for_plain = barrier.clone();
    let plain = tool_of("plain", move |_| {
        for_plain.wait();
        async { Ok("Met.") }
    });
    let toolbox = builder(tools![meet]).tools(plain).state(barrier).build().unwrap();
    assert!(answer(&toolbox, &calling(&["meet", "meet", "plain"])).iter().all(|result| result.text() == "Met."));
}

struct Held {
    release: Mutex<Receiver<()>>,
    calls: u32,
}

#[toolbox]
impl Held {
    #[tool(blocking, timeout = "200ms", allow(short_description))]
    fn hold(&mut self) -> u32 {
        self.release.lock().unwrap().recv().ok();
        self.calls += 1;
        self.calls
    }
}

#[test]
fn a_timeout_answers_while_the_thread_goes_on_and_keeps_its_turn() {
    let (release, receiver): (Sender<()>, _) = channel();
    let toolbox = toolbox(Held { release: Mutex::new(receiver), calls: 0 }.into_tools());
    let first = call_in(&toolbox, json!({}));
    assert_eq!(first.failure(), Some(Failure::Timeout));
    assert_has(first.text(), &["may still be running"]);
    assert_has(call_in(&toolbox, json!({})).text(), &["still busy"]);
    drop(release);
    assert_eq!(call_in(&toolbox, json!({})).text(), "2");
}

#[test]
fn input_is_checked_and_a_panic_is_an_error() {
    #[tool(blocking, allow(short_description, undocumented_arguments))]
    fn divide(#[arg(maximum = 10)] by: u32, unit: &str) -> String {
        format!("{} {unit}", 10 / by)
    }
    assert_eq!(ok(tools![divide], json!({ "by": 2, "unit": "m" })), "5 m");
    assert_has(problems(tools![divide], json!({ "by": 11, "unit": "m" })), &["by"]);
    assert_eq!(call(tools![divide], json!({ "by": 0, "unit": "m" })).failure(), Some(Failure::Panic));
}

#[test]
fn a_neighbour_that_blocks_the_task_does_not_use_up_a_timeout() {
    #[tool(allow(short_description))]
    fn hog() {
        std::thread::sleep(Duration::from_millis(900));
    }
    #[tool(timeout = "400ms", allow(short_description))]
    async fn quick() -> &'static str {
        for _ in 0..3 {
            tokio::task::yield_now().await;
        }
        "Quick."
    }
    assert_eq!(answer(&toolbox(tools![quick, hog]), &calling(&["quick", "hog"]))[0].text(), "Quick.");
}
