use serde_json::json;
use toolwright::{AdviceKind, ProblemKind, Tool, Toolbox, Tools, tool, toolbox, tools};

use crate::common::*;

#[tool(name = "find_orders", allow(short_description))]
fn search_orders() {}

#[tool(allow(short_description))]
fn status() {}

/// Use [`search_orders`] first, or [`status()`]. It returns a [`String`], as [`std::fs::read`] does not.
///
/// # Examples
///
/// See [`nothing`].
#[tool(allow(short_description))]
fn refund(
    /** From [search_orders()], as [`order`] says. */
    _order: u32,
) {
}

fn described(toolbox: &Toolbox, name: &str) -> String {
    toolbox.tools().find(|tool| tool.name() == name).unwrap().description().to_owned()
}

fn broken(toolbox: &Toolbox) -> Vec<String> {
    toolbox.advice().iter().filter(|advice| advice.kind() == AdviceKind::BrokenLink).map(ToString::to_string).collect()
}

#[test]
fn a_link_follows_the_name_and_the_prefix_of_its_own_group() {
    let group = || tools![search_orders, status, refund];
    let toolbox = builder(group()).tools(group().prefix("eu_")).build().unwrap();
    assert!(described(&toolbox, "refund").starts_with("Use `find_orders` first, or `status()`. It returns a `String`"));
    assert!(described(&toolbox, "eu_refund").starts_with("Use `eu_find_orders` first, or `eu_status`."));
    assert_eq!(
        toolbox.definitions()[1]["input_schema"]["properties"]["order"]["description"],
        "From eu_find_orders, as `order` says."
    );
    assert_eq!(broken(&toolbox), [""; 0]);
}

#[test]
fn a_link_to_a_tool_that_is_not_there_is_advice_which_can_be_denied() {
    assert_has(broken(&toolbox(tools![refund, status])).concat(), &["tool `refund`: its docs link to `search_orders`"]);
    assert_has(
        broken(&toolbox(tools![refund, status, search_orders]).without(["status"]).unwrap()).concat(),
        &["`status`"],
    );
    let error = builder(tools![refund, status]).deny(AdviceKind::BrokenLink).build().unwrap_err();
    assert_eq!((error.problems()[0].kind(), error.problems()[0].tool()), (ProblemKind::Advice, Some("refund")));
    builder(tools![status]).deny(AdviceKind::BrokenLink).build().unwrap();
}

#[test]
fn links_reach_modules_actions_and_tools_made_at_run_time() {
    mod users {
        #[toolwright::tool(name = "find_users", allow(short_description))]
        pub fn search() {}
    }
    mod files {
        #[toolwright::tool(name = "find_files", allow(short_description))]
        pub fn search() {}
    }
    struct Issues;
    /// Start with [`Self::create`], or [`users::search`].
    #[toolbox(as_tool = "issue", allow(short_description))]
    impl Issues {
        #[tool(name = "open")]
        fn create(&self) {}
    }
    let late = Tool::new("late", "After [`create`] and [`files::search`].", json!({}), |_, _| async { Ok(()) });
    let mut all: Tools = tools![users::search, files::search];
    all.extend(Issues.into_tools().into_iter().chain([late.allow_short_description()]));
    let toolbox = toolbox(all);
    assert_eq!(described(&toolbox, "issue"), "Start with `open`, or `find_users`.");
    assert_eq!(described(&toolbox, "late"), "After [`issue` with the action `open`] and [`find_files`].");
}

#[test]
fn a_link_in_the_list_of_arguments_is_followed_beside_a_description() {
    #[tool(name = "find_order", allow(short_description))]
    fn find() {}

    /// See [`unsent()`].
    ///
    /// # Arguments
    /// * `order` - From [`find()`].
    #[tool(description = "Refund.", allow(short_description))]
    fn refund(_order: u8) {}

    let toolbox = builder(tools![find, refund]).deny(toolwright::AdviceKind::BrokenLink).build().unwrap();
    assert_eq!(toolbox.definitions()[1]["input_schema"]["properties"]["order"]["description"], "From `find_order`.");
}
