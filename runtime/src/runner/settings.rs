//! [`Runner`] and its settings.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::request::add_beta;
use super::{Event, Outcome, Run, RunError};
use crate::conversation::Conversation;
use crate::toolbox::{ToolChoice, Toolbox};
use crate::transport::Transport;
use crate::turn::Turn;
use crate::util::error::BoxError;
use crate::util::guard::BoxFuture;
use crate::util::json::Object;

type EventHook = Arc<dyn Fn(Event<'_>) + Send + Sync>;
type CheckpointHook = Arc<dyn Fn(Conversation) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

/// The tool loop: sends a conversation, runs the calls in the reply, and goes on until the model stops.
///
/// It clones cheaply, so make one and add each request's [`context`](Self::context) to a clone.
///
/// ```
/// use toolwright::{Conversation, Runner, ScriptedTransport, Stop, Toolbox, serde_json::json, tool, tools};
///
/// /// Tell the time in UTC. Use it when the user asks for the time. It knows no dates.
/// #[tool]
/// fn get_time() -> &'static str {
///     "09:30"
/// }
///
/// # pollster::block_on(async {
/// // For the real API: `toolwright::Client::from_env()?`, with the feature `client`.
/// let transport = ScriptedTransport::new().call("get_time", json!({})).text("It is 09:30.");
/// let runner = Runner::new(transport, Toolbox::new(tools![get_time])?, "claude-sonnet-5-6").system("Be brief.");
///
/// let mut conversation = Conversation::new();
/// conversation.push_user("What time is it?")?;
/// let outcome = runner.run(&mut conversation).await?;
/// assert_eq!((outcome.stop(), outcome.text()), (&Stop::Finished, "It is 09:30."));
/// # Ok::<(), toolwright::BoxError>(()) }).unwrap();
/// ```
#[must_use]
pub struct Runner<T> {
    pub(super) transport: Arc<T>,
    pub(super) settings: Settings,
}

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) turn: Turn,
    pub(super) fields: Object,
    pub(super) betas: Vec<String>,
    pub(super) tool_choice: Option<ToolChoice>,
    pub(super) max_iterations: usize,
    pub(super) retry_max_tokens: Option<u32>,
    pub(super) on_event: Option<EventHook>,
    pub(super) checkpoint: Option<CheckpointHook>,
}

impl Settings {
    pub(super) fn emit(&self, event: Event<'_>) {
        if let Some(hook) = &self.on_event {
            hook(event);
        }
    }

    pub(super) async fn save(&self, conversation: &Conversation) -> Result<(), RunError> {
        match &self.checkpoint {
            Some(hook) => hook(conversation.clone()).await.map_err(RunError::Checkpoint),
            None => Ok(()),
        }
    }
}

impl<T: Transport> Runner<T> {
    /// A runner with a `max_tokens` of 8,192 and a limit of 20 requests in a run.
    pub fn new(transport: T, toolbox: Toolbox, model: impl Into<String>) -> Self {
        let settings = Settings {
            turn: toolbox.turn(),
            fields: Object::new(),
            betas: toolbox.betas().to_vec(),
            tool_choice: None,
            max_iterations: 20,
            retry_max_tokens: None,
            on_event: None,
            checkpoint: None,
        };
        Self { transport: Arc::new(transport), settings }.field("model", model.into()).max_tokens(8192)
    }

    /// Sets any field of the request, such as `thinking` or `output_config`. Only `messages` and
    /// `tools` cannot be set.
    pub fn field(mut self, key: &str, value: impl Into<Value>) -> Self {
        match key {
            "tool_choice" => self.settings.tool_choice = Some(ToolChoice::from_json(value.into())),
            _ => drop(self.settings.fields.insert(key.to_owned(), value.into())),
        }
        self
    }

    /// Sets `system`: a string, or an array of blocks.
    pub fn system(self, system: impl Into<Value>) -> Self {
        self.field("system", system)
    }

    /// Sets `max_tokens`, the limit on each reply.
    pub fn max_tokens(self, tokens: u32) -> Self {
        self.field("max_tokens", tokens)
    }

    /// Sets the `max_tokens` for asking once more when a reply is cut off inside a call: twice the
    /// usual by default. With a value that is not above the usual, the run stops instead.
    pub fn retry_max_tokens(mut self, tokens: u32) -> Self {
        self.settings.retry_max_tokens = Some(tokens);
        self
    }

    /// Whether to ask for streamed replies, so that [`Event::Text`] comes in pieces. Off by default.
    pub fn stream(self, stream: bool) -> Self {
        self.field("stream", stream)
    }

    /// Sets `tool_choice`, which is [checked](ToolChoice::check) before each request. A forced
    /// choice holds only for the first reply to each user message; after that it is `auto`.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.settings.tool_choice = Some(choice);
        self
    }

    /// Adds a value to the `anthropic-beta` header. Those that the toolbox needs are there already.
    pub fn beta(mut self, beta: impl Into<String>) -> Self {
        add_beta(&mut self.settings.betas, beta.into());
        self
    }

    /// Sets how many requests one run may make, resent ones included.
    pub fn max_iterations(mut self, requests: usize) -> Self {
        self.settings.max_iterations = requests;
        self
    }

    /// As [`Turn::context`], for every turn of a run.
    pub fn context<C: Send + Sync + 'static>(mut self, value: C) -> Self {
        self.settings.turn = self.settings.turn.context(value);
        self
    }

    /// As [`Turn::disable`], for every turn of a run.
    pub fn disable(mut self, name: impl Into<String>) -> Self {
        self.settings.turn = self.settings.turn.disable(name);
        self
    }

    /// Sets the function that sees each [`Event`] as it happens.
    pub fn on_event(mut self, hook: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.settings.on_event = Some(Arc::new(hook));
        self
    }

    /// Sets the hook that saves the conversation after each reply and each result, and when a turn
    /// pauses or resumes. No call starts until the save before it is done.
    ///
    /// Save the whole of it each time: its last message changes as results come in.
    pub fn checkpoint<F>(mut self, hook: impl Fn(Conversation) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.settings.checkpoint = Some(Arc::new(move |conversation| Box::pin(hook(conversation))));
        self
    }

    /// Runs until the model stops, the limit is reached, or a call waits for approval.
    ///
    /// However it ends, and if the future is dropped, `conversation` can go on: finished results
    /// are kept, unfinished calls stand answered with errors, and no tool runs twice.
    ///
    /// # Errors
    ///
    /// See [`RunError`].
    pub async fn run(&self, conversation: &mut Conversation) -> Result<Outcome, RunError> {
        let mut run = self.start(conversation);
        loop {
            if let Some(outcome) = run.step().await? {
                return Ok(outcome);
            }
        }
    }

    /// Starts a run to [`step`](Run::step) through.
    pub fn start<'a>(&'a self, conversation: &'a mut Conversation) -> Run<'a, T> {
        Run::new(self, conversation)
    }
}

impl<T> Clone for Runner<T> {
    fn clone(&self) -> Self {
        Self { transport: self.transport.clone(), settings: self.settings.clone() }
    }
}

/// Without the request's fields, which may hold secrets.
impl<T> fmt::Debug for Runner<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = self.settings.fields.get("model").and_then(Value::as_str);
        formatter
            .debug_struct("Runner")
            .field("model", &model)
            .field("turn", &self.settings.turn)
            .finish_non_exhaustive()
    }
}
