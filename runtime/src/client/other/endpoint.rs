//! An endpoint that translates each request.

use reqwest::Url;
use serde_json::Value;
use toolwright_core::internal::util::BoxFuture;

use crate::client::endpoint::{Endpoint, Post};
use crate::client::token::TokenProvider;
use crate::translate::Translator;
use crate::transport::{Request, TransportError};
use crate::wire::anthropic::profile::Profile;

/// A key is among the client's default headers.
pub(super) struct Translated {
    pub(super) url: Url,
    /// The URL for one request, from `url` and Claude's body.
    pub(super) address: fn(&Url, &Value) -> Url,
    pub(super) translator: Translator,
    pub(super) deployment: Option<String>,
    pub(super) provider: Option<TokenProvider>,
}

impl Endpoint for Translated {
    fn url(&self) -> &Url {
        &self.url
    }

    fn profile(&self, model: &str) -> Profile {
        self.translator.profile(model)
    }

    fn read_error(&self, request: Request<'_>, error: TransportError, body: &str) -> TransportError {
        self.translator.read_error(request.body(), error, body)
    }

    #[cfg(feature = "gemini")]
    fn continuation(&self, body: &Value, reply: &Value) -> Option<Value> {
        crate::translate::gemini::continuation(body, reply)
    }

    fn prepare<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Post, TransportError>> {
        Box::pin(async move {
            let (payload, decoder) = self.translator.write(request.body(), self.deployment.as_deref())?;
            let mut post = Post { decoder, ..Post::new((self.address)(&self.url, request.body()), payload) };
            if let Some(provider) = &self.provider {
                post.set_bearer(&provider.token().await?)?;
            }
            Ok(post)
        })
    }
}
