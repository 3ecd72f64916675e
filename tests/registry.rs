//! `registered()` sees the whole program, so it has a test binary to itself.

use strict_2021 as _;
use toolwright::{Toolbox, tool};

#[tool(allow(short_description))]
fn top_level() -> u8 {
    1
}

#[test]
fn finds_functions_everywhere_but_no_methods() {
    #[tool(allow(short_description))]
    fn in_a_body() {}

    let toolbox = Toolbox::registered().unwrap();
    let names: Vec<_> = toolbox.tools().map(|tool| tool.name()).collect();
    assert_eq!(names, ["count_letters", "first_word", "in_a_body", "repeat", "top_level"]);
    assert_eq!(pollster::block_on(toolbox.call("top_level", &serde_json::json!({}))).text(), "1");
}
