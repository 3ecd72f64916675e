//! OpenAI, and the servers that speak its APIs.

use std::fmt;

use reqwest::Url;
use reqwest::header::HeaderMap;
use toolwright_core::BoxError;

use super::endpoint::Translated;
use crate::client::api::{Client, ClientBuilder};
use crate::client::endpoint::{base_url, key_header, variable};
use crate::client::error::ClientError;
use crate::client::token::TokenProvider;
use crate::translate::Translator;
use crate::translate::openai::{Chat, OpenAiServer, Responses};

const OLLAMAS_PORT: u16 = 11434;

/// Builds a [`Client`] for OpenAI's Responses API, or for Chat Completions on any server. Needs the features `client` and
/// `openai`.
///
/// ```no_run
/// use toolwright::{OpenAi, Runner, Toolbox};
///
/// let hosted = Runner::new(OpenAi::from_env().build()?, Toolbox::registered()?, "gpt-5.6");
///
/// let ollama = OpenAi::new().base_url("http://localhost:11434/v1").chat_completions(true).build()?;
/// let local = Runner::new(ollama, Toolbox::registered()?, "qwen3").context_window(32_768);
/// # Ok::<(), toolwright::BoxError>(())
/// ```
///
/// The client takes and returns Claude's JSON, so the whole runner works on it, and a conversation can move between APIs.
#[derive(Clone, Default)]
#[must_use]
pub struct OpenAi {
    key: Option<String>,
    provider: Option<TokenProvider>,
    base_url: Option<String>,
    server: Option<OpenAiServer>,
    deployment: Option<String>,
    is_chat: bool,
    reads_calls_in_text: bool,
    settings: ClientBuilder,
}

impl OpenAi {
    /// Starts with no settings. Nothing is read from the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads `OPENAI_API_KEY` and `OPENAI_BASE_URL`. If neither is set, it reads Azure's: `AZURE_OPENAI_ENDPOINT`, and
    /// `AZURE_OPENAI_API_KEY` or `AZURE_OPENAI_AD_TOKEN`.
    pub fn from_env() -> Self {
        let (key, base_url) = (variable("OPENAI_API_KEY"), variable("OPENAI_BASE_URL"));
        let (None, None, Some(endpoint)) = (&key, &base_url, variable("AZURE_OPENAI_ENDPOINT")) else {
            return Self { key, base_url, ..Self::default() };
        };
        let azure = Self::new().base_url(endpoint).server(OpenAiServer::Azure);
        match (variable("AZURE_OPENAI_API_KEY"), variable("AZURE_OPENAI_AD_TOKEN")) {
            (Some(key), _) => azure.api_key(key),
            (None, Some(token)) => azure.token_provider(move || std::future::ready(Ok(token.clone()))),
            (None, None) => azure,
        }
    }

    /// Sets the key. Only the hosted services need one.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), provider: None, ..self }
    }

    /// Uses tokens in place of a key, such as Microsoft Entra's. `provider` is asked before each request, so it should cache.
    pub fn token_provider<F>(self, provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        Self { key: None, provider: Some(TokenProvider::new(provider)), ..self }
    }

    /// Sets the URL that `/responses` or `/chat/completions` is added to: `https://api.openai.com/v1` by default. A query
    /// stays. For Azure, the resource's endpoint is enough.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Whether to use Chat Completions, which most other servers speak, in place of Responses. Off by default.
    pub fn chat_completions(self, is_chat: bool) -> Self {
        Self { is_chat, ..self }
    }

    /// Says which server this is, so that requests suit it. By default the URL tells, or else the model's name. A server
    /// that neither tells gets only what nearly all take.
    pub fn server(self, server: OpenAiServer) -> Self {
        Self { server: Some(server), ..self }
    }

    /// Sends this in place of each request's model, as Azure needs. Give the runner the model's real id, so that it knows
    /// the window and what the model can do.
    pub fn deployment(self, name: impl Into<String>) -> Self {
        Self { deployment: Some(name.into()), ..self }
    }

    /// Whether, on Chat Completions, to run the calls that a small model writes as text. Off by default.
    ///
    /// It takes JSON with a tool's `name` and its `arguments`, if that is the whole reply, or ends it after a tag such as
    /// `<tool_call>`. Text then no longer streams in pieces. A model that merely repeats such JSON, as from a web page, makes
    /// that call.
    pub fn calls_in_text(self, read: bool) -> Self {
        Self { reads_calls_in_text: read, ..self }
    }

    /// Takes the retries, timeouts, limits and headers of this builder. Its key and base URL are not used.
    pub fn settings(self, settings: ClientBuilder) -> Self {
        Self { settings, ..self }
    }

    /// Builds the client. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If a hosted service has no key, or the key, the base URL or a header cannot be used.
    pub fn build(self) -> Result<Client, ClientError> {
        let base = base_url(self.base_url.as_deref().unwrap_or("https://api.openai.com/v1"), "OPENAI_BASE_URL")?;
        let host = base.host_str().unwrap_or_default().to_owned();
        let hosted = OpenAiServer::of_host(&host);
        let server = self.server.or(hosted).or((base.port() == Some(OLLAMAS_PORT)).then_some(OpenAiServer::Ollama));

        let key = self.key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        if key.is_none() && self.provider.is_none() && hosted.is_some() {
            let message = format!("there is no key for {host}; call `api_key`, or set OPENAI_API_KEY for `from_env`");
            return Err(ClientError::InvalidSetting(message));
        }
        let mut headers = HeaderMap::new();
        if let Some(key) = key {
            // Azure's paths keep their start behind a proxy.
            if server == Some(OpenAiServer::Azure) || server.is_none() && base.path().starts_with("/openai") {
                headers.insert("api-key", key_header("", key)?);
            }
            if server != Some(OpenAiServer::Azure) {
                headers.insert("authorization", key_header("Bearer ", key)?);
            }
        }
        let translator = if self.is_chat {
            Translator::new(Chat { server, reads_calls_in_text: self.reads_calls_in_text }, &host)
        } else {
            Translator::new(Responses(server), &host)
        };
        let url = endpoint_url(base, server, self.is_chat);
        let endpoint = Translated {
            url,
            address: |url, _| url.clone(),
            translator,
            deployment: self.deployment,
            provider: self.provider,
        };
        self.settings.build_for(endpoint, headers, key.map(str::to_owned).into_iter().collect())
    }
}

/// The base may already end in the API's own path.
fn endpoint_url(mut base: Url, server: Option<OpenAiServer>, is_chat: bool) -> Url {
    let path = base.path().trim_end_matches('/');
    let prefix =
        match (path.strip_suffix("/chat/completions").or(path.strip_suffix("/responses")).unwrap_or(path), server) {
            ("" | "/openai", Some(OpenAiServer::Azure)) => "/openai/v1",
            ("", Some(OpenAiServer::Ollama | OpenAiServer::OpenAi)) => "/v1",
            (prefix, _) => prefix,
        };
    base.set_path(&format!("{prefix}/{}", if is_chat { "chat/completions" } else { "responses" }));
    base
}

/// Without the key or the URL.
impl fmt::Debug for OpenAi {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("OpenAi").field("server", &self.server).finish_non_exhaustive()
    }
}
