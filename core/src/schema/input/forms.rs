//! Limits for a Rust type that reads a number and its text alike, as a decimal does.

use serde_json::Value;

use super::node::{Limit, Node, Types};
use super::number::Number;
use crate::util::digits::Digits;

/// Whether `value` keeps the limits that JSON Schema would apply only to its other form.
pub(super) fn keeps_in_other_form(node: &Node, value: &Value) -> bool {
    let takes_numbers = node.types.has(Types::INTEGER);
    match value {
        Value::String(text) => match Digits::parse(&text.trim().replace('_', "")) {
            Some(digits) => node.limits.iter().all(|limit| keeps_bound(limit, &digits)),
            // The type may read a number in a form that we do not, such as hexadecimal.
            None => !(takes_numbers && node.limits.iter().any(is_bound) && may_be_number(text)),
        },
        Value::Number(number) => {
            let text = match number.as_f64() {
                Some(float) if number.is_f64() => float.to_string(),
                _ => number.to_string(),
            };
            node.limits.iter().all(|limit| match limit {
                Limit::Pattern(pattern) => (pattern.is_match)(&text),
                Limit::Length(count) => count.allows(text.len()),
                _ => true,
            })
        }
        _ => true,
    }
}

fn is_bound(limit: &Limit) -> bool {
    matches!(limit, Limit::Minimum(_) | Limit::Maximum(_) | Limit::Above(_) | Limit::Below(_) | Limit::MultipleOf(_))
}

fn may_be_number(text: &str) -> bool {
    text.contains(char::is_numeric) || text.trim().parse::<f64>().is_ok()
}

/// By digits, since a float would round `500.000000000000000001` into the range.
fn keeps_bound(limit: &Limit, digits: &Digits) -> bool {
    let against = |bound: &Number| Digits::parse(&bound.to_string()).map(|bound| digits.compare(&bound));
    match limit {
        Limit::Minimum(bound) => against(bound).is_some_and(|order| order.is_ge()),
        Limit::Maximum(bound) => against(bound).is_some_and(|order| order.is_le()),
        Limit::Above(bound) => against(bound).is_some_and(|order| order.is_gt()),
        Limit::Below(bound) => against(bound).is_some_and(|order| order.is_lt()),
        Limit::MultipleOf(divisor) => {
            let number = digits.to_exact_f64().and_then(|float| Number::of(&float.into()));
            number.is_some_and(|number| number.is_multiple_of(*divisor))
        }
        _ => true,
    }
}
