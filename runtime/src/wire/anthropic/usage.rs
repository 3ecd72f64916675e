//! Token counts, summed over a run.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwright_core::internal::util::{elements, field, members, object_at, type_of};
use toolwright_core::internal::wire::{Kind, Reply};

use super::price::Price;

const INPUT_COUNTS: [&str; 3] = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

/// The API's `usage`, summed over every reply of a run. Discarded replies, broken streams, sub-agents and the
/// requests that summarize a long chat are included.
///
/// It adds with `+` and `+=`, and serializes as `{"total": {..}, "replies": [..], "models": {..}}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    total: Value,
    replies: Vec<Value>,
    /// The counts of `total`, by model.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    models: BTreeMap<String, Value>,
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

    /// The counts of each model, under the name that it was asked by. They have no [`replies`](Self::replies).
    pub fn by_model(&self) -> impl Iterator<Item = (&str, Self)> {
        self.models
            .iter()
            .map(|(model, counts)| (model.as_str(), Self::of_models(BTreeMap::from([(model.clone(), counts.clone())]))))
    }

    /// What it cost at your prices. `None` if a model has no price.
    ///
    /// ```
    /// use toolwright::{Conversation, Price};
    ///
    /// # let conversation = Conversation::new();
    /// let cost = conversation.usage().cost(|model| match model {
    ///     "big" => Some(Price::per_million_tokens(5.0, 25.0).cache_read(0.5).cache_write(6.25)),
    ///     "small" => Some(Price::per_million_tokens(1.0, 5.0)),
    ///     _ => None,
    /// });
    /// # assert_eq!(cost, Some(0.0));
    /// ```
    pub fn cost(&self, mut price_of: impl FnMut(&str) -> Option<Price>) -> Option<f64> {
        let (mut cost, mut tokens) = (0.0, 0_u64);
        for (model, counts) in &self.models {
            cost += price_of(model)?.of(counts);
            tokens = tokens.saturating_add(all_tokens(counts));
        }
        // An earlier release did not record the model.
        if tokens < self.total_tokens() { None } else { Some(cost) }
    }

    pub(crate) fn of_reply(model: &str, usage: &Value) -> Self {
        let mut own = Self::default();
        if !usage.is_object() {
            return own;
        }
        let billed = billed(usage);
        add_counts(&mut own.total, &billed);
        own.replies.push(usage.clone());
        // An advisor, or the model that the API fell back to, has prices of its own.
        let mut rest = counts_of(&billed);
        for iteration in billed_iterations(usage) {
            if type_of(iteration) != "message"
                && let Some(other) = field(iteration, "model").as_str()
            {
                let counts = counts_of(iteration);
                subtract_counts(&mut rest, &counts);
                add_counts(own.models.entry(other.to_owned()).or_default(), &counts);
            }
        }
        if own.models.is_empty() || all_tokens(&rest) > 0 {
            add_counts(own.models.entry(model.to_owned()).or_default(), &rest);
        }
        own
    }

    pub(crate) fn of_models(models: BTreeMap<String, Value>) -> Self {
        let mut usage = Self::default();
        for counts in models.values() {
            add_counts(&mut usage.total, counts);
        }
        Self { models, ..usage }
    }

    /// Adds its counts to those in `models`.
    pub(crate) fn add_to(&self, models: &mut BTreeMap<String, Value>) {
        add_models(models, &self.models);
    }

    /// As `+=`, with no copy if nothing has been counted yet.
    pub(crate) fn merge(&mut self, other: Self) {
        if *self == Self::default() {
            *self = other;
        } else {
            *self += other;
        }
    }

    fn count(&self, key: &str) -> u64 {
        count(&self.total, key)
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self { total: serde_json::json!({}), replies: Vec::new(), models: BTreeMap::new() }
    }
}

impl AddAssign<&Self> for Usage {
    fn add_assign(&mut self, other: &Self) {
        add_counts(&mut self.total, &other.total);
        self.replies.extend_from_slice(&other.replies);
        add_models(&mut self.models, &other.models);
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
pub(crate) fn context_tokens(reply: &Reply<'_>) -> Option<u64> {
    let usage = reply.usage();
    let last = match elements(field(usage, "iterations")).iter().rfind(|iteration| is_message(iteration)) {
        Some(last) => last,
        // The top level adds up the rounds of server tools.
        None if reply.blocks().any(|block| block.kind() == Kind::ServerResult) => return None,
        None => usage,
    };
    if input_tokens(last) == 0 { None } else { Some(all_tokens(last)) }
}

/// One reply's counts. The top level leaves out compaction, advisors and declined attempts, so
/// where there are `iterations`, their sums take its place.
fn billed(usage: &Value) -> Value {
    let iterations = elements(field(usage, "iterations"));
    let mut sums = Value::Null;
    for iteration in billed_iterations(usage) {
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

/// An attempt that was declined before any output is listed, and is free.
fn billed_iterations(usage: &Value) -> impl Iterator<Item = &Value> {
    let iterations = elements(field(usage, "iterations"));
    let fallback = iterations.iter().rposition(|iteration| type_of(iteration) == "fallback_message").unwrap_or(0);
    let is_free = |iteration: &Value| is_message(iteration) && *field(iteration, "output_tokens") == 0;
    iterations[..fallback].iter().filter(move |iteration| !is_free(iteration)).chain(&iterations[fallback..])
}

/// The numbers of a `usage` alone. These are saved with a chat, so they must not grow with it.
pub(crate) fn counts_of(usage: &Value) -> Value {
    let mut counts = serde_json::json!({});
    for (key, value) in members(usage) {
        if value.is_number() {
            counts[key] = value.clone();
        }
        for (inner, number) in members(value).filter(|(_, value)| value.is_number()) {
            object_at(&mut counts, key)[inner] = number.clone();
        }
    }
    counts
}

fn add_models(models: &mut BTreeMap<String, Value>, more: &BTreeMap<String, Value>) {
    for (model, counts) in more {
        add_counts(models.entry(model.clone()).or_default(), counts);
    }
}

fn subtract_counts(total: &mut Value, part: &Value) {
    for (key, value) in members(part) {
        let Some(sum) = total.get_mut(key) else { continue };
        match (sum.as_u64(), value.as_u64()) {
            (Some(count), Some(less)) => *sum = count.saturating_sub(less).into(),
            _ => subtract_counts(sum, value),
        }
    }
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

pub(crate) fn input_tokens(usage: &Value) -> u64 {
    INPUT_COUNTS.iter().fold(0, |sum, key| sum.saturating_add(count(usage, key)))
}

fn all_tokens(usage: &Value) -> u64 {
    input_tokens(usage).saturating_add(count(usage, "output_tokens"))
}
