//! Google's Gemini API.

use std::fmt;

use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::endpoint::Translated;
use crate::client::api::{Client, ClientBuilder};
use crate::client::endpoint::{base_url, key_header, variable};
use crate::client::error::ClientError;
use crate::translate::Translator;
use crate::translate::gemini::GenerateContent;
use crate::wire::anthropic::body::{model_of, wants_stream};

const HOST: &str = "generativelanguage.googleapis.com";

/// Builds a [`Client`] for Gemini's `generateContent`. Needs the features `client` and `gemini`.
///
/// ```no_run
/// use toolwright::{Gemini, Runner, Toolbox};
///
/// let runner = Runner::new(Gemini::from_env().build()?, Toolbox::registered()?, "gemini-3.5-flash");
/// # Ok::<(), toolwright::BoxError>(())
/// ```
///
/// The client takes and returns Claude's JSON, so the whole runner works on it, and a conversation can move between APIs.
#[derive(Clone, Default)]
#[must_use]
pub struct Gemini {
    key: Option<String>,
    base_url: Option<String>,
    settings: ClientBuilder,
}

impl Gemini {
    /// Starts with no settings. Nothing is read from the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads `GOOGLE_API_KEY` or else `GEMINI_API_KEY`, and `GOOGLE_GEMINI_BASE_URL`.
    pub fn from_env() -> Self {
        let key = variable("GOOGLE_API_KEY").or_else(|| variable("GEMINI_API_KEY"));
        Self { key, base_url: variable("GOOGLE_GEMINI_BASE_URL"), ..Self::default() }
    }

    /// Sets the key. Only Google's own host needs one.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Sets the URL that `/v1beta/models/..` is added to, such as a proxy's. It may already end in `/v1beta`.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Takes the retries, timeouts, limits and headers of this builder. Its key and base URL are not used.
    pub fn settings(self, settings: ClientBuilder) -> Self {
        Self { settings, ..self }
    }

    /// Builds the client. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If there is no key for Google, or the key, the base URL or a header cannot be used.
    pub fn build(self) -> Result<Client, ClientError> {
        let mut url = base_url(&self.base_url.unwrap_or_else(|| format!("https://{HOST}")), "GOOGLE_GEMINI_BASE_URL")?;
        url.set_path(&format!("{}/v1beta/models", url.path().trim_end_matches('/').trim_end_matches("/v1beta")));
        let (host, mut headers) = (url.host_str().unwrap_or_default(), HeaderMap::new());
        let key = self.key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        if let Some(key) = key {
            headers.insert("x-goog-api-key", key_header("", key)?);
        } else if host == HOST {
            let message = "there is no key for Gemini; call `api_key`, or set GEMINI_API_KEY for `from_env`";
            return Err(ClientError::InvalidSetting(message.into()));
        }
        let translator = Translator::new(GenerateContent, host);
        let endpoint = Translated { url, address, translator, deployment: None, provider: None };
        self.settings.build_for(endpoint, headers, key.map(str::to_owned).into_iter().collect())
    }
}

/// The model stays one step of the path, whatever it holds.
fn address(models: &Url, body: &Value) -> Url {
    let (mut url, model) = (models.clone(), model_of(body).unwrap_or_default().trim_start_matches("models/"));
    let method = if wants_stream(body) { "streamGenerateContent" } else { "generateContent" };
    if let Ok(mut steps) = url.path_segments_mut() {
        steps.push(&format!("{model}:{method}"));
    }
    if wants_stream(body) {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    url
}

/// Without the key or the URL.
impl fmt::Debug for Gemini {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Gemini").finish_non_exhaustive()
    }
}
