//! Asks the client for input on the newer protocol. There a server answers a call with its questions, and the client
//! sends the call again with the answers. All earlier answers travel through the client, sealed to that one call.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, InputRequest, InputRequiredResult, RequestStateCodec, SealOptions};
use tokio::sync::Notify;
use toolwright_core::serde_json::{self, Map, Value, json};
use uuid::Uuid;

const TIME_TO_ANSWER: Duration = Duration::from_secs(3600);

/// For the whole process, since an HTTP service may make a new server for each request.
pub(crate) static RANDOM_KEY: LazyLock<Arc<RequestStateCodec>> = LazyLock::new(|| {
    Arc::new(RequestStateCodec::new_unchecked([(); 3].map(|()| Uuid::new_v4().into_bytes()).concat()))
});

pub(crate) struct Rounds {
    /// The same in each round.
    pub(crate) call_id: String,
    /// By key, a question and its answer.
    answered: Map<String, Value>,
    unanswered: Mutex<BTreeMap<String, InputRequest>>,
    has_question: Notify,
}

impl Rounds {
    pub(crate) fn new(request: &CallToolRequestParams, seal: &RequestStateCodec) -> Result<Self, ErrorData> {
        let state: Value = match &request.request_state {
            Some(sealed) => seal.open_json_with(sealed, &binding(request)).map_err(|_| {
                let words = "`requestState` has expired, or is not this call's; send the call again without it. \
                             Servers behind one address need the same `state_key`";
                ErrorData::invalid_params(words, None)
            })?,
            None => Value::Null,
        };
        let mut answered = state["answered"].as_object().cloned().unwrap_or_default();
        for (key, answer) in request.input_responses.iter().flatten() {
            // An answer counts only for a question that was asked.
            if let Some(question) = state["asked"].get(key) {
                answered.insert(key.clone(), json!({ "question": question, "answer": answer }));
            }
        }
        // A request's own id repeats from one connection to the next.
        let call_id = state["id"].as_str().map_or_else(|| format!("mcp_{}", Uuid::new_v4().simple()), str::to_owned);
        Ok(Self { call_id, answered, unanswered: Mutex::default(), has_question: Notify::new() })
    }

    /// Never ends if the client has not answered this very question yet. The server then drops the call.
    pub(crate) async fn ask(&self, key: &str, question: InputRequest) -> Value {
        let asked = json!(question);
        if let Some(earlier) = self.answered.get(key)
            && earlier["question"] == asked
            && is_answer_to(&question, &earlier["answer"])
        {
            return earlier["answer"].clone();
        }
        self.unanswered().insert(key.to_owned(), question);
        self.has_question.notify_one();
        std::future::pending().await
    }

    /// Ends once the call waits for the client.
    pub(crate) async fn questions(
        &self,
        request: &CallToolRequestParams,
        seal: &RequestStateCodec,
    ) -> InputRequiredResult {
        self.has_question.notified().await;
        let asked = std::mem::take(&mut *self.unanswered());
        let state = json!({ "id": self.call_id, "answered": self.answered, "asked": asked });
        let binding = binding(request);
        let options = SealOptions::new().associated_data(&binding).ttl(TIME_TO_ANSWER);
        InputRequiredResult::new(Some(asked), Some(seal.seal_with(state.to_string().as_bytes(), &options)))
    }

    fn unanswered(&self) -> MutexGuard<'_, BTreeMap<String, InputRequest>> {
        self.unanswered.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The tool and its input, whatever the order of the keys.
fn binding(request: &CallToolRequestParams) -> Vec<u8> {
    let mut call = json!([request.name, request.arguments.clone().unwrap_or_default()]);
    call.sort_all_objects();
    call.to_string().into_bytes()
}

fn is_answer_to(question: &InputRequest, answer: &Value) -> bool {
    match question {
        InputRequest::Elicitation(_) => serde_json::from_value::<rmcp::model::ElicitResult>(answer.clone()).is_ok(),
        _ => answer.is_object(),
    }
}
