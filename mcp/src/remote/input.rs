//! A server's request for input from the user.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use toolwright_core::Call;
use toolwright_core::serde_json::{Value, json};

pub(super) type InputHook = Arc<dyn Fn(Question) -> BoxFuture<'static, Option<Value>> + Send + Sync>;

/// What a server asks the user, for [`RemoteConfig::on_input`](crate::RemoteConfig::on_input).
#[derive(Clone, Debug)]
pub struct Question {
    request: Value,
    call: Option<Call>,
}

impl Question {
    /// The server's words. Show them as text, with the server's name.
    pub fn message(&self) -> &str {
        self.request["message"].as_str().unwrap_or_default()
    }

    /// The JSON schema of the form to fill in: an object of simple values. `None` if there is a [`url`](Self::url).
    pub fn schema(&self) -> Option<&Value> {
        self.request.get("requestedSchema")
    }

    /// The page that the user is asked to open, for input that must not pass through your program.
    pub fn url(&self) -> Option<&str> {
        self.request["url"].as_str()
    }

    /// The call that it belongs to, with its context. An older server does not say, so there it is `None` unless
    /// exactly one call is running.
    pub fn call(&self) -> Option<&Call> {
        self.call.as_ref()
    }
}

pub(super) async fn answer(hook: Option<&InputHook>, request: ElicitRequestParams, call: Option<Call>) -> ElicitResult {
    let question = Question { request: json!(request), call };
    let schema = question.schema().cloned();
    let asking = async { hook?(question).await };
    let Ok(Some(mut content)) = AssertUnwindSafe(asking).catch_unwind().await else {
        return ElicitResult::new(ElicitationAction::Decline);
    };
    if content == false || content.is_null() {
        return ElicitResult::new(ElicitationAction::Decline);
    }
    let accepted = ElicitResult::new(ElicitationAction::Accept);
    let Some(schema) = schema else { return accepted };
    if !content.is_object() {
        content = json!({});
    }
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        if let (None, Some(default)) = (content.get(key), property.get("default")) {
            content[key] = default.clone();
        }
    }
    accepted.with_content(content)
}
