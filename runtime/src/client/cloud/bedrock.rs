//! Claude on Amazon Bedrock.

use reqsign::Signer;
use reqsign::aws::Credential;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use toolwright_core::internal::util::BoxFuture;

use super::common::{Common, body_for, check_size, common_methods, host_label, take_model, with_segments};
use super::signing::{Credentials, region_of_profile, sign, signer};
use crate::client::api::Client;
use crate::client::endpoint::{API_VERSION, Endpoint, Post, base_url, key_header, messages_url, variable};
use crate::client::error::ClientError;
use crate::transport::{Request, TransportError};
use crate::wire::anthropic::body::{model_of, remove_from_tools, wants_stream};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::platforms::{Platform, fit_invoke_model};
use crate::wire::anthropic::profile::Profile;

const PLATFORM: Platform = Platform {
    name: "Bedrock",
    provider: "aws.bedrock",
    lacks_tools: &["advisor_", "code_execution_", "mcp_toolset", "wait_", "web_fetch_", "web_search_"],
    lacks_fields: &["fallbacks", "mcp_servers"],
    fetches_files: false,
    max_request_bytes: 32_000_000,
};

const INVOKE_MODEL: Platform = Platform { name: "Bedrock's InvokeModel", max_request_bytes: 20_000_000, ..PLATFORM };

/// Builds a [`Client`] for Claude on Amazon Bedrock. Needs the feature `bedrock`.
///
/// ```no_run
/// use toolwright::Bedrock;
///
/// let client = Bedrock::from_env().build()?; // for ids such as `anthropic.claude-sonnet-5-5`
/// let client = Bedrock::from_env().invoke_model(true).build()?; // for `us.anthropic.claude-opus-4-8`, and ARNs
/// # Ok::<(), toolwright::ClientError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Bedrock {
    common: Common,
    region: Option<String>,
    key: Option<String>,
    credentials: Option<Credentials>,
    invokes_model: bool,
    reads_env: bool,
}

common_methods!(Bedrock);

impl Bedrock {
    /// Takes what you do not set from the environment, as Anthropic's SDKs do.
    ///
    /// | Setting | From the first of |
    /// |---|---|
    /// | Region | `AWS_REGION`, `AWS_DEFAULT_REGION`, the profile |
    /// | Credentials | `AWS_BEARER_TOKEN_BEDROCK`, `ANTHROPIC_AWS_API_KEY` (not for InvokeModel), AWS's usual chain |
    /// | Base URL | `ANTHROPIC_BEDROCK_MANTLE_BASE_URL`, or for InvokeModel `ANTHROPIC_BEDROCK_BASE_URL` |
    /// | More headers | `ANTHROPIC_CUSTOM_HEADERS` |
    ///
    /// The chain is that of `reqsign`: variables, profiles, SSO, web identity, a process, ECS and EC2. Temporary
    /// credentials are replaced before they expire.
    pub fn from_env() -> Self {
        Self { common: Common::from_env(None), reads_env: true, ..Self::default() }
    }

    /// Whether to use the InvokeModel API, which serves older models too. By default it uses Mantle, Bedrock's
    /// Messages API.
    pub fn invoke_model(mut self, invoke: bool) -> Self {
        self.invokes_model = invoke;
        self
    }

    /// Sets the region, such as `us-east-1`.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.region = Some(region.into());
        self
    }

    /// Uses a Bedrock API key.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), credentials: None, ..self }
    }

    /// Signs with these AWS keys.
    pub fn credentials(
        self,
        key_id: impl Into<String>,
        secret: impl Into<String>,
        session_token: Option<String>,
    ) -> Self {
        let keys = Credentials::Keys { id: key_id.into(), secret: secret.into(), session_token };
        Self { key: None, credentials: Some(keys), ..self }
    }

    /// Signs with the credentials of this AWS profile.
    pub fn profile(self, name: impl Into<String>) -> Self {
        Self { key: None, credentials: Some(Credentials::Chain(Some(name.into()))), ..self }
    }

    /// Builds the client. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If the region or the credentials are missing.
    pub fn build(self) -> Result<Client, ClientError> {
        let builder = self.common.builder();
        let url_variable =
            if self.invokes_model { "ANTHROPIC_BEDROCK_BASE_URL" } else { "ANTHROPIC_BEDROCK_MANTLE_BASE_URL" };
        let base = match self.common.base_url.clone().or_else(|| self.variable(url_variable)) {
            Some(url) => url,
            None if self.invokes_model => format!("https://bedrock-runtime.{}.amazonaws.com", self.find_region()?),
            None => format!("https://bedrock-mantle.{}.api.aws/anthropic", self.find_region()?),
        };
        let mut headers = HeaderMap::new();
        if !self.invokes_model {
            headers.insert("anthropic-version", HeaderValue::from_static(API_VERSION));
        }
        let endpoint = BedrockEndpoint {
            base: base_url(&base, url_variable)?,
            auth: self.find_auth(&base)?,
            deployment: self.common.deployment,
            invokes_model: self.invokes_model,
        };
        builder.build_for(endpoint, headers, Vec::new())
    }

    fn variable(&self, name: &str) -> Option<String> {
        if self.reads_env { variable(name) } else { None }
    }

    fn find_region(&self) -> Result<String, ClientError> {
        let set =
            self.region.clone().or_else(|| self.variable("AWS_REGION")).or_else(|| self.variable("AWS_DEFAULT_REGION"));
        let region = set.or_else(|| match &self.credentials {
            Some(Credentials::Chain(profile)) => region_of_profile(profile.as_deref()),
            _ if self.reads_env => region_of_profile(None),
            _ => None,
        });
        host_label(region.as_deref(), "AWS region", "set AWS_REGION, or call `region`")
    }

    fn find_auth(&self, base: &str) -> Result<Auth, ClientError> {
        let mut key = self.key.clone().filter(|key| !key.trim().is_empty());
        if self.credentials.is_none() {
            let for_mantle = || if self.invokes_model { None } else { self.variable("ANTHROPIC_AWS_API_KEY") };
            key = key.or_else(|| self.variable("AWS_BEARER_TOKEN_BEDROCK")).or_else(for_mantle);
        }
        if let Some(key) = key {
            return key_header("", key.trim()).map(|_| Auth::Key(key));
        }
        let Some(credentials) = self.credentials.clone().or(self.reads_env.then_some(Credentials::Chain(None))) else {
            let message =
                "there are no credentials for Bedrock; start with `from_env`, or call `api_key` or `credentials`";
            return Err(ClientError::InvalidSetting(message.into()));
        };
        // That host has a Messages API too.
        let service = if self.invokes_model || base.contains("bedrock-runtime") { "bedrock" } else { "bedrock-mantle" };
        Ok(Auth::Signature(signer(credentials, service, &self.find_region()?)))
    }
}

enum Auth {
    Key(String),
    Signature(Signer<Credential>),
}

struct BedrockEndpoint {
    base: Url,
    auth: Auth,
    deployment: Option<String>,
    invokes_model: bool,
}

impl BedrockEndpoint {
    fn platform(&self) -> &'static Platform {
        if self.invokes_model { &INVOKE_MODEL } else { &PLATFORM }
    }

    /// InvokeModel has the model and the choice of a stream in its path, and the betas in its body.
    fn invocation(&self, mut body: Value, request: Request<'_>) -> Post {
        let profile = self.profile(model_of(request.body()).unwrap_or_default());
        if !profile.has(Feature::StrictTools) {
            remove_from_tools(&mut body, "strict");
        }
        let mut betas: Vec<&str> = request.betas().iter().map(String::as_str).collect();
        for beta in fit_invoke_model(&mut body) {
            if !betas.contains(&beta) {
                betas.push(beta);
            }
        }
        let action = if wants_stream(&body) { "invoke-with-response-stream" } else { "invoke" };
        let model = take_model(&mut body);
        if let Value::Object(fields) = &mut body {
            fields.retain(|key, _| key != "stream");
        }
        if !betas.is_empty() {
            body["anthropic_beta"] = betas.into();
        }
        Post::new(with_segments(&self.base, &["model", &model, action]), body.to_string())
    }
}

impl Endpoint for BedrockEndpoint {
    fn url(&self) -> &Url {
        &self.base
    }

    fn profile(&self, model: &str) -> Profile {
        let profile = self.platform().profile(model);
        if self.invokes_model && model.contains("fable") {
            return profile.without(Feature::StrictTools).without(Feature::OutputFormat);
        }
        profile
    }

    fn explain(&self, error: TransportError) -> TransportError {
        let is_about_model = error.message().to_lowercase().contains("model") && error.status() == Some(404);
        if is_about_model && !self.invokes_model {
            return error.with_hint("Bedrock serves some models only through `invoke_model(true)`, with an id such as `us.anthropic.claude-fable-5-2`");
        }
        error
    }

    fn prepare<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Post, TransportError>> {
        Box::pin(async move {
            let body = body_for(self.platform(), request, self.deployment.as_deref())?;
            let mut post;
            if self.invokes_model {
                post = self.invocation(body, request);
            } else {
                post = Post::new(messages_url(self.base.clone()), body.to_string());
                post.set_betas(request.betas())?;
            }
            check_size(self.platform(), &post)?;
            match &self.auth {
                Auth::Key(key) => post.set_bearer(key)?,
                Auth::Signature(signer) => sign(signer, &mut post).await?,
            }
            Ok(post)
        })
    }
}
