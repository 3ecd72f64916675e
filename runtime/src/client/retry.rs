//! Whether a failed request is sent again, and when.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::transport::TransportError;

pub(super) struct Failed {
    pub(super) error: TransportError,
    pub(super) retry: Retry,
}

impl Failed {
    pub(super) fn permanent(error: TransportError) -> Self {
        Self { error, retry: Retry::Never }
    }

    pub(super) fn with_request_id(mut self, id: Option<String>) -> Self {
        if let Some(id) = id {
            self.error = self.error.with_request_id(id);
        }
        self
    }
}

#[derive(Clone, Copy)]
pub(super) enum Retry {
    Never,
    Backoff,
    After(Duration),
}

impl Retry {
    pub(super) fn from_response(error: &TransportError, headers: &HeaderMap) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let may_pass = matches!(error.status(), Some(408 | 409 | 429 | 500..))
            && error.error_code() != Some("enforced_spend_limit_reached");
        if !header("x-should-retry").and_then(|value| value.parse().ok()).unwrap_or(may_pass) {
            return Self::Never;
        }
        let number = |name: &str, per_second: f64| {
            Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
        };
        let date = || httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(SystemTime::now()).ok();
        number("retry-after-ms", 1000.0)
            .or_else(|| number("retry-after", 1.0))
            .or_else(date)
            .map_or(Self::Backoff, Self::After)
    }

    /// The wait before the next try, after `retries` earlier ones.
    pub(super) fn delay(self, retries: u32) -> Option<Duration> {
        match self {
            Self::Never => None,
            Self::After(delay) => Some(delay),
            Self::Backoff => Some(Duration::from_millis(500 << retries.min(4)).mul_f64(1.0 - fastrand::f64() / 4.0)),
        }
    }
}
