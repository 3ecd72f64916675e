//! What no error may quote.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

/// A shorter one is an ordinary word, such as `Bearer`.
const MIN_BYTES: usize = 7;
/// Older tokens have long expired.
const MAX_TOKENS: usize = 64;

#[derive(Clone)]
pub(super) struct Secrets {
    of_settings: Arc<[String]>,
    tokens: Arc<Mutex<VecDeque<String>>>,
}

impl Secrets {
    pub(super) fn new(of_settings: Vec<String>) -> Self {
        Self { of_settings: of_settings.into(), tokens: Arc::default() }
    }

    pub(super) fn add(&self, token: &str) {
        let mut tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        tokens.retain(|known| known != token);
        tokens.push_front(token.to_owned());
        tokens.truncate(MAX_TOKENS);
    }

    pub(super) fn redact(&self, text: &str) -> String {
        let tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        let mut secrets: Vec<&String> = self.of_settings.iter().chain(tokens.iter()).collect();
        // One may hold another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let mut text = text.to_owned();
        for secret in secrets.into_iter().filter(|secret| secret.len() >= MIN_BYTES) {
            text = text.replace(secret, "[redacted]").replace(&secret.replace('/', "\\/"), "[redacted]");
        }
        text
    }
}
