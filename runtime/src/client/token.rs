//! A bearer token that the program supplies.

use std::sync::Arc;

use toolwright_core::BoxError;
use toolwright_core::internal::util::BoxFuture;

use crate::transport::TransportError;

#[derive(Clone)]
pub(super) struct TokenProvider(Arc<dyn Fn() -> BoxFuture<'static, Result<String, BoxError>> + Send + Sync>);

impl TokenProvider {
    pub(super) fn new<F>(provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        Self(Arc::new(move || Box::pin(provider())))
    }

    pub(super) async fn token(&self) -> Result<String, TransportError> {
        (self.0)().await.map_err(|error| TransportError::other(error).with_hint("the token provider gave no token"))
    }
}
