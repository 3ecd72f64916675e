//! A transport that is chosen at run time.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use toolwright_core::internal::util::BoxFuture;

use super::error::TransportError;
use super::send::{Request, Transport};
use crate::wire::anthropic::profile::Profile;

/// Any [`Transport`] behind one type, so that a program can choose it at run time. It clones cheaply.
///
/// ```
/// use toolwright::{BoxTransport, Runner, ScriptedTransport, Toolbox};
///
/// let transport = BoxTransport::new(ScriptedTransport::new().text("Hello."));
/// let runner: Runner<BoxTransport> = Runner::new(transport, Toolbox::builder().build()?, "claude-sonnet-5-6");
/// # Ok::<(), toolwright::BuildError>(())
/// ```
#[derive(Clone)]
pub struct BoxTransport {
    inner: Arc<dyn DynTransport>,
    caches_by_default: bool,
}

trait DynTransport: Send + Sync {
    fn send_boxed<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Value, TransportError>>;
    fn profile_of(&self, model: &str) -> Profile;
}

impl<T: Transport> DynTransport for T {
    fn send_boxed<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Value, TransportError>> {
        Box::pin(self.send(request))
    }

    fn profile_of(&self, model: &str) -> Profile {
        self.profile(model)
    }
}

impl BoxTransport {
    /// Wraps `transport`.
    pub fn new(transport: impl Transport + 'static) -> Self {
        Self { caches_by_default: transport.caches_by_default(), inner: Arc::new(transport) }
    }
}

impl Transport for BoxTransport {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        self.inner.send_boxed(request).await
    }

    fn caches_by_default(&self) -> bool {
        self.caches_by_default
    }

    fn profile(&self, model: &str) -> Profile {
        (*self.inner).profile_of(model)
    }
}

impl<T: Transport> Transport for Arc<T> {
    fn send(&self, request: Request<'_>) -> impl Future<Output = Result<Value, TransportError>> + Send {
        T::send(self, request)
    }

    fn caches_by_default(&self) -> bool {
        T::caches_by_default(self)
    }

    fn profile(&self, model: &str) -> Profile {
        T::profile(self, model)
    }
}

impl fmt::Debug for BoxTransport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("BoxTransport").finish_non_exhaustive()
    }
}
