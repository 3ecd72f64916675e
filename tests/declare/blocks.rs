//! Traits, `&mut self`, and several blocks for one type.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use toolwright::{Call, Decision, Failure, Toolbox, tool, toolbox, tools};

use crate::bare;
use crate::common::*;

trait Stock {
    type Id;
    fn count(&self, id: Option<Self::Id>) -> impl Future<Output = String> + Send;
}

#[derive(Default)]
struct Shop {
    steps: Vec<&'static str>,
}

#[toolbox(include(stock, admin))]
impl Shop {
    #[tool(allow(short_description))]
    fn steps(&self) -> String {
        self.steps.join(" ")
    }

    #[expect(dead_code, reason = "the trait's method of this name must be the one that is called")]
    fn count(&self) {}
}

#[toolbox(part = stock)]
impl Stock for Shop {
    type Id = u8;

    #[tool(allow(short_description, undocumented_arguments))]
    async fn count(&self, id: Option<Self::Id>) -> String {
        format!("{id:?}")
    }
}

mod elsewhere {
    use super::*;

    #[toolbox(part = admin)]
    impl Shop {
        #[tool(allow(short_description))]
        async fn restock(&mut self) -> &str {
            self.steps.push("begin");
            tokio::task::yield_now().await;
            self.steps.push("end");
            self.steps[0]
        }

        #[tool(allow(short_description), approval)]
        fn crash(&mut self) {
            panic!("on purpose")
        }

        #[tool(allow(short_description))]
        async fn hang(&mut self) {
            std::future::pending().await
        }
    }
}

fn shop() -> toolwright::ToolboxBuilder {
    builder(Shop::default().into_tools()).approval(|_, _| async { Decision::Allow })
}

#[tokio::test]
async fn the_blocks_share_one_value_and_their_calls_take_turns() {
    let toolbox = shop().build().unwrap();
    assert_eq!(toolbox.call("count", &json!({ "id": 7 })).await.text(), "Some(7)");
    let message = toolbox.respond(&calling(&["restock", "crash", "restock", "steps"])).await.unwrap().unwrap();
    assert_eq!(message.results()[1].failure(), Some(Failure::Panic));
    assert_eq!(message.results()[3].text(), "begin end begin end");
}

#[tokio::test]
async fn a_call_that_cannot_get_its_turn_does_not_run_and_a_dropped_one_gives_the_value_back() {
    let tools = Shop::default().into_tools().filter(|tool| tool.name() != "crash");
    let toolbox =
        toolbox(tools.map(|tool| if tool.name() == "hang" { tool } else { tool.timeout(Duration::from_millis(50)) }));
    let input = json!({});
    tokio::select! {
        biased;
        _ = toolbox.call("hang", &input) => panic!("it ended"),
        result = toolbox.call("restock", &input) => assert_has(result.text(), &["did not run", "busy"]),
    }
    let result = toolbox.call("steps", &input).await;
    assert_eq!((result.failure(), result.text()), (None, ""));
}

#[test]
fn a_value_that_changes_cannot_be_shared() {
    assert_has(Toolbox::new(Arc::new(Shop::default()).into_tools()).unwrap_err(), &["`restock`", "not on an `Arc`"]);
}

#[test]
fn a_trait_impl_can_be_the_only_block() {
    struct Depot<T>(T);
    #[toolbox]
    impl<T: Send + Sync + ToString> Stock for Depot<T> {
        type Id = String;
        #[tool(allow(short_description, undocumented_arguments))]
        async fn count(&self, _id: Option<String>) -> String {
            self.0.to_string()
        }
    }
    assert_eq!(ok(Arc::new(Depot(3)).into_tools(), json!({})), "3");
}

trait Db: Send + Sync {
    fn name(&self) -> &str;
}

impl Db for &'static str {
    fn name(&self) -> &str {
        self
    }
}

struct User(&'static str);

bare! {
    fn whose(#[state] db: &dyn Db, #[context] user: Option<&User>, #[state] limit: Option<&u8>) -> String {
        format!("{} {:?} {limit:?}", db.name(), user.map(|user| user.0))
    }
    fn which(#[context] call: &Call) -> String { format!("{} {}", call.id(), call.context::<User>().unwrap().0) }
}

#[tokio::test]
async fn state_may_be_a_trait_object_and_context_optional() {
    let shared = builder(tools![whose]).state::<Arc<dyn Db>>(Arc::new("main")).build().unwrap();
    assert_eq!(shared.call("whose", &json!({})).await.text(), "main None None");
    let boxed = builder(tools![whose]).state::<Box<dyn Db>>(Box::new("test")).state(5u8).build().unwrap();
    assert_eq!(
        boxed.turn().context(User("ada")).call("1", "whose", &json!({})).await.text(),
        "test Some(\"ada\") Some(5)"
    );
    assert_has(
        builder(tools![whose]).state(Arc::new("main")).build().unwrap_err(),
        &["of type `alloc::sync::Arc<dyn "],
    );
}

#[tokio::test]
async fn a_unit_test_can_make_a_call() {
    assert_eq!(which(&Call::new("toolu_1", "which").with_context(User("ada"))).await, "toolu_1 ada");
}
