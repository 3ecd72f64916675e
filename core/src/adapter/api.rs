//! [`Adapter`], and the toolbox's methods that make one.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::catalog::Catalog;
use crate::content::{Caller, ToolCall, ToolResult};
use crate::toolbox::{BuildError, Toolbox};
use crate::turn::{RespondError, Turn, TurnOutcome, UserMessage};
use crate::util::json::excerpt;
use crate::wire::other::{AnsweredCall, Api, Ending, FunctionCall};

/// A toolbox for OpenAI or Gemini: its definitions in that API's form, and the answers to that API's calls.
///
/// ```
/// # use toolwright::{Toolbox, serde_json::json, tool, tools};
/// # #[tool(allow(short_description))] fn get_time() -> &'static str { "09:30" }
/// # #[cfg(feature = "openai")]
/// # pollster::block_on(async {
/// let openai = Toolbox::new(tools![get_time])?.openai_responses()?;
/// let request = json!({ "tools": openai.definitions() /* , the model, the input */ });
///
/// let call = json!({ "type": "function_call", "call_id": "call_1", "name": "get_time", "arguments": "{}" });
/// assert_eq!(
///     openai.respond(&json!({ "status": "completed", "output": [call] })).await?,
///     [json!({ "type": "function_call_output", "call_id": "call_1", "output": "09:30" })],
/// );
/// # Ok::<(), toolwright::BoxError>(()) }).unwrap();
/// ```
///
/// Checks, repairs, hooks, approval, timeouts and the cap on output are the toolbox's own. Make an adapter once: it
/// clones cheaply.
#[derive(Clone)]
#[must_use]
pub struct Adapter {
    api: &'static Api,
    catalog: Arc<Catalog>,
    turn: Turn,
}

impl Toolbox {
    /// These tools for OpenAI's Responses API. Needs the feature `openai`.
    ///
    /// # Errors
    ///
    /// If a tool cannot work there: it is one of Anthropic's own, or the API refuses its name or its schema. The name
    /// of a [foreign](crate::Tool::foreign) tool is adapted instead.
    #[cfg(feature = "openai")]
    pub fn openai_responses(&self) -> Result<Adapter, BuildError> {
        Adapter::new(self, &crate::wire::openai::RESPONSES)
    }

    /// These tools for OpenAI's Chat Completions API. Needs the feature `openai`.
    ///
    /// OpenAI's newest models refuse tools there, so prefer [`openai_responses`](Self::openai_responses).
    ///
    /// # Errors
    ///
    /// As [`openai_responses`](Self::openai_responses), or if there are more than 128 tools.
    #[cfg(feature = "openai")]
    pub fn openai_chat(&self) -> Result<Adapter, BuildError> {
        Adapter::new(self, &crate::wire::openai::CHAT)
    }

    /// As [`openai_chat`](Self::openai_chat), for a server such as vLLM or Ollama, which takes any number of tools.
    ///
    /// # Errors
    ///
    /// As [`openai_responses`](Self::openai_responses).
    #[cfg(feature = "openai")]
    pub fn openai_compatible(&self) -> Result<Adapter, BuildError> {
        Adapter::new(self, &crate::wire::openai::COMPATIBLE)
    }

    /// These tools for Gemini's `generateContent`. Needs the feature `gemini`.
    ///
    /// # Errors
    ///
    /// If a tool cannot work there: it is one of Anthropic's own, or the API refuses its name or its schema. The name
    /// of a [foreign](crate::Tool::foreign) tool is adapted instead. Also if there are more than 512 tools.
    #[cfg(feature = "gemini")]
    pub fn gemini(&self) -> Result<Adapter, BuildError> {
        Adapter::new(self, &crate::wire::gemini::GENERATE_CONTENT)
    }

    /// These tools for Gemini's Interactions API. Needs the feature `gemini`.
    ///
    /// # Errors
    ///
    /// As [`gemini`](Self::gemini).
    #[cfg(feature = "gemini")]
    pub fn gemini_interactions(&self) -> Result<Adapter, BuildError> {
        Adapter::new(self, &crate::wire::gemini::INTERACTIONS)
    }
}

impl Adapter {
    /// The request's `tools`.
    pub fn definitions(&self) -> &[Value] {
        &self.catalog.definitions
    }

    /// As [`Turn::context`], for every response that this adapter answers.
    pub fn context<T: Send + Sync + 'static>(self, value: T) -> Self {
        Self { turn: self.turn.context(value), ..self }
    }

    /// As [`Turn::disable`].
    pub fn disable(self, name: impl Into<String>) -> Self {
        Self { turn: self.turn.disable(name), ..self }
    }

    /// The model's own output in `response`, to append to the history. Signed reasoning is unchanged. A text of arguments
    /// that is not a JSON object becomes `{}`, since some servers refuse every later request otherwise.
    pub fn history(&self, response: &Value) -> Vec<Value> {
        (self.api.write_history)(response)
    }

    /// Runs the calls in a whole response, and returns what to append after its [`history`](Self::history). That is empty
    /// if the model has answered. A call that the approval hook leaves for later is answered as denied.
    ///
    /// # Errors
    ///
    /// If `response` is not this API's, reports a failure, or was cut off in its calls or before any text. Nothing has run then.
    pub async fn respond(&self, response: &Value) -> Result<Vec<Value>, RespondError> {
        match self.run(self.turn.clone().without_pauses(), response).await? {
            TurnOutcome::Answered(message) => self.outputs(response, &message),
            TurnOutcome::Done | TurnOutcome::Paused(_) => Ok(Vec::new()),
        }
    }

    /// As [`respond`](Self::respond), but it can pause for approval. [Resume](Turn::resume) the turn as any other,
    /// and give its message to [`outputs`](Self::outputs).
    ///
    /// # Errors
    ///
    /// As [`respond`](Self::respond).
    pub async fn respond_or_pause(&self, response: &Value) -> Result<TurnOutcome, RespondError> {
        self.run(self.turn.clone(), response).await
    }

    /// The results in `message`, in the form that [`respond`](Self::respond) returns.
    ///
    /// # Errors
    ///
    /// If they are not the results for the calls in `response`.
    pub fn outputs(&self, response: &Value, message: &UserMessage) -> Result<Vec<Value>, RespondError> {
        let calls = self.calls_in(response)?;
        if !unique_ids(&calls).iter().eq(message.results().iter().map(ToolResult::id)) {
            return Err(self.not_a_response("its calls are not those of the results".into()));
        }
        let results: Vec<ToolResult> =
            message.results().iter().map(|result| self.catalog.for_model(result.clone())).collect();
        let answers: Vec<AnsweredCall<'_>> = calls.iter().zip(&results).collect();
        Ok((self.api.write_results)(response, &answers))
    }

    fn new(toolbox: &Toolbox, api: &'static Api) -> Result<Self, BuildError> {
        Ok(Self { api, catalog: Arc::new(Catalog::new(toolbox, api)?), turn: toolbox.turn() })
    }

    async fn run(&self, turn: Turn, response: &Value) -> Result<TurnOutcome, RespondError> {
        turn.check_disabled()?;
        let calls = self.calls_in(response)?;
        if calls.is_empty() {
            return Ok(TurnOutcome::Done);
        }
        let mut own_calls = Vec::new();
        for (call, id) in calls.iter().zip(unique_ids(&calls)) {
            let (name, input) = self.catalog.read(call);
            own_calls.push(ToolCall {
                id: id.into(),
                name: name.into(),
                toolset: None,
                caller: Caller::Direct,
                input: Cow::Owned(input),
            });
        }
        Ok(turn.drive(own_calls, false).run().await)
    }

    fn calls_in<'a>(&self, response: &'a Value) -> Result<Vec<FunctionCall<'a>>, RespondError> {
        let response = (self.api.read_response)(response).map_err(|reason| self.not_a_response(reason))?;
        let (reason, detail) = match response.ending {
            Ending::Whole => return Ok(response.calls),
            Ending::Cut(reason) if !response.calls.is_empty() => (reason, None),
            Ending::Cut(_) if response.has_text => return Ok(response.calls),
            Ending::Cut(reason) => (reason, Some("it ended before any text, so allow more output tokens")),
            Ending::Failed(reason, words) => (reason, Some(words.unwrap_or("the server says no more"))),
        };
        let detail = detail.map(|detail| excerpt(detail, 500));
        Err(RespondError::DiscardReply { stop_reason: Some(reason.to_owned()), detail })
    }

    fn not_a_response(&self, reason: String) -> RespondError {
        RespondError::NotAResponse { api: self.api.name, reason }
    }
}

/// A decision names its call by id. Gemini may give none, and some servers give every call the same.
fn unique_ids(calls: &[FunctionCall<'_>]) -> Vec<String> {
    let mut seen: HashSet<String> = HashSet::new();
    let mut ids = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let mut id = call.id.filter(|id| !id.is_empty()).map_or_else(|| format!("call_{index}"), str::to_owned);
        while !seen.insert(id.clone()) {
            id = format!("{id}_{index}");
        }
        ids.push(id);
    }
    ids
}

impl fmt::Debug for Adapter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Adapter").field("api", &self.api.name).field("turn", &self.turn).finish_non_exhaustive()
    }
}
