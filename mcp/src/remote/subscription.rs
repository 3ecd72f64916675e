//! Listens for changes of a server's tools, on the newer protocol.

use std::time::Duration;

use rmcp::model::{ErrorCode, SubscriptionFilter};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use super::handler::Changed;

/// A proxy that buffers can hold the acknowledgement back for ever.
const PATIENCE_TO_SUBSCRIBE: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Ends its task when it is dropped.
pub(super) struct Task(pub(super) AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub(super) async fn subscribe(peer: Peer<RoleClient>, changed: Changed) -> Task {
    let (subscribed, first) = oneshot::channel();
    let task = Task(tokio::spawn(keep_subscribed(peer, changed, subscribed)).abort_handle());
    let _ = timeout(PATIENCE_TO_SUBSCRIBE, first).await;
    task
}

/// A deploy or a proxy's timeout ends a subscription while calls still work.
async fn keep_subscribed(peer: Peer<RoleClient>, changed: Changed, subscribed: oneshot::Sender<()>) {
    let (mut subscribed, mut pause) = (Some(subscribed), FIRST_PAUSE);
    while !peer.is_transport_closed() {
        let started = Instant::now();
        let listening = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await;
        let is_in_time = subscribed.take().is_some_and(|subscribed| subscribed.send(()).is_ok());
        match listening {
            Ok(mut subscription) => {
                // The tools may have changed while nobody listened.
                if !is_in_time {
                    changed.send_replace(true);
                }
                while let Ok(Some(_)) = subscription.next().await {
                    changed.send_replace(true);
                }
            }
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => return,
            Err(_) => {}
        }
        if started.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
