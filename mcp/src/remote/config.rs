//! How to reach a server.

use std::fmt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use toolwright_core::BoxError;
use toolwright_core::serde_json::Value;

use super::endpoint::Endpoint;
use super::error::RemoteError;
use super::http::AuthSettings;
use super::input::{InputHook, Question};
use super::json::read_servers;

/// How to reach a server, for [`Remote::connect`](super::Remote::connect).
///
/// ```no_run
/// # use toolwright_mcp::{Remote, RemoteConfig};
/// # async fn connect(token: &str) -> Result<(), toolwright::BoxError> {
/// let config = RemoteConfig::http("https://example.com/mcp").header("Authorization", format!("Bearer {token}"));
/// let remote = Remote::connect(config).await?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct RemoteConfig {
    pub(super) name: String,
    pub(super) endpoint: Endpoint,
    pub(super) auth: Option<AuthSettings>,
    pub(super) on_input: Option<InputHook>,
    pub(super) start_timeout: Duration,
    pub(super) call_timeout: Duration,
}

impl RemoteConfig {
    /// A child process that speaks MCP on its standard input and output. The rest of `command` holds for each start:
    /// its environment, its folder and its standard error.
    pub fn command(command: Command) -> Self {
        Self::unnamed(Endpoint::Command(command))
    }

    /// A server on streamable HTTP.
    pub fn http(url: impl Into<String>) -> Self {
        Self::unnamed(Endpoint::http(url.into()))
    }

    /// The servers in the text of a `claude_desktop_config.json`, an `.mcp.json` or VS Code's `mcp.json`, which may have
    /// comments and trailing commas. **Connecting runs the commands in it**, so read only a file that you trust.
    ///
    /// It takes `command`, `args`, `env` and `cwd`, or `url` and `headers`, and skips an entry that is `disabled`.
    /// `${NAME}`, `${env:NAME}` and `${NAME:-default}` come from the environment, and `${workspaceFolder}` is the current
    /// folder. A child inherits the environment, except the keys of model providers and of AWS, Azure and Google Cloud.
    /// To give it one, name that in its `env`.
    ///
    /// # Errors
    ///
    /// If it is not JSON, or has no `mcpServers` or `servers`. A mistake in one entry fails only that server's `connect`.
    pub fn from_json(json: &str) -> Result<Vec<Self>, RemoteError> {
        let servers = read_servers(json).map_err(RemoteError::new)?;
        Ok(servers.into_iter().map(|(name, endpoint)| Self { name, ..Self::unnamed(endpoint) }).collect())
    }

    /// Adds a header to each HTTP request.
    pub fn header(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.endpoint.add_header(name.as_ref(), value.as_ref());
        self
    }

    /// Sets the function that returns the bearer token. It is called before each HTTP request, and again if the server
    /// answers 401, so it should keep a token until that expires.
    pub fn token<F>(self, token: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        Self { auth: Some(AuthSettings::Token(Arc::new(move || token().boxed()))), ..self }
    }

    /// Signs in with OAuth when an HTTP server asks for it. Needs the feature `oauth`.
    #[cfg(feature = "oauth")]
    pub fn oauth(self, oauth: super::OAuth) -> Self {
        Self { auth: Some(AuthSettings::OAuth(Box::new(oauth))), ..self }
    }

    /// Sets the function that answers a server's questions for the user. It returns the filled form, or `None` to decline.
    /// For a URL, `Some(json!({}))` says that the user agrees to open it. Without it, every question is declined.
    ///
    /// A field that is left out gets its default. The wait counts toward the call's timeout.
    pub fn on_input<F>(self, hook: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Value>> + Send + 'static,
    {
        Self { on_input: Some(Arc::new(move |question| hook(question).boxed())), ..self }
    }

    /// Sets how long the server may take to start, and to list its tools: 60 seconds by default.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.start_timeout = timeout;
        self
    }

    /// Sets how long a call may take: 5 minutes by default. A shorter timeout of the tool or the toolbox holds too.
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.call_timeout = timeout;
        self
    }

    /// Its key in `mcpServers`, or else the program or the host.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn unnamed(endpoint: Endpoint) -> Self {
        let (start_timeout, call_timeout) = (Duration::from_secs(60), Duration::from_secs(300));
        Self { name: endpoint.name(), endpoint, auth: None, on_input: None, start_timeout, call_timeout }
    }
}

/// Only the name: arguments, headers and URLs hold secrets.
impl fmt::Debug for RemoteConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RemoteConfig").field("name", &self.name).finish_non_exhaustive()
    }
}
