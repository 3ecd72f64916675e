//! The client's limits on time and size.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(super) struct HttpLimits {
    pub(super) max_retries: u32,
    pub(super) max_retry_delay: Duration,
    pub(super) timeout: Duration,
    pub(super) connect_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) max_reply_bytes: usize,
}

impl Default for HttpLimits {
    fn default() -> Self {
        Self {
            max_retries: 2,
            max_retry_delay: Duration::from_secs(60),
            timeout: Duration::from_secs(600),
            connect_timeout: Duration::from_secs(5),
            idle_timeout: Duration::from_secs(300),
            max_reply_bytes: 64 << 20,
        }
    }
}
