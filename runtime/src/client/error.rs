//! Why a client could not be built.

use std::fmt;

/// Why a [`Client`](crate::Client) could not be built. Needs the feature `client`.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientError {
    /// No key was given.
    MissingKey,
    /// The key has a character that a header cannot hold.
    InvalidKey,
    /// The base URL is not an http or https URL.
    InvalidBaseUrl,
    /// The header of this name has a character that a header cannot hold.
    InvalidHeader(String),
    /// TLS could not be set up, for this reason.
    Tls(String),
    /// A cloud's setting is missing or wrong. This says which, and how to give it.
    InvalidSetting(String),
}

impl fmt::Display for ClientError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingKey => formatter.write_str(
                "there is no API key; set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, or call `api_key` on the \
                 client's builder. For a local server, call `base_url` instead",
            ),
            Self::InvalidKey => {
                formatter.write_str("the API key holds a line break or a character outside ASCII; copy it again")
            }
            Self::InvalidBaseUrl => formatter.write_str(
                "the base URL (ANTHROPIC_BASE_URL) is not a URL that starts with http:// or https://; correct it",
            ),
            Self::InvalidHeader(name) => {
                write!(formatter, "the header {name:?} holds a character that HTTP does not allow; remove it")
            }
            Self::InvalidSetting(message) => formatter.write_str(message),
            Self::Tls(reason) => {
                write!(formatter, "TLS could not be set up; check that the system has root certificates ({reason})")
            }
        }
    }
}

/// The same as `Display`, since a `main` that returns the error prints this.
impl fmt::Debug for ClientError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for ClientError {}
