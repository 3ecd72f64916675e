//! How much a request may hold, and how full one is.

use crate::conversation::Measure;
use crate::wire::anthropic::size::{BYTES_PER_TOKEN, MAX_MESSAGES, Size};

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) window: u64,
    /// The window, less the room for the reply.
    pub(crate) tokens: u64,
    pub(crate) bytes: u64,
    pub(crate) files: u64,
    pub(crate) measure: Option<Measure>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Bytes,
    Messages,
    Tokens,
}

/// One limit, so that the same steps can trim for any of them.
#[derive(Clone, Copy)]
pub(super) struct Gauge {
    pub(super) unit: Unit,
    pub(super) capacity: u64,
}

impl Limits {
    /// The tokens that the API would count.
    pub(crate) fn predict(&self, size: Size) -> u64 {
        self.measure.map_or(size.tokens, |measure| measure.predict(size.tokens))
    }

    pub(super) fn gauge(&self, unit: Unit, size: Size) -> Gauge {
        let capacity = match unit {
            Unit::Bytes => self.bytes,
            Unit::Messages => MAX_MESSAGES,
            // Sizes are estimates, so the limit is turned into one as well.
            Unit::Tokens => (self.tokens as f64 * size.tokens as f64 / self.predict(size).max(1) as f64) as u64,
        };
        Gauge { unit, capacity }
    }
}

impl Gauge {
    pub(super) fn weigh(self, size: Size) -> u64 {
        match self.unit {
            Unit::Bytes => size.bytes,
            Unit::Messages => size.messages,
            Unit::Tokens => size.tokens,
        }
    }

    /// This share of the capacity.
    pub(super) fn percent(self, percent: u64) -> u64 {
        self.capacity.saturating_mul(percent) / 100
    }

    /// Where trimming starts. Only tokens are estimated, so only they need a margin.
    pub(super) fn trigger(self) -> u64 {
        if self.unit == Unit::Tokens { self.percent(80) } else { self.capacity }
    }

    /// Past this, a request is not sent if anything can be cut.
    pub(super) fn ceiling(self) -> u64 {
        if self.unit == Unit::Tokens { self.percent(95) } else { self.capacity }
    }

    /// About how much text weighs this much.
    pub(super) fn text_bytes(self, weight: u64) -> usize {
        let bytes = if self.unit == Unit::Bytes { weight } else { weight.saturating_mul(BYTES_PER_TOKEN) };
        usize::try_from(bytes).unwrap_or(usize::MAX)
    }
}
