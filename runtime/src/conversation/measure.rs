//! What the API counted for a request, against what we estimated.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Measure {
    pub(crate) tokens: u64,
    pub(crate) estimate: u64,
    /// Whether the next request could be trimmed wrongly without it. Only then is it saved.
    pub(crate) matters: bool,
}

/// The API adds tokens of its own to any request, which must not be taken for a rate.
const SMOOTHING_TOKENS: f64 = 2000.0;

impl Measure {
    /// The tokens of a request with this estimate.
    pub(crate) fn predict(self, estimate: u64) -> u64 {
        let (tokens, known) = (self.tokens as f64, self.estimate.max(1) as f64);
        if estimate <= self.estimate {
            return (tokens * estimate as f64 / known) as u64;
        }
        let rate = ((tokens + SMOOTHING_TOKENS) / (known + SMOOTHING_TOKENS)).clamp(0.5, 4.0);
        self.tokens.saturating_add(((estimate - self.estimate) as f64 * rate) as u64)
    }
}
