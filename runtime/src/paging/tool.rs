//! The tool `read_result`, and how it reaches its chat.

use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use serde_json::{Value, json};
use toolwright_core::internal::ToolboxExt;
use toolwright_core::{BoxError, Call, ForModel, Output, Tool, Toolbox};

use super::read::read;

pub(crate) const READ_RESULT: &str = "read_result";
const DESCRIPTION: &str = "Read the result of an earlier call. Use it when a result was shortened or cleared. It does \
                           not run the call again.";
/// A preview needs room for its notice, and no note of our own is this long.
pub(crate) const MIN_PAGE_BYTES: usize = 500;
const MAX_KEPT_BYTES: usize = 20_000_000;

/// What a runner has been told of paging.
#[derive(Clone, Copy)]
pub(crate) struct Paging {
    pub(crate) page_bytes: usize,
    /// Whether the program's toolbox has a `read_result` of its own.
    pub(crate) is_name_taken: bool,
}

impl Paging {
    /// Also returns the toolbox to run with.
    pub(crate) fn new(page_bytes: usize, toolbox: Toolbox) -> (Self, Toolbox) {
        static READER: LazyLock<Toolbox> = LazyLock::new(|| Toolbox::new(tool()).expect("our own tool is valid"));
        let is_name_taken = toolbox.has_name(READ_RESULT);
        let toolbox = if is_name_taken { toolbox } else { toolbox.with_paging(&READER, MAX_KEPT_BYTES) };
        (Self { page_bytes, is_name_taken }, toolbox)
    }
}

/// Each run has its own in its context, so a call can read no other chat.
#[derive(Clone)]
pub(crate) struct Reader {
    page_bytes: usize,
    /// Weak, since writing to a transcript that is shared copies all of it.
    transcript: Arc<Mutex<Weak<Vec<Value>>>>,
}

impl Reader {
    pub(crate) fn new(paging: Paging) -> Self {
        Self { page_bytes: paging.page_bytes, transcript: Arc::default() }
    }

    /// It holds until the transcript next changes.
    pub(crate) fn lend(&self, transcript: &Arc<Vec<Value>>) {
        *self.transcript.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(transcript);
    }
}

fn tool() -> Tool {
    let properties = json!({
        "id": { "type": "string", "description": "The id of that call." },
        "offset": { "type": "integer", "minimum": 0, "description": "The byte to start at." },
        "find": { "type": "string", "maxLength": 200, "description": "Text to show the lines around." },
        "pointer": { "type": "string", "description": "One part of JSON, such as /items/0." },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["id"] });
    Tool::new(READ_RESULT, DESCRIPTION, schema, |input, call| std::future::ready(answer(&input, &call))).read_only()
}

fn answer(input: &Value, call: &Call) -> Result<Output, BoxError> {
    let reader = call.context::<Reader>().ok_or("results can be read only in a run")?;
    let transcript = reader.transcript.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
    let transcript = transcript.ok_or_else(|| ForModel::new("the chat was being written to; call this again"))?;
    Ok(read(&transcript, input, reader.page_bytes).map_err(ForModel::new)?)
}
