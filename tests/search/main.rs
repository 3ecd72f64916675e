//! Finding tools: the ranking, and the search that a model is given.

#[path = "../long_chats/api.rs"]
mod api;
#[path = "../common/mod.rs"]
mod common;

#[cfg(feature = "other-apis")]
mod adapters;
mod advice;
mod corpora;
mod local;
mod ranking;
mod runner;

use serde_json::json;
use toolwright::Tool;

fn described(name: &str, description: &str) -> Tool {
    Tool::foreign(name, description, json!({}), |input, call| async move { Ok(format!("{} got {input}", call.name())) })
}

fn shop() -> Vec<Tool> {
    vec![
        described("track", "Look up the delivery of an order.").asks(["Where is my parcel?"]),
        described("refund", "Pay money back for an order."),
        described("getHTTPStatus", "Ask a GitHub page."),
        described("weather", "The forecast for a city."),
    ]
}
