//! Asks the client's user about a call that the toolbox has left for later.

use toolwright_core::Decision;
use toolwright_core::serde_json::{Value, json};

use crate::request::McpRequest;

const KEY: &str = "toolwright/approval";

pub(crate) async fn ask_user(request: &McpRequest, tool: &str, input: Value) -> Decision {
    // The whole input, since that is what the user approves.
    let message = format!("Allow `{tool}` to run with this input?\n{input:#}");
    match request.elicit(KEY, &message, json!({ "type": "object", "properties": {} })).await {
        Ok(Some(_)) => Decision::Allow,
        Ok(None) => Decision::Deny("The user declined it.".into()),
        // This client cannot ask anybody.
        Err(_) => Decision::Later,
    }
}
