//! Whether a failed request is sent again, and when.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::transport::{TransportError, TransportErrorKind};
use crate::wire::anthropic::errors::{is_passing, is_spend_limit};

pub(super) struct Failed {
    pub(super) error: TransportError,
    pub(super) retry: Retry,
}

impl Failed {
    pub(super) fn permanent(error: TransportError) -> Self {
        Self { error, retry: Retry::Never }
    }

    pub(super) fn from_response(error: TransportError, headers: &HeaderMap) -> Self {
        let delay = error.retry_after();
        let may_pass =
            error.0.may_pass.unwrap_or(matches!(error.status(), Some(408 | 409 | 429 | 500..))) && !is_final(&error);
        let should_retry = header(headers, "x-should-retry").and_then(|value| value.parse().ok()).unwrap_or(may_pass);
        let retry = if should_retry { delay.map_or(Retry::Backoff, Retry::After) } else { Retry::Never };
        Self { error, retry }
    }

    /// For a failure after the status 200, of which the caller has seen nothing.
    pub(super) fn from_body(error: TransportError) -> Self {
        let may_pass = match error.kind() {
            TransportErrorKind::Connection | TransportErrorKind::Timeout => true,
            TransportErrorKind::Api => error.0.may_pass.unwrap_or(is_passing(error.error_type())) && !is_final(&error),
            _ => false,
        };
        Self { error, retry: if may_pass { Retry::Backoff } else { Retry::Never } }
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
    /// The wait before the next try, after `retries` earlier ones.
    pub(super) fn delay(self, retries: u32) -> Option<Duration> {
        match self {
            Self::Never => None,
            Self::After(delay) => Some(delay),
            Self::Backoff => Some(Duration::from_millis(500 << retries.min(4)).mul_f64(1.0 - fastrand::f64() / 4.0)),
        }
    }
}

/// The same request would end the same way, whatever the status says.
fn is_final(error: &TransportError) -> bool {
    is_spend_limit(error.error_code()) || error.is_too_long()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

pub(super) fn asked_delay(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    let date =
        || httpdate::parse_http_date(header(headers, "retry-after")?).ok()?.duration_since(SystemTime::now()).ok();
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(date)
}
