//! How much a model thinks.

use serde_json::{Value, json};

use super::body::Body;

const MIN_BUDGET: u32 = 1024;

/// Whether the model thinks before it answers; see [`Runner::thinking`](crate::Runner::thinking).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Thinking {
    /// The model decides how much, and a summary comes as [`Event::Thinking`](crate::Event::Thinking). For Claude from 4.6
    /// on, and for other APIs.
    Adaptive,
    /// At most this many tokens. For Gemini 2.5, and for Claude before 4.6.
    ///
    /// Claude needs at least 1,024, and fewer than `max_tokens` unless the runner has the beta for interleaved thinking.
    /// If it is the runner's first model, a run checks that before it sends anything.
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
    /// Why Claude would refuse it in this request.
    pub(crate) fn check(self, body: &Body) -> Result<(), String> {
        // With that beta the budget is for a whole turn, and not for one reply.
        let is_interleaved = body.betas().iter().any(|beta| beta.starts_with("interleaved-thinking"));
        let max_tokens = body.max_tokens();
        match self {
            Self::Budget(tokens) if tokens < MIN_BUDGET => {
                Err(format!("`Thinking::Budget({tokens})` is too small for Claude; give it at least {MIN_BUDGET}"))
            }
            Self::Budget(tokens) if u64::from(tokens) >= max_tokens && !is_interleaved => Err(format!(
                "`Thinking::Budget({tokens})` leaves no room for an answer, since thinking counts toward `max_tokens`, \
                 which is {max_tokens}; raise `max_tokens`, or lower the budget"
            )),
            _ => Ok(()),
        }
    }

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
