//! What a tool can do only over MCP.

#![allow(deprecated, reason = "the newest protocol is phasing logging out, and older clients still use it")]

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::RoleServer;
use rmcp::model::{ContentBlock, InputRequest, LoggingLevel, LoggingMessageNotificationParam, ProtocolVersion};
use rmcp::service::RequestContext;
use toolwright_core::BoxError;
use toolwright_core::serde_json::{self, Value, json};

use crate::rounds::Rounds;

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
    rounds: Arc<Rounds>,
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
    /// rmcp's own context. Its `peer` can send requests only to older clients, so prefer [`ask`](Self::ask).
    pub fn context(&self) -> &RequestContext<RoleServer> {
        &self.context
    }

    /// Asks the client's user to fill in a form, and returns it, or `None` if they decline. `schema` is an object of
    /// simple values, and `key` tells this question from the call's others.
    ///
    /// **With a newer client the tool runs again from its start for each round of questions,** and this then returns the
    /// answer that it has. So ask before you do anything that has an effect, and in the same words each time.
    ///
    /// ```
    /// use toolwright::{BoxError, serde_json::json};
    ///
    /// /// Greet the user by name. Use it at the start of a chat. It asks them for the name.
    /// #[toolwright::tool]
    /// async fn greet(#[context] mcp: &toolwright_mcp::McpRequest) -> Result<String, BoxError> {
    ///     let schema = json!({ "type": "object", "properties": { "name": { "type": "string" } } });
    ///     let form = mcp.elicit("name", "What is your name?", schema).await?.ok_or("the user declined")?;
    ///     Ok(format!("Hello, {}.", form["name"].as_str().unwrap_or("stranger")))
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the client cannot ask its user, or MCP has no form for `schema`. The answer is not checked against it.
    pub async fn elicit(&self, key: &str, message: &str, schema: Value) -> Result<Option<Value>, BoxError> {
        let params = json!({ "mode": "form", "message": message, "requestedSchema": schema });
        let question = serde_json::from_value(json!({ "method": "elicitation/create", "params": params }))
            .map_err(|_| format!("the schema of the question {key:?} is no form; give an object of simple values"))?;
        let answer = self.ask(key, question).await?;
        if answer["action"] != "accept" {
            return Ok(None);
        }
        Ok(Some(answer.get("content").cloned().unwrap_or_else(|| json!({}))))
    }

    /// As [`elicit`](Self::elicit), for any request to the client, such as sampling. It returns the client's result.
    ///
    /// # Errors
    ///
    /// If the client has not said that it takes such a request, or fails it.
    pub async fn ask(&self, key: &str, request: InputRequest) -> Result<Value, BoxError> {
        let question = json!(request);
        if !self.client_takes(&question) {
            return Err(
                format!("this client does not take `{}`", question["method"].as_str().unwrap_or_default()).into()
            );
        }
        if self.context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28) {
            return Ok(self.rounds.ask(key, request).await);
        }
        Ok(json!(self.context.peer.send_request(serde_json::from_value(question)?).await?))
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

    pub(crate) fn new(context: RequestContext<RoleServer>, of_session: &LogLevel, rounds: Arc<Rounds>) -> Self {
        let log_level = context.meta.log_level().or(*of_session.0.lock().unwrap_or_else(PoisonError::into_inner));
        Self { context, attachments: Arc::default(), log_level, rounds }
    }

    fn client_takes(&self, question: &Value) -> bool {
        let Some(client) = self.context.client_capabilities() else { return false };
        match (question["method"].as_str(), client.elicitation) {
            (Some("sampling/createMessage"), _) => client.sampling.is_some(),
            (Some("roots/list"), _) => client.roots.is_some(),
            (_, Some(modes)) if question["params"]["mode"] == "url" => modes.supports_url(),
            (_, modes) => modes.is_some_and(|modes| modes.supports_form()),
        }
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
