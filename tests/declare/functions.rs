use serde_json::json;
use toolwright::{Failure, ProblemKind, Tool, Toolbox, tool, tools};

use crate::bare;
use crate::common::*;

mod flights {
    #[toolwright::tool(allow(short_description))]
    pub(super) fn search() -> u8 {
        1
    }
}

#[test]
fn sync_functions_in_modules_stay_callable() {
    use flights::search;
    assert_eq!(search(), 1);
    assert_eq!(ok(tools![search], json!({})), "1");
    assert_eq!(ok(tools![self::flights::search,], json!({})), "1");
}

#[test]
fn tools_of_a_dependency_with_strict_lints() {
    let toolbox = toolbox(strict_2021::all());
    let call = |name, input| pollster::block_on(toolbox.call(name, &input)).text().to_owned();
    assert_eq!(call("count_letters", json!({ "word": "tree", "skip": ["e"] })), "2");
    assert_eq!(call("repeat", json!({ "word": "a" })), "aa");
    assert_eq!(call("first_word", json!({})), "hi");
    assert_eq!(call("read_counter", json!({})), "7");
}

#[test]
#[deny(deprecated)]
fn a_deprecated_function_warns_only_its_callers() {
    #[deprecated]
    #[tool(allow(short_description))]
    fn old() -> u8 {
        5
    }
    assert_eq!(ok(tools![old], json!({})), "5");
}

#[test]
fn cfg_on_a_function() {
    #[cfg(not(test))]
    #[tool(allow(short_description))]
    fn which() -> Missing {}
    #[tool(allow(short_description))]
    #[cfg(not(test))]
    fn which() -> Missing {}
    #[tool(allow(short_description))]
    #[cfg(test)]
    fn which() -> u8 {
        3
    }
    assert_eq!(ok(tools![which], json!({})), "3");
}

#[test]
fn beside_instrument_in_either_order() {
    #[tool(allow(short_description))]
    #[tracing::instrument(skip(a))]
    async fn inside(
        /** A. */
        #[arg(default = 1)]
        a: u8,
    ) -> u8 {
        a
    }
    #[tracing::instrument(err)]
    #[tool(allow(short_description))]
    async fn outside(
        /** A. */
        #[arg(default = 2)]
        a: u8,
    ) -> Result<u8, String> {
        Ok(a)
    }
    assert_eq!([ok(tools![inside], json!({})), ok(tools![outside], json!({}))], ["1", "2"]);
}

#[test]
fn written_by_macro_rules() {
    macro_rules! declare {
        ($(#[$meta:meta])* $vis:vis $function:ident, $name:expr, $argument:ident: $ty:ty, $doc:literal, $most:expr, $body:expr) => {
            $(#[$meta])*
            #[tool(name = $name, example = { "n": [$most] })]
            $vis async fn $function(#[doc = $doc] #[arg(max_items = $most)] $argument: $ty, #[doc = $doc] other: Option<$ty>) -> usize {
                $body + other.map_or(0, |other| other.len())
            }
        };
    }
    declare!(
        /// Count the numbers. Use it for any list of them. It does not add them.
        pub(crate) first, "count", n: &[u8], "The numbers.", 2, n.len()
    );
    declare!(#[doc = concat!("Count the numbers. Use it for any list of them. ", "It does not add them.")] second, stringify!(count), n: &[u8], "The numbers.", 2, n.len());
    assert_eq!(definition(tools![first]), definition(tools![second]));
    assert_eq!(schema(tools![first])["properties"]["n"]["description"], "The numbers.");
    assert_eq!(ok(tools![first], json!({ "n": [7, 8], "other": [1] })), "3");
    assert_has(problems(tools![second], json!({ "n": [1, 2, 3] })), &["at most 2 items"]);
}

#[test]
fn ways_round_a_name_that_is_taken() {
    mod glob {}
    #[tool(name = "glob", allow(short_description))]
    fn glob_tool() {}
    #[tool(allow(short_description))]
    fn fastrand() -> u8 {
        ::fastrand::u8(4..5)
    }
    assert_eq!(definition(tools![glob_tool])["name"], "glob");
    assert_eq!(ok(tools![fastrand], json!({})), "4");
}

#[test]
fn keys_reach_the_definition() {
    bare! {
        #[tool(eager_input_streaming, allowed_callers(direct, "code_execution_20260120"), example = { "a": [1, -2] }, example = { "a": [] })]
        fn keyed(_a: Vec<i8>) {}
    }
    let definition = definition(tools![keyed]);
    assert_eq!(definition["eager_input_streaming"], true);
    assert_eq!(definition["allowed_callers"], json!(["direct", "code_execution_20260120"]));
    assert_eq!(definition["input_examples"], json!([{ "a": [1, -2] }, { "a": [] }]));
}

#[test]
fn definitions_are_sorted_whatever_the_order_given() {
    bare! { fn b() {} fn a() {} }
    let bytes = |tools| json!(toolbox(tools).definitions()).to_string();
    assert_eq!(bytes(tools![b, a]), bytes(tools![a, b]));
    assert_eq!(toolbox(tools![b, a]).definitions()[0]["name"], "a");
}

#[test]
fn two_tools_with_one_name_give_both_places() {
    let line = line!();
    #[tool(name = "same", allow(short_description))]
    fn one() {}
    #[tool(name = "same", allow(short_description))]
    fn two() {}
    let error = Toolbox::new(tools![one, two]).unwrap_err();
    assert_eq!(error.problems()[0].kind(), ProblemKind::DuplicateName);
    assert_has(error, &["`same`", &format!("functions.rs:{}", line + 1), &format!("functions.rs:{}", line + 3)]);
}

#[test]
fn an_unknown_tool_gets_the_nearest_names() {
    let toolbox = toolbox([returning("get_weather", ()), returning("send_mail", ())]);
    let text = |name| pollster::block_on(toolbox.call(name, &json!({})));
    assert_eq!(text("getWeather").text(), "There is no tool named \"getWeather\". Did you mean `get_weather`?");
    assert_eq!(text("fly").text(), "There is no tool named \"fly\". The tools are `get_weather`, `send_mail`.");
    let long = "x".repeat(1 << 20);
    assert!(text(&long).failure() == Some(Failure::UnknownTool) && text(&long).text().len() < 200);
}

#[test]
fn tools_made_at_run_time_get_the_same_checks() {
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer", "maximum": 5 } } });
    let error = Toolbox::new(Tool::new("bad name", "Short.", schema.clone(), |_, _| async { Ok(()) })).unwrap_err();
    assert_eq!(error.problems().len(), 3);
    assert_has(error, &["refuses this name", ".allow_short_description()", "at `n`", "functions.rs:"]);
    assert_eq!(ok(echo(schema.clone()), json!({ "n": "5" })), r#"{"n":5}"#);
    assert_eq!(problems(echo(schema), json!({ "n": 6 })), "n: expected an integer of at most 5, got the number 6");
}
