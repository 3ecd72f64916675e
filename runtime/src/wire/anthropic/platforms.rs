//! What the clouds lack of the Messages API.

use serde_json::{Value, json};

use super::body::messages_of;
use super::errors::invalid_request;
use super::message::{BlockRef, MessageRef};
use crate::util::json::{elements, field, type_of};

pub(crate) struct Platform {
    pub(crate) name: &'static str,
    /// How the `type` of each tool that it lacks starts.
    pub(crate) lacks_tools: &'static [&'static str],
    pub(crate) lacks_fields: &'static [&'static str],
    /// Whether it takes a file by URL or by its id in the Files API.
    pub(crate) fetches_files: bool,
}

impl Platform {
    /// The error that the server would give, in the API's words, so that a runner can do without the part.
    pub(crate) fn refusal(&self, body: &Value) -> Option<Value> {
        let name = self.name;
        for (index, kind) in elements(field(body, "tools")).iter().map(type_of).enumerate() {
            if self.lacks_tools.iter().any(|start| kind.starts_with(start)) {
                return Some(invalid_request(format!(
                    "tools.{index}: {name} lacks `{kind}`; leave it out of the toolbox"
                )));
            }
        }
        if let Some(key) = self.lacks_fields.iter().find(|key| !field(body, key).is_null()) {
            return Some(invalid_request(format!("{key}: {name} lacks this field; leave it out")));
        }
        let paths = if self.fetches_files { Vec::new() } else { remote_files(body) };
        let mut error =
            invalid_request(format!("{}: {name} takes no file by URL or by id; give its bytes", paths.first()?));
        error["error"]["details"] = json!({ "paths": paths });
        Some(error)
    }
}

fn remote_files(body: &Value) -> Vec<String> {
    let is_remote = |block: BlockRef<'_>| block.is_file() && block.address().is_some();
    let mut paths = Vec::new();
    for (message, holder) in messages_of(body).iter().enumerate() {
        for (index, block) in MessageRef(holder).blocks().enumerate() {
            if is_remote(block) {
                paths.push(format!("messages.{message}.content.{index}"));
            }
            for (inner, _) in block.inner().enumerate().filter(|(_, inner)| is_remote(*inner)) {
                paths.push(format!("messages.{message}.content.{index}.content.{inner}"));
            }
        }
    }
    paths
}

/// Does without what Bedrock's InvokeModel refuses for some models. Input is still checked here.
#[cfg(feature = "bedrock")]
pub(crate) fn fit_invoke_model(body: &mut Value, model: &str) {
    use super::models::Model;
    use super::rewrite::remove_key;

    if model.contains("fable") {
        for tool in body.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten() {
            remove_key(tool, "strict");
        }
    }
    // A marker on the last block does what the request's own would.
    if !Model::from_id(model).is_at_least(4, 7)
        && let Some(marker) = body.get("cache_control").cloned()
    {
        remove_key(body, "cache_control");
        let last = body.get_mut("messages").and_then(Value::as_array_mut).and_then(|messages| messages.last_mut());
        if let Some(Value::Object(block)) =
            last.and_then(super::rewrite::as_blocks).and_then(|blocks| blocks.last_mut())
        {
            block.insert("cache_control".into(), marker);
        }
    }
}
