//! What the client says of itself, and how it answers a server's own messages.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability, Implementation,
    ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::watch;
use toolwright_core::Call;

use super::input::{InputHook, answer};

/// Whether the server has announced a change since the tools were last listed.
pub(super) type Changed = watch::Sender<bool>;

tokio::task_local! {
    /// On the newer protocol, a question comes inside its call's future.
    pub(super) static ASKING_CALL: Call;
}

/// The program's side of every session with one server.
#[derive(Clone)]
pub(super) struct Hooks {
    pub(super) changed: Changed,
    pub(super) on_input: Option<InputHook>,
}

pub(super) struct Handler {
    pub(super) hooks: Hooks,
    running_calls: Mutex<Vec<Arc<Call>>>,
}

impl Handler {
    pub(super) fn new(hooks: Hooks) -> Self {
        Self { hooks, running_calls: Mutex::default() }
    }

    pub(super) fn running_calls(&self) -> MutexGuard<'_, Vec<Arc<Call>>> {
        self.running_calls.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn asking_call(&self) -> Option<Call> {
        ASKING_CALL.try_with(Call::clone).ok().or_else(|| match &self.running_calls()[..] {
            [only] => Some(Call::clone(only)),
            _ => None,
        })
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        if self.hooks.on_input.is_some() {
            capabilities.elicitation =
                Some(ElicitationCapability::new().with_form(Default::default()).with_url(Default::default()));
        }
        let program = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let mut config = ClientConfig::new(capabilities, program);
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.hooks.changed.send_replace(true);
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let answering = answer(self.hooks.on_input.as_ref(), request, self.asking_call());
        context
            .ct
            .run_until_cancelled(answering)
            .await
            .ok_or_else(|| ErrorData::internal_error("it was cancelled", None))
    }
}
