//! `asks` and `not_for`.

use serde_json::json;
use toolwright::{Toolbox, tool, toolbox, tools};

use crate::common::*;

const LATE: &str = "My parcel is late.";

#[tool(allow(short_description), asks = ["Where is my parcel?", LATE], not_for = ["I want my money back."])]
fn track() {}

#[test]
fn requests_are_kept_and_never_sent() {
    #[tool(allow(short_description), name = "track")]
    fn plain() {}

    let toolbox = toolbox(tools![track]);
    let info = toolbox.tools().next().unwrap();
    assert!(info.asks().eq(["Where is my parcel?", LATE]));
    assert!(info.not_for().eq(["I want my money back."]));
    assert_eq!(toolbox.definitions()[0].to_string(), definition(tools![plain]).to_string());
}

#[test]
fn a_tool_has_the_asks_of_its_actions() {
    struct Lamp;
    #[toolbox(as_tool = "lamp", allow(short_description), asks = ["Lamp!"], not_for = ["Is it day?"])]
    impl Lamp {
        #[tool(asks = ["Light, please."], not_for = ["Too bright."])]
        fn on(&self) {}
        #[tool(asks = ["Too bright."])]
        fn off(&self) {}
    }
    let toolbox = toolbox(Lamp.into_tools());
    let info = toolbox.tools().next().unwrap();
    assert!(info.asks().eq(["Lamp!", "Light, please.", "Too bright."]));
    assert!(info.not_for().eq(["Is it day?"]));
}

#[test]
fn the_requests_of_a_run_time_tool_are_checked_in_build() {
    let tool = foreign(json!({})).asks(["Where?", " "].iter()).not_for(vec![String::from("Where?")]);
    assert_has(Toolbox::new(tool).unwrap_err(), &["`echo`", "is blank", "\"Where?\" is in both"]);
}
