//! A declared bound holds in every form in which the value can come.

use rust_decimal::Decimal;
use serde_json::json;
use toolwright::tools;

use crate::bare;
use crate::common::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    #[schemars(range(min = 1, max = 500))]
    amount: Decimal,
}

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only `Debug` reads the fields")]
enum Count {
    Number(u32),
    Word(String),
}

bare! {
    fn pay(#[arg(minimum = 1, maximum = 500)] amount: Decimal) -> String { amount.to_string() }
    #[tool(strict)] fn pay_strictly(#[arg(minimum = 1, maximum = 500)] amount: Option<Decimal>) -> String { amount.unwrap().to_string() }
    fn order(#[arg(flatten)] order: Order) -> String { order.amount.to_string() }
    fn price(#[arg(pattern = r"^\d{1,3}\.\d{2}$")] amount: Decimal) -> String { amount.to_string() }
    fn short(#[arg(max_length = 3)] amount: Decimal) -> String { amount.to_string() }
    fn take(#[arg(maximum = 10)] count: Count) -> String { format!("{count:?}") }
}

#[test]
fn a_numeric_bound_holds_for_text() {
    for tool in tools![pay, pay_strictly, order] {
        for amount in ["9999", "-50", "500.000000000000000001", "0.99999999999999999999", "1e3", "9_999"] {
            assert_has(problems(tool.clone(), json!({ "amount": amount })), &["amount: expected", "from 1 to 500"]);
        }
        assert_has(problems(tool.clone(), json!({ "amount": 9999 })), &["from 1 to 500"]);
        for amount in ["1", "500.00", "19.999999999999999999"] {
            assert_eq!(ok(tool.clone(), json!({ "amount": amount })), amount);
        }
    }
    assert_has(problems(tools![take], json!({ "count": "11" })), &["count: expected"]);
    assert_eq!(ok(tools![take], json!({ "count": "all" })), r#"Word("all")"#);
}

#[test]
fn a_pattern_or_a_length_holds_for_a_number() {
    assert_has(problems(tools![price], json!({ "amount": 9999 })), &["matching", "send a string"]);
    assert_eq!(ok(tools![price], json!({ "amount": 12.25 })), "12.25");
    assert_has(problems(tools![short], json!({ "amount": 9999 })), &["at most 3 characters"]);
    bare! { fn any(amount: Decimal) -> String { amount.to_string() } }
    assert_eq!(ok(tools![any], json!({ "amount": -0.0000001 })), "-0.0000001");
}
