//! [`OAuth`]: the settings for signing in.

use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::transport::auth::AuthorizationRequest;
use toolwright_core::BoxError;

pub(super) type Hook<T> = Arc<dyn Fn(String) -> BoxFuture<'static, Result<T, BoxError>> + Send + Sync>;

/// How a person signs in to a server, for [`RemoteConfig::oauth`](crate::RemoteConfig::oauth). Needs the feature `oauth`.
///
/// ```no_run
/// use toolwright_mcp::{OAuth, Remote, RemoteConfig};
///
/// # async fn connect() -> Result<(), toolwright::BoxError> {
/// let oauth = OAuth::new("http://127.0.0.1:8976/callback", |url| async move {
///     println!("Open {url}, and paste the address at which the browser ends:");
///     Ok(tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await?.ok_or("no input")??)
/// });
/// let saved = std::fs::read_to_string("tokens.json").ok();
/// let oauth = oauth.keep_tokens(saved, |tokens| async move { Ok(std::fs::write("tokens.json", tokens)?) });
/// let remote = Remote::connect(RemoteConfig::http("https://example.com/mcp").oauth(oauth)).await?;
/// # Ok(()) }
/// ```
///
/// Discovery, registration, PKCE and refresh are done by rmcp.
#[must_use]
pub struct OAuth {
    pub(super) request: AuthorizationRequest,
    pub(super) open_browser: Hook<String>,
    pub(super) saved: Option<String>,
    pub(super) save: Option<Hook<()>>,
}

impl OAuth {
    /// `open_browser` gets the URL of the sign-in page. It returns the whole URL that the browser is then sent to, which
    /// starts with `redirect_uri`. It is called when the server wants a sign-in or more rights, and has ten minutes.
    pub fn new<F>(redirect_uri: impl Into<String>, open_browser: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        let request =
            AuthorizationRequest::new(redirect_uri).with_client_name("toolwright").with_initial_scope_selection();
        Self { request, open_browser: Arc::new(move |url| open_browser(url).boxed()), saved: None, save: None }
    }

    /// Keeps the sign-in from one start of the program to the next. `save` gets a text after each sign-in and refresh,
    /// and `saved` is the last such text. It is as secret as a password, and belongs to one server and one person.
    pub fn keep_tokens<F>(self, saved: Option<String>, save: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        Self { saved, save: Some(Arc::new(move |tokens| save(tokens).boxed())), ..self }
    }

    /// Sets the name under which the program registers itself. The person sees it on the sign-in page.
    pub fn client_name(self, name: impl Into<String>) -> Self {
        Self { request: self.request.with_client_name(name), ..self }
    }

    /// Uses a client that you have registered by hand.
    pub fn client_id(self, id: impl Into<String>) -> Self {
        Self { request: self.request.with_preregistered_client(id), ..self }
    }

    /// Sets the secret of that client, if it has one.
    pub fn client_secret(self, secret: impl Into<String>) -> Self {
        Self { request: self.request.with_client_secret(secret), ..self }
    }

    /// Names the program by the URL of its client metadata document, for servers that take one.
    pub fn client_metadata_url(self, url: impl Into<String>) -> Self {
        Self { request: self.request.with_client_metadata_url(url), ..self }
    }

    /// Sets the scopes to ask for at first. By default they are those that the server names.
    pub fn scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { request: self.request.with_scopes(scopes), ..self }
    }
}

/// Without the secret and the tokens.
impl fmt::Debug for OAuth {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("OAuth").field("redirect_uri", &self.request.redirect_uri).finish_non_exhaustive()
    }
}
