//! Claude on Microsoft Foundry.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use toolwright_core::BoxError;
use toolwright_core::internal::util::BoxFuture;

use super::common::{Common, body_for, check_size, common_methods, host_label};
use crate::client::api::Client;
use crate::client::endpoint::{API_VERSION, Endpoint, Post, base_url, key_header, messages_url, variable};
use crate::client::error::ClientError;
use crate::client::token::TokenProvider;
use crate::transport::{Request, TransportError};
use crate::wire::anthropic::platforms::Platform;
use crate::wire::anthropic::profile::Profile;

/// What else it lacks depends on where a deployment is hosted, so the server must say.
const PLATFORM: Platform = Platform {
    name: "Foundry",
    provider: "azure.ai.inference",
    lacks_tools: &["advisor_"],
    lacks_fields: &["fallbacks"],
    fetches_files: true,
    max_request_bytes: 32_000_000,
};

/// Builds a [`Client`] for Claude on Microsoft Foundry. Needs the feature `foundry`.
///
/// ```no_run
/// let client = toolwright::Foundry::from_env().deployment("support-bot").build()?;
/// # Ok::<(), toolwright::ClientError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Foundry {
    common: Common,
    resource: Option<String>,
    /// The base URL and the resource, for when the program sets neither.
    address_from_env: (Option<String>, Option<String>),
    key: Option<String>,
    provider: Option<TokenProvider>,
}

common_methods!(Foundry);

impl Foundry {
    /// Reads `ANTHROPIC_FOUNDRY_API_KEY` and `ANTHROPIC_CUSTOM_HEADERS`. Unless you set a resource or a base URL, it also
    /// reads `ANTHROPIC_FOUNDRY_RESOURCE` or `ANTHROPIC_FOUNDRY_BASE_URL`.
    pub fn from_env() -> Self {
        Self {
            common: Common::from_env(None),
            resource: None,
            address_from_env: (variable("ANTHROPIC_FOUNDRY_BASE_URL"), variable("ANTHROPIC_FOUNDRY_RESOURCE")),
            key: variable("ANTHROPIC_FOUNDRY_API_KEY"),
            provider: None,
        }
    }

    /// Sets the resource's name, which starts its host's.
    pub fn resource(mut self, name: impl Into<String>) -> Self {
        self.resource = Some(name.into());
        self
    }

    /// Sets the resource's key.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), provider: None, ..self }
    }

    /// Uses Microsoft Entra tokens in place of a key. `provider` is asked before each request, so it should cache, as
    /// those of `azure_identity` do. The scope is `https://ai.azure.com/.default`.
    pub fn token_provider<F>(self, provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        Self { key: None, provider: Some(TokenProvider::new(provider)), ..self }
    }

    /// Builds the client. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If there is neither a key nor a token provider, or not exactly one of a resource and a base URL.
    pub fn build(self) -> Result<Client, ClientError> {
        let builder = self.common.builder();
        let invalid = |message: &str| Err(ClientError::InvalidSetting(message.into()));
        let address = match (self.common.base_url, self.resource) {
            (None, None) => self.address_from_env,
            address => address,
        };
        let base = match address {
            (Some(_), Some(_)) => return invalid("Foundry has both a resource and a base URL; set only one"),
            (Some(url), None) => url,
            (None, resource) => {
                let resource = host_label(
                    resource.as_deref(),
                    "Foundry resource",
                    "set ANTHROPIC_FOUNDRY_RESOURCE, or call `resource`",
                )?;
                format!("https://{resource}.services.ai.azure.com/anthropic")
            }
        };
        let url = messages_url(base_url(&base, "ANTHROPIC_FOUNDRY_BASE_URL")?);
        let mut headers = HeaderMap::new();
        headers.insert("anthropic-version", HeaderValue::from_static(API_VERSION));
        let key = self.key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        if let Some(key) = key {
            headers.insert("x-api-key", key_header("", key)?);
            headers.insert("api-key", key_header("", key)?);
        } else if self.provider.is_none() {
            return invalid(
                "there is no key for Foundry; set ANTHROPIC_FOUNDRY_API_KEY, or call `api_key` or `token_provider`",
            );
        }
        let endpoint = FoundryEndpoint { url, deployment: self.common.deployment, provider: self.provider };
        builder.build_for(endpoint, headers, key.map(str::to_owned).into_iter().collect())
    }
}

struct FoundryEndpoint {
    url: Url,
    deployment: Option<String>,
    provider: Option<TokenProvider>,
}

impl Endpoint for FoundryEndpoint {
    fn url(&self) -> &Url {
        &self.url
    }

    fn profile(&self, model: &str) -> Profile {
        PLATFORM.profile(model)
    }

    fn prepare<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Post, TransportError>> {
        Box::pin(async move {
            let body = body_for(&PLATFORM, request, self.deployment.as_deref())?;
            let mut post = Post::new(self.url.clone(), body.to_string());
            check_size(&PLATFORM, &post)?;
            post.set_betas(request.betas())?;
            if let Some(provider) = &self.provider {
                post.set_bearer(&provider.token().await?)?;
            }
            Ok(post)
        })
    }
}
