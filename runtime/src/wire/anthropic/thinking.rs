//! How much a model thinks.

use serde_json::{Value, json};

/// Whether the model thinks before it answers; see [`Runner::thinking`](crate::Runner::thinking).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Thinking {
    /// The model decides how much, and a summary comes as [`Event::Thinking`](crate::Event::Thinking). For Claude from 4.6
    /// on, and for other APIs.
    Adaptive,
    /// At most this many tokens: from 1,024, and fewer than `max_tokens`. For Claude before 4.6, and Gemini 2.5.
    Budget(u32),
    /// None. The newest Claude models always think, and refuse this; give them a low [`Effort`].
    Off,
}

/// How much work the model puts into a reply; see [`Runner::effort`](crate::Runner::effort).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Effort {
    /// The quickest and cheapest.
    Low,
    /// Between low and high.
    Medium,
    /// Thorough.
    High,
    /// More than high, on the models that have it.
    ExtraHigh,
    /// All that the model has.
    Max,
}

impl Thinking {
    pub(crate) fn to_json(self) -> Value {
        match self {
            Self::Adaptive => json!({ "type": "adaptive", "display": "summarized" }),
            Self::Budget(tokens) => json!({ "type": "enabled", "budget_tokens": tokens }),
            Self::Off => json!({ "type": "disabled" }),
        }
    }
}

impl Effort {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::ExtraHigh => "xhigh",
            Self::Max => "max",
        }
    }
}
