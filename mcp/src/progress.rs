//! Passes a call's progress on to the client.

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;
use toolwright_core::Turn;

/// Only the latest report is kept, so a slow client costs no memory.
pub(crate) async fn with_progress<F: Future>(
    turn: Turn,
    context: &RequestContext<RoleServer>,
    call: impl FnOnce(Turn) -> F,
) -> F::Output {
    let Some(token) = context.meta.get_progress_token() else { return call(turn).await };
    let (sender, mut latest) = watch::channel(None::<ProgressNotificationParam>);
    let turn = turn.on_progress(move |_, done, total, message| {
        let mut report = ProgressNotificationParam::new(token.clone(), done as f64);
        report.total = total.map(|total| total as f64);
        report.message = Some(message.to_owned()).filter(|message| !message.is_empty());
        // MCP requires that each is further on than the last.
        sender.send_if_modified(|last| {
            let is_further = last.as_ref().is_none_or(|last| last.progress < report.progress);
            if is_further {
                *last = Some(report);
            }
            is_further
        });
    });
    let (has_ended, mut ending) = tokio::sync::oneshot::channel();
    let running = async {
        let output = call(turn).await;
        let _ = has_ended.send(());
        output
    };
    let reporting = async {
        loop {
            // Biased, so that the last report goes out before the result.
            tokio::select! {
                biased;
                Ok(()) = latest.changed() => {}
                _ = &mut ending => return,
            }
            let report = latest.borrow_and_update().clone();
            if let Some(report) = report {
                let _ = context.peer.notify_progress(report).await;
            }
        }
    };
    tokio::join!(running, reporting).0
}
