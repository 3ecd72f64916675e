//! Token counts, summed over a run.

use serde_json::Value;

use crate::util::json::{members, object_at};

/// The API's `usage`, summed over every reply of a run, discarded ones included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Usage(Value);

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

    /// Every count in the API's own shape, such as `server_tool_use.web_search_requests`.
    pub fn as_json(&self) -> &Value {
        &self.0
    }

    pub(crate) fn add(&mut self, usage: &Value) {
        fn add(total: &mut Value, more: &Value) {
            for (key, value) in members(more) {
                if let Some(count) = value.as_u64() {
                    total[key] = total[key].as_u64().unwrap_or(0).saturating_add(count).into();
                } else if value.is_object() {
                    add(object_at(total, key), value);
                }
            }
        }
        add(&mut self.0, usage);
    }

    fn count(&self, key: &str) -> u64 {
        self.0[key].as_u64().unwrap_or(0)
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self(serde_json::json!({}))
    }
}
