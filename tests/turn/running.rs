use std::time::Duration;

use serde_json::json;
use toolwright::{Failure, Tool, Toolbox, tools};

use crate::bare;
use crate::common::*;

/// Logs `+name`, lets every other running call take a step, then logs `-name`.
fn stepping(log: &Log, name: &'static str) -> Tool {
    let log = log.clone();
    tool_of(name, move |_| {
        let log = log.clone();
        async move {
            log.push(format!("+{name}"));
            let mut has_yielded = false;
            std::future::poll_fn(|context| {
                context.waker().wake_by_ref();
                if std::mem::replace(&mut has_yielded, true) {
                    std::task::Poll::Ready(())
                } else {
                    std::task::Poll::Pending
                }
            })
            .await;
            log.push(format!("-{name}"));
            Ok(name)
        }
    })
}

#[test]
fn calls_overlap_and_a_sequential_one_runs_alone_in_its_place() {
    let log = Log::default();
    let toolbox = toolbox([stepping(&log, "a"), stepping(&log, "b"), stepping(&log, "s").sequential()]);
    let results = answer(&toolbox, &calling(&["a", "b", "s", "s", "b", "a"]));
    // Calls that overlap start in order, and may end in any.
    assert_eq!(log.events().join(" ").replace("-b -a", "-a -b"), "+a +b -a -b +s -s +s -s +b +a -a -b");
    assert_eq!(results.iter().map(|result| result.text()).collect::<String>(), "abssba");
}

#[test]
fn no_more_calls_run_at_once_than_the_limit() {
    let log = Log::default();
    answer(&builder(stepping(&log, "a")).max_concurrency(3).build().unwrap(), &calling(&["a"; 10]));
    let running = log.events().into_iter().scan(0, |running, event| {
        *running += if event == "+a" { 1 } else { -1 };
        Some(*running)
    });
    assert_eq!(running.max(), Some(3));
}

#[test]
fn a_panic_anywhere_is_one_error_result() {
    struct Bomb;
    impl serde::Serialize for Bomb {
        fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            panic!("in serialize")
        }
    }
    struct Undroppable;
    impl Drop for Undroppable {
        fn drop(&mut self) {
            panic!("in drop");
        }
    }
    #[derive(Debug)]
    struct Unprintable;
    impl std::error::Error for Unprintable {}
    impl std::fmt::Display for Unprintable {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("in display")
        }
    }
    bare! {
        fn body() -> u8 { panic!("in {}", "body") }
        fn value() -> Bomb { Bomb }
        fn error() -> Result<(), Unprintable> { Err(Unprintable) }
        fn payload() { std::panic::panic_any(Undroppable) }
        fn fine() -> u8 { 1 }
    }
    let results = answer(
        &toolbox(tools![body, value, error, payload, fine]),
        &calling(&["body", "value", "error", "payload", "fine"]),
    );
    assert_eq!(
        results.iter().map(|result| result.text()).collect::<Vec<_>>(),
        [
            "Tool `body` panicked: in body",
            "Tool `value` panicked: in serialize",
            "Tool `error` panicked: in display",
            "Tool `payload` panicked: no message",
            "1"
        ]
    );
    assert!(results[..4].iter().all(|result| result.failure() == Some(Failure::Panic)));
}

#[test]
fn a_timeout_drops_the_call_and_says_that_its_effect_is_unknown() {
    struct Guard(Log);
    impl Drop for Guard {
        fn drop(&mut self) {
            self.0.push("dropped");
            panic!("even in a destructor");
        }
    }
    bare! {
        #[tool(timeout = "5ms")]
        fn own(#[state] log: &Log) {
            let _guard = Guard(log.clone());
            std::future::pending::<()>().await;
        }
    }
    let log = Log::default();
    let builder = builder(tools![own]).tools([hanging("default"), returning("quick", "ok").timeout(Duration::MAX)]);
    let toolbox = builder.state(log.clone()).timeout(Duration::from_millis(10)).build().unwrap();
    let results = answer(&toolbox, &calling(&["own", "default", "quick"]));
    assert_has(results[0].text(), &["`own` timed out after 5ms", "effect is unknown"]);
    assert_has(results[1].text(), &["after 10ms"]);
    assert_eq!((results[1].failure(), results[2].text()), (Some(Failure::Timeout), "ok"));
    assert_eq!(log.events(), ["dropped"]);
}

#[test]
fn ten_thousand_calls() {
    let results = answer(&toolbox(returning("a", "A")), &calling(&["a"; 10_000]));
    assert!(results.iter().zip(1..).all(|(result, id)| result.id() == id.to_string() && result.text() == "A"));
    assert_eq!(results.len(), 10_000);
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_other_threads_wake_all_finish() {
    let tool = tool_of("a", |_| async { Ok(tokio::spawn(tokio::task::yield_now()).await?) });
    for limit in [3, 100, usize::MAX] {
        let toolbox = builder(tool.clone()).max_concurrency(limit).build().unwrap();
        let message = toolbox.respond(&calling(&["a"; 3000])).await.unwrap().unwrap();
        assert_eq!(message.results().iter().filter(|result| !result.is_error()).count(), 3000);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn call_and_respond_can_be_spawned() {
    let toolbox: Toolbox = toolbox(returning("a", "A"));
    let spawned = tokio::spawn(async move {
        let message = toolbox.respond(&calling(&["a"])).await.unwrap().unwrap();
        [toolbox.call("a", &json!({})).await, message.results()[0].clone()]
    });
    assert!(spawned.await.unwrap().iter().all(|result| result.text() == "A"));
}

#[test]
fn only_a_call_that_was_woken_is_polled_again() {
    let log = Log::default();
    let polls = log.clone();
    let idle = tool_of("idle", move |_| {
        let polls = polls.clone();
        std::future::poll_fn(move |_| {
            polls.push("polled");
            std::task::Poll::<Result<(), toolwright::BoxError>>::Pending
        })
    });
    let busy = tool_of("busy", |_| {
        std::future::poll_fn(|context| {
            context.waker().wake_by_ref();
            std::task::Poll::<Result<(), toolwright::BoxError>>::Pending
        })
    });
    drop_when_stuck(toolbox([idle, busy]).respond(&calling(&["idle", "busy"])));
    assert_eq!(log.events(), ["polled"]);
}

#[test]
fn input_too_deep_to_copy_is_refused_in_a_reply_too() {
    let mut reply = std::mem::ManuallyDrop::new(calling(&["a"]));
    reply["content"][0]["input"]["deep"] =
        (0..100_000).fold(json!(1), |inner, _| serde_json::Value::Array(vec![inner]));
    let message = pollster::block_on(toolbox(returning("a", ())).respond(&reply)).unwrap().unwrap();
    assert_has(message.results()[0].text(), &["limit of 64 levels"]);
}
