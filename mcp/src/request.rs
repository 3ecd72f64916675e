//! What a tool can do only over MCP.

#![allow(deprecated, reason = "the newest protocol is phasing logging out, and older clients still use it")]

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::RoleServer;
use rmcp::model::{ContentBlock, LoggingLevel, LoggingMessageNotificationParam};
use rmcp::service::RequestContext;

/// The MCP request behind a call. A served tool can take it as `#[context]`.
///
/// ```
/// use toolwright_mcp::{McpRequest, rmcp::model::ContentBlock};
///
/// /// Play the doorbell's sound. Use it to test a speaker. It rings no real bell.
/// #[toolwright::tool]
/// fn ring(#[context] mcp: Option<&McpRequest>) -> &'static str {
///     if let Some(mcp) = mcp {
///         mcp.attach(ContentBlock::audio("UklGRg==", "audio/wav"));
///     }
///     "Ding."
/// }
/// ```
#[derive(Clone)]
pub struct McpRequest {
    context: RequestContext<RoleServer>,
    attachments: Arc<Mutex<Vec<ContentBlock>>>,
    log_level: Option<LoggingLevel>,
}

/// What one client has asked for. Each session has a clone of the server, so a clone does not share it.
#[derive(Default)]
pub(crate) struct LogLevel(Mutex<Option<LoggingLevel>>);

impl LogLevel {
    pub(crate) fn set(&self, level: LoggingLevel) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(level);
    }
}

impl Clone for LogLevel {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl McpRequest {
    /// rmcp's own context. Its `peer` can ask the client for sampling or elicitation.
    pub fn context(&self) -> &RequestContext<RoleServer> {
        &self.context
    }

    /// Adds content that only MCP has, such as audio, to the result of a call that succeeds. The toolbox's hooks and
    /// its cap do not see it.
    pub fn attach(&self, content: ContentBlock) {
        self.attachments.lock().unwrap_or_else(PoisonError::into_inner).push(content);
    }

    /// Sends a log message at the level `info`, if the client has asked for those. The model does not read it.
    pub async fn log(&self, message: &str) {
        if matches!(self.log_level, Some(LoggingLevel::Debug | LoggingLevel::Info)) {
            let entry = LoggingMessageNotificationParam::new(LoggingLevel::Info, message.into());
            // A client that has gone needs no log.
            let _ = self.context.peer.notify_logging_message(entry).await;
        }
    }

    pub(crate) fn new(context: RequestContext<RoleServer>, of_session: &LogLevel) -> Self {
        let log_level = context.meta.log_level().or(*of_session.0.lock().unwrap_or_else(PoisonError::into_inner));
        Self { context, attachments: Arc::default(), log_level }
    }

    pub(crate) fn take_attachments(&self) -> Vec<ContentBlock> {
        std::mem::take(&mut self.attachments.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Without the request, whose headers may hold a token.
impl fmt::Debug for McpRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("McpRequest").field("id", &self.context.id).finish_non_exhaustive()
    }
}
