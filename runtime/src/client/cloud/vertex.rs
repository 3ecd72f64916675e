//! Claude on Google's Vertex AI.

use std::sync::Arc;

use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::sync::OnceCell;
use toolwright_core::BoxError;
use toolwright_core::internal::util::{BoxFuture, type_of};

use super::common::{Common, body_for, check_size, common_methods, host_label, take_model, with_segments};
use crate::client::api::Client;
use crate::client::endpoint::{Endpoint, Post, base_url, variable};
use crate::client::error::ClientError;
use crate::client::token::TokenProvider;
use crate::transport::{Request, TransportError, TransportErrorKind};
use crate::wire::anthropic::body::wants_stream;
use crate::wire::anthropic::platforms::Platform;
use crate::wire::anthropic::profile::Profile;

const PLATFORM: Platform = Platform {
    name: "Vertex AI",
    provider: "gcp.vertex_ai",
    lacks_tools: &["advisor_", "code_execution_", "mcp_toolset", "web_fetch_"],
    lacks_fields: &["fallbacks", "mcp_servers"],
    fetches_files: false,
    max_request_bytes: 30_000_000,
};
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const NO_PROJECT: &str = "there is no Google Cloud project; set ANTHROPIC_VERTEX_PROJECT_ID, or call `project`";

/// Builds a [`Client`] for Claude on Google's Vertex AI. Needs the feature `vertex`.
///
/// ```no_run
/// let client = toolwright::Vertex::from_env().region("global").build()?;
/// # Ok::<(), toolwright::ClientError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Vertex {
    common: Common,
    region: Option<String>,
    project: Option<String>,
    provider: Option<TokenProvider>,
    uses_default_credentials: bool,
}

common_methods!(Vertex);

impl Vertex {
    /// Reads `CLOUD_ML_REGION`, `ANTHROPIC_VERTEX_PROJECT_ID`, `ANTHROPIC_VERTEX_BASE_URL` and `ANTHROPIC_CUSTOM_HEADERS`.
    ///
    /// Unless you give a token, it uses Google's Application Default Credentials, through `gcp_auth`. They are looked
    /// for at the first request, and each token is replaced before it expires. It reads a service account's key, a
    /// user's login and the metadata server. For identity federation or impersonation, use
    /// [`token_provider`](Self::token_provider).
    pub fn from_env() -> Self {
        Self {
            common: Common::from_env(variable("ANTHROPIC_VERTEX_BASE_URL")),
            region: variable("CLOUD_ML_REGION"),
            project: variable("ANTHROPIC_VERTEX_PROJECT_ID"),
            provider: None,
            uses_default_credentials: true,
        }
    }

    /// Sets the region: `global`, `us`, `eu`, or one such as `us-east5`.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.region = Some(region.into());
        self
    }

    /// Sets the project's id. By default it is that of the default credentials.
    pub fn project(mut self, id: impl Into<String>) -> Self {
        self.project = Some(id.into());
        self
    }

    /// Uses this access token, which is never refreshed.
    pub fn access_token(self, token: impl Into<String>) -> Self {
        let token = token.into();
        self.token_provider(move || std::future::ready(Ok(token.clone())))
    }

    /// Asks `provider` for an access token before each request, so it should cache.
    pub fn token_provider<F>(self, provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        Self { provider: Some(TokenProvider::new(provider)), uses_default_credentials: false, ..self }
    }

    /// Builds the client. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If the region, the project or the credentials are missing.
    pub fn build(self) -> Result<Client, ClientError> {
        let builder = self.common.builder();
        let region = host_label(self.region.as_deref(), "Vertex AI region", "set CLOUD_ML_REGION, or call `region`")?;
        if self.provider.is_none() && !self.uses_default_credentials {
            let message = "there are no credentials for Vertex AI; start with `from_env`, or call `access_token`";
            return Err(ClientError::InvalidSetting(message.into()));
        }
        if self.project.is_none() && !self.uses_default_credentials {
            return Err(ClientError::InvalidSetting(NO_PROJECT.into()));
        }
        let base = self.common.base_url.unwrap_or_else(|| match region.as_str() {
            "global" => "https://aiplatform.googleapis.com/v1".to_owned(),
            "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
            _ => format!("https://{region}-aiplatform.googleapis.com/v1"),
        });
        let endpoint = VertexEndpoint {
            base: base_url(&base, "ANTHROPIC_VERTEX_BASE_URL")?,
            region,
            project: self.project,
            deployment: self.common.deployment,
            provider: self.provider,
            default_credentials: OnceCell::new(),
        };
        builder.build_for(endpoint, HeaderMap::new(), Vec::new())
    }
}

struct VertexEndpoint {
    base: Url,
    region: String,
    project: Option<String>,
    deployment: Option<String>,
    provider: Option<TokenProvider>,
    default_credentials: OnceCell<Arc<dyn gcp_auth::TokenProvider>>,
}

/// Google's errors are not passed on, since one could quote the credentials.
impl VertexEndpoint {
    async fn credentials(&self) -> Result<&dyn gcp_auth::TokenProvider, TransportError> {
        let message = "no Application Default Credentials could be read; point GOOGLE_APPLICATION_CREDENTIALS at a \
                       service account's key, run `gcloud auth application-default login`, or call `token_provider`";
        if !self.default_credentials.initialized() {
            check_credentials_file()?;
        }
        let found = self.default_credentials.get_or_try_init(gcp_auth::provider).await;
        found.map(|credentials| &**credentials).map_err(|_| TransportError::new(TransportErrorKind::Other, message))
    }

    async fn token(&self) -> Result<String, TransportError> {
        if let Some(provider) = &self.provider {
            return provider.token().await;
        }
        let message = "Google gave no access token; check the network, and that the credentials are still valid";
        let token = self.credentials().await?.token(&[SCOPE]).await;
        token
            .map(|token| token.as_str().to_owned())
            .map_err(|_| TransportError::new(TransportErrorKind::Connection, message))
    }

    async fn project(&self) -> Result<String, TransportError> {
        if let Some(project) = &self.project {
            return Ok(project.trim().to_owned());
        }
        let project = self.credentials().await?.project_id().await;
        project.map(|id| id.to_string()).map_err(|_| TransportError::new(TransportErrorKind::Other, NO_PROJECT))
    }
}

/// `gcp_auth` passes over these kinds of file, and would then act under another identity.
fn check_credentials_file() -> Result<(), TransportError> {
    let config = variable("APPDATA").or_else(|| variable("HOME").map(|home| format!("{home}/.config")));
    let usual = config.map(|folder| format!("{folder}/gcloud/application_default_credentials.json"));
    let Some(path) = variable("GOOGLE_APPLICATION_CREDENTIALS").or(usual) else { return Ok(()) };
    let file: Value = serde_json::from_slice(&std::fs::read(&path).unwrap_or_default()).unwrap_or_default();
    match type_of(&file) {
        kind @ ("external_account" | "external_account_authorized_user" | "impersonated_service_account") => {
            let message = format!(
                "the credentials in {path} are of the type `{kind}`, which toolwright cannot use; get tokens with \
                 Google's own library, and give them through `token_provider`"
            );
            Err(TransportError::new(TransportErrorKind::Other, message))
        }
        _ => Ok(()),
    }
}

impl Endpoint for VertexEndpoint {
    fn url(&self) -> &Url {
        &self.base
    }

    fn profile(&self, model: &str) -> Profile {
        PLATFORM.profile(model)
    }

    fn prepare<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Post, TransportError>> {
        Box::pin(async move {
            let mut body = body_for(&PLATFORM, request, self.deployment.as_deref())?;
            let method = if wants_stream(&body) { "streamRawPredict" } else { "rawPredict" };
            let action = format!("{}:{method}", take_model(&mut body));
            let project = self.project().await?;
            let path = ["projects", &project, "locations", &self.region, "publishers", "anthropic", "models", &action];
            let mut post = Post::new(with_segments(&self.base, &path), body.to_string());
            check_size(&PLATFORM, &post)?;
            post.set_betas(request.betas())?;
            post.set_bearer(&self.token().await?)?;
            Ok(post)
        })
    }
}
