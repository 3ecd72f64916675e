//! Token counts, summed over a run.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::util::json::{elements, field, members, object_at, type_of};

const INPUT_COUNTS: [&str; 3] = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

/// The API's `usage`, summed over every reply of a run. Discarded replies, broken streams and the
/// requests that summarize a long chat are included.
///
/// It adds with `+` and `+=`, and serializes as `{"total": {..}, "replies": [..]}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    total: Value,
    replies: Vec<Value>,
}

impl Usage {
    /// Input tokens that were neither written to the cache nor read from it.
    pub fn input_tokens(&self) -> u64 {
        self.count("input_tokens")
    }

    /// Output tokens, thinking included.
    pub fn output_tokens(&self) -> u64 {
        self.count("output_tokens")
    }

    /// Input tokens written to the cache.
    pub fn cache_creation_input_tokens(&self) -> u64 {
        self.count("cache_creation_input_tokens")
    }

    /// Input tokens read from the cache.
    pub fn cache_read_input_tokens(&self) -> u64 {
        self.count("cache_read_input_tokens")
    }

    /// All input tokens, cached or not, and all output tokens. This is what a
    /// [`token_budget`](crate::Runner::token_budget) counts.
    pub fn total_tokens(&self) -> u64 {
        all_tokens(&self.total)
    }

    /// The sums in the API's own shape, such as `server_tool_use.web_search_requests`. Lists such as
    /// `iterations` are joined, and a label such as `service_tier` is that of the last reply.
    pub fn as_json(&self) -> &Value {
        &self.total
    }

    /// The `usage` of each reply, as the API sent it.
    pub fn replies(&self) -> &[Value] {
        &self.replies
    }

    pub(crate) fn add_reply(&mut self, usage: &Value) {
        if !usage.is_object() {
            return;
        }
        add_counts(&mut self.total, &billed(usage));
        self.replies.push(usage.clone());
    }

    fn count(&self, key: &str) -> u64 {
        count(&self.total, key)
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self { total: serde_json::json!({}), replies: Vec::new() }
    }
}

impl AddAssign<&Self> for Usage {
    fn add_assign(&mut self, other: &Self) {
        add_counts(&mut self.total, &other.total);
        self.replies.extend_from_slice(&other.replies);
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self += &other;
    }
}

impl Add<&Self> for Usage {
    type Output = Self;

    fn add(mut self, other: &Self) -> Self {
        self += other;
        self
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self + &other
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

impl<'a> Sum<&'a Self> for Usage {
    fn sum<I: Iterator<Item = &'a Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

/// How much of the window one reply leaves filled, if its usage tells.
pub(super) fn context_tokens(usage: &Value, has_server_calls: bool) -> Option<u64> {
    let last = match elements(field(usage, "iterations")).iter().rfind(|iteration| is_message(iteration)) {
        Some(last) => last,
        // The top level adds up the rounds of server tools.
        None if has_server_calls => return None,
        None => usage,
    };
    if input_tokens(last) == 0 { None } else { Some(all_tokens(last)) }
}

/// One reply's counts. The top level leaves out compaction, advisors and declined attempts, so
/// where there are `iterations`, their sums take its place.
fn billed(usage: &Value) -> Value {
    let iterations = elements(field(usage, "iterations"));
    let mut sums = Value::Null;
    for iteration in iterations {
        add_counts(&mut sums, iteration);
    }
    let lists_the_reply = iterations.iter().any(is_message);
    let mut billed = usage.clone();
    for (key, sum) in members(&sums).filter(|(_, sum)| sum.is_number() || sum.is_object()) {
        if lists_the_reply {
            billed[key] = sum.clone();
        } else {
            add_counts(&mut billed, &serde_json::json!({ key: sum }));
        }
    }
    billed
}

fn add_counts(total: &mut Value, more: &Value) {
    if !total.is_object() {
        *total = serde_json::json!({});
    }
    for (key, value) in members(more).filter(|(_, value)| !value.is_null()) {
        match (value, &mut total[key]) {
            (Value::Number(number), sum) => {
                *sum = match (number.as_u64(), sum.as_u64()) {
                    (Some(count), Some(earlier)) => earlier.saturating_add(count).into(),
                    _ if sum.is_number() => (sum.as_f64().unwrap_or(0.0) + value.as_f64().unwrap_or(0.0)).into(),
                    _ => value.clone(),
                };
            }
            (Value::Object(_), _) => add_counts(object_at(total, key), value),
            (Value::Array(items), Value::Array(earlier)) => earlier.extend_from_slice(items),
            (label, earlier) => *earlier = label.clone(),
        }
    }
}

fn is_message(iteration: &Value) -> bool {
    matches!(type_of(iteration), "message" | "fallback_message")
}

fn count(usage: &Value, key: &str) -> u64 {
    field(usage, key).as_u64().unwrap_or(0)
}

fn input_tokens(usage: &Value) -> u64 {
    INPUT_COUNTS.iter().fold(0, |sum, key| sum.saturating_add(count(usage, key)))
}

fn all_tokens(usage: &Value) -> u64 {
    input_tokens(usage).saturating_add(count(usage, "output_tokens"))
}
