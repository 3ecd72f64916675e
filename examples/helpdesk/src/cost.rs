//! What a reply costs.

use serde_json::Value;

/// Dollars for a million tokens. These are examples: put your model's prices here.
const PRICES: [(&str, f64); 4] = [
    ("input_tokens", 3.0),
    ("cache_creation_input_tokens", 3.75),
    ("cache_read_input_tokens", 0.3),
    ("output_tokens", 15.0),
];

pub fn dollars(usage: &Value) -> f64 {
    PRICES.iter().map(|(kind, price)| usage[kind].as_f64().unwrap_or(0.0) * price / 1e6).sum()
}
