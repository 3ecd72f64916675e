use std::str::FromStr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rust_decimal::Decimal;
use serde_json::json;
use toolwright::{Decision, tools};

use crate::bare;
use crate::common::*;

/// As from another crate: it has no derives.
#[derive(Debug)]
struct Code(#[expect(dead_code, reason = "only `Debug` reads it")] u8);

impl FromStr for Code {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u8::from_str_radix(text, 16).map(Self).map_err(|_| "write two hexadecimal digits")
    }
}

#[test]
fn with_makes_an_argument_from_what_its_function_takes() {
    bare! {
        #[tool(strict)]
        fn paint(
            #[arg(with = Code::from_str)] code: &Code,
            #[arg(with = |text: &str| text.parse::<Code>())] other: Option<Code>,
            #[arg(with = Duration::from_secs, maximum = 60, default = Duration::ZERO)] wait: Duration,
        ) -> String { format!("{code:?} {other:?} {wait:?}") }
    }
    let properties = &schema(tools![paint])["properties"];
    assert_eq!(
        [&properties["code"]["type"], &properties["other"]["type"], &properties["wait"]["type"]],
        ["string", "string", "integer"]
    );
    assert!(properties["wait"]["default"].is_null());
    assert_eq!(ok(tools![paint], json!({ "code": "ff" })), "Code(255) None 0ns");
    assert_eq!(ok(tools![paint], json!({ "code": "1", "other": "2", "wait": "3" })), "Code(1) Some(Code(2)) 3s");
    assert_eq!(
        problems(tools![paint], json!({ "code": "x" })),
        "code: the string \"x\" cannot be used here (write two hexadecimal digits)"
    );
    assert_has(problems(tools![paint], json!({ "code": "1", "wait": 61 })), &["from 0 to 60"]);
}

#[test]
fn default_with_runs_for_each_call_and_the_approver_sees_its_value() {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    fn next() -> u32 {
        NEXT.fetch_add(1, Ordering::Relaxed)
    }
    bare! { fn ticket(#[arg(default_with = next)] number: u32) -> u32 { number } }
    assert_eq!(
        schema(tools![ticket]),
        json!({ "type": "object", "properties": { "number": { "type": "integer", "minimum": 0 } } })
    );
    let calls = [json!({}), json!({ "number": 9 }), json!({})];
    assert_eq!(calls.map(|input| ok(tools![ticket], input)), ["1", "9", "2"]);
    let toolbox = builder(tools![ticket].map(toolwright::Tool::approval))
        .approval(|_, input| async move { if input["number"] == 3 { Decision::Allow } else { Decision::Later } });
    assert_eq!(call_in(&toolbox.build().unwrap(), json!({})).text(), "3");
}

#[test]
fn a_decimal_can_be_a_bound() {
    const MOST: Decimal = Decimal::from_parts(1999, 0, 0, false, 2);
    bare! { fn pay(#[arg(minimum = Decimal::ONE, maximum = MOST)] _amount: Decimal) {} }
    assert_eq!(ok(tools![pay], json!({ "amount": "19.99" })), "");
    assert_has(problems(tools![pay], json!({ "amount": "19.991" })), &["from 1 to 19.99"]);
}
