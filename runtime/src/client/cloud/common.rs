//! What the three clouds share.

#[cfg(any(feature = "bedrock", feature = "vertex"))]
use reqwest::Url;
use serde_json::Value;

use crate::client::api::ClientBuilder;
use crate::client::endpoint::{Post, variable};
use crate::client::error::ClientError;
use crate::transport::{Request, TransportError, TransportErrorKind};
use crate::wire::anthropic::platforms::{Platform, mark_long_turn};

#[derive(Clone, Default)]
pub(super) struct Common {
    pub(super) base_url: Option<String>,
    pub(super) deployment: Option<String>,
    pub(super) settings: ClientBuilder,
    headers: Vec<(String, String)>,
}

impl Common {
    /// With the headers of `ANTHROPIC_CUSTOM_HEADERS`, which has a `Name: value` on each line.
    pub(super) fn from_env(base_url: Option<String>) -> Self {
        let lines = variable("ANTHROPIC_CUSTOM_HEADERS").unwrap_or_default();
        let pairs = lines.lines().filter_map(|line| line.split_once(':'));
        let headers = pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect();
        Self { base_url, headers, ..Self::default() }
    }

    /// Headers that the program has set replace those of the environment.
    pub(super) fn builder(&self) -> ClientBuilder {
        self.settings.clone().with_default_headers(&self.headers)
    }
}

/// The methods of a builder that has a [`Common`], and a `Debug` that shows nothing.
macro_rules! common_methods {
    ($name:ident) => {
        impl $name {
            /// Starts with no settings. Nothing is read from the environment.
            pub fn new() -> Self {
                Self::default()
            }

            /// Sets the URL to use in place of the cloud's own, such as a proxy's.
            pub fn base_url(mut self, url: impl Into<String>) -> Self {
                self.common.base_url = Some(url.into());
                self
            }

            /// Sends this in place of each request's model, as for a deployment's name or a profile's ARN. Give the
            /// runner the model's real id, so that it knows the window and what the model can do.
            pub fn deployment(mut self, name: impl Into<String>) -> Self {
                self.common.deployment = Some(name.into());
                self
            }

            /// Takes the retries, timeouts, limits and headers of this builder. Its key and base URL are not used.
            pub fn settings(mut self, settings: crate::ClientBuilder) -> Self {
                self.common.settings = settings;
                self
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(super) use common_methods;

/// A copy of the body with the deployment as its model, unless the platform would refuse it.
pub(super) fn body_for(
    platform: &Platform,
    request: Request<'_>,
    deployment: Option<&str>,
) -> Result<Value, TransportError> {
    if let Some(refusal) = platform.refusal(request.body()) {
        return Err(TransportError::api(400, &refusal.to_string()));
    }
    if !request.body()["model"].is_string() {
        return Err(TransportError::new(TransportErrorKind::Other, "the request has no `model`; give it one"));
    }
    let mut body = request.body().clone();
    mark_long_turn(&mut body);
    if let Some(deployment) = deployment {
        body["model"] = deployment.into();
    }
    Ok(body)
}

/// A cloud may call a request of too many bytes too long, which would pass for too many tokens.
pub(super) fn check_size(platform: &Platform, post: &Post) -> Result<(), TransportError> {
    if post.payload.len() as u64 <= platform.max_request_bytes {
        return Ok(());
    }
    let megabytes = platform.max_request_bytes / 1_000_000;
    Err(TransportError::api(
        413,
        &format!("the request is larger than the {megabytes} MB that {} takes", platform.name),
    ))
}

/// For an API that has the model in its path: takes it out of the body, and puts the version in.
#[cfg(any(feature = "bedrock", feature = "vertex"))]
pub(super) fn take_model(body: &mut Value) -> String {
    let model = body["model"].as_str().unwrap_or_default().to_owned();
    if let Value::Object(fields) = body {
        fields.retain(|key, _| key != "model");
        fields.entry("anthropic_version").or_insert(crate::client::endpoint::API_VERSION.into());
    }
    model
}

/// Adds to a URL's path. Each of `segments` stays one, whatever it holds.
#[cfg(any(feature = "bedrock", feature = "vertex"))]
pub(super) fn with_segments(base: &Url, segments: &[&str]) -> Url {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'@');

    let mut path = base.path().trim_end_matches('/').to_owned();
    for segment in segments {
        path = format!("{path}/{}", utf8_percent_encode(segment, ESCAPED));
    }
    let mut url = base.clone();
    url.set_path(&path);
    url
}

/// A region or a resource. It becomes part of a host's name, so anything else could send the key elsewhere.
pub(super) fn host_label(value: Option<&str>, what: &str, repair: &str) -> Result<String, ClientError> {
    match value.map(str::trim) {
        None | Some("") => Err(ClientError::InvalidSetting(format!("there is no {what}; {repair}"))),
        Some(label) if label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => Ok(label.to_owned()),
        Some(_) => {
            Err(ClientError::InvalidSetting(format!("the {what} may hold only letters, digits and `-`; {repair}")))
        }
    }
}
