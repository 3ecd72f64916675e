//! The prices that a program gives for a model.

use serde_json::Value;

/// What a model costs, in any currency, for [`Usage::cost`](crate::Usage::cost). toolwright has no price list.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
    cache_write_1h: Option<f64>,
    web_search: f64,
}

impl Price {
    /// The prices of a million input and output tokens. Cached tokens cost as much as input, until you set theirs.
    pub fn per_million_tokens(input: f64, output: f64) -> Self {
        Self { input, output, cache_read: input, cache_write: input, cache_write_1h: None, web_search: 0.0 }
    }

    /// Sets the price of a million tokens read from the cache.
    pub fn cache_read(self, price: f64) -> Self {
        Self { cache_read: price, ..self }
    }

    /// Sets the price of a million tokens written to the cache.
    pub fn cache_write(self, price: f64) -> Self {
        Self { cache_write: price, ..self }
    }

    /// Sets the price of a million tokens written to the cache for an hour, where that differs.
    pub fn cache_write_1h(self, price: f64) -> Self {
        Self { cache_write_1h: Some(price), ..self }
    }

    /// Sets the price of one web search.
    pub fn web_search(self, price: f64) -> Self {
        Self { web_search: price, ..self }
    }

    pub(super) fn of(self, usage: &Value) -> f64 {
        let count = |pointer: &str| usage.pointer(pointer).and_then(Value::as_f64).unwrap_or(0.0);
        let written = count("/cache_creation_input_tokens");
        let for_an_hour = count("/cache_creation/ephemeral_1h_input_tokens").min(written);
        let per_million = count("/input_tokens") * self.input
            + count("/output_tokens") * self.output
            + count("/cache_read_input_tokens") * self.cache_read
            + (written - for_an_hour) * self.cache_write
            + for_an_hour * self.cache_write_1h.unwrap_or(self.cache_write);
        per_million / 1e6 + count("/server_tool_use/web_search_requests") * self.web_search
    }
}
