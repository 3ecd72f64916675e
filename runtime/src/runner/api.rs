//! [`Runner`]: the public face of this folder.

use std::borrow::BorrowMut;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwright_core::internal::TurnExt;
use toolwright_core::internal::wire::RawChoice;
use toolwright_core::{BoxError, Tool, ToolChoice, Toolbox};

use super::answer::{Answer, answer};
use super::control::Control;
use super::event::Event;
use super::events::{Events, Inbox};
use super::outcome::{Outcome, RunError};
use super::run::Run;
use super::scope::RunOrigin;
use super::settings::Settings;
use super::sub_agent::into_tool;
use super::sweep::sweep;
use crate::conversation::Conversation;
use crate::store::{Chat, Store, StoreError};
use crate::transport::{BoxTransport, Transport};
use crate::wire::anthropic::body::{Body, TOOL_CHOICE};
use crate::wire::anthropic::profile::Profile;
use crate::wire::anthropic::thinking::{Effort, Thinking};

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
///
/// # Hooks
///
/// | Hook | Is called | Setting a second one |
/// |---|---|---|
/// | [`on_event`](Self::on_event) | For each event | Replaces it; [`and_on_event`](Self::and_on_event) adds |
/// | [`checkpoint`](Self::checkpoint) | After each reply and result | Replaces it; [`and_checkpoint`](Self::and_checkpoint) adds |
/// | [`approval`](crate::ToolboxBuilder::approval) | For a call that needs it | Replaces it; [`and_approval`](crate::ToolboxBuilder::and_approval) adds |
/// | [`before_request`](Self::before_request) | Before each request | Adds |
/// | [`before_call`](crate::ToolboxBuilder::before_call) | Just before a tool runs | Adds |
/// | [`around_call`](crate::ToolboxBuilder::around_call) | In place of the tool, which it may run | Adds |
/// | [`after_call`](crate::ToolboxBuilder::after_call) | For each result | Adds |
#[must_use]
#[doc(alias = "Agent")]
pub struct Runner<T> {
    transport: Arc<T>,
    settings: Settings,
}

impl<T: Transport> Runner<T> {
    /// A runner with a `max_tokens` of 8,192 and a limit of 20 requests in a run.
    pub fn new(transport: T, toolbox: Toolbox, model: impl Into<String>) -> Self {
        let mut body = Body::new(model.into());
        for beta in toolbox.betas() {
            body.add_beta(beta);
        }
        let settings = Settings::new(toolbox.turn(), body, &transport);
        Self { transport: Arc::new(transport), settings }.max_tokens(8192)
    }

    /// Adds a model to ask when those before it are overloaded, rate-limited or out of reach, after their transports'
    /// own retries. Any other error, such as a wrong key or a bad request, is returned as it is.
    ///
    /// ```
    /// use toolwright::{Conversation, Runner, ScriptedTransport, Toolbox, TransportError};
    ///
    /// # pollster::block_on(async {
    /// let overloaded = ScriptedTransport::new().error(TransportError::api(529, "Overloaded"));
    /// let runner = Runner::new(overloaded, Toolbox::builder().build()?, "claude-opus-5-5")
    ///     .fallback(ScriptedTransport::new().text("Hello."), "claude-haiku-4-5");
    /// let mut conversation = Conversation::new();
    /// conversation.push_user("Hi.")?;
    /// assert_eq!(runner.run(&mut conversation).await?.text(), "Hello.");
    /// # Ok::<(), toolwright::BoxError>(()) }).unwrap();
    /// ```
    ///
    /// A run stays with the model that has answered, and the next run starts with the first again. Each model has its
    /// own [`Profile`] and its own trims. [`Event::Fallback`] tells of each change.
    pub fn fallback(mut self, transport: impl Transport + 'static, model: impl Into<String>) -> Self {
        self.settings.add_fallback(BoxTransport::new(transport), model.into());
        self
    }

    /// Replaces the toolbox, as with a [view](Toolbox::without) for one user, or a server's new tools.
    ///
    /// A conversation can go on with it. By default that changes `tools`, and so loses the cache and the earlier
    /// thinking; see [`send_tool_changes`](Self::send_tool_changes).
    pub fn toolbox(mut self, toolbox: Toolbox) -> Self {
        self.settings.set_toolbox(toolbox);
        self
    }

    /// The toolbox that its runs use.
    pub fn get_toolbox(&self) -> &Toolbox {
        self.settings.turn.toolbox()
    }

    /// Whether to tell the model of changed tools in a message, so that the cache and its thinking survive. Off
    /// by default. Turn it on before the tools change: a conversation then saves the `tools` that it began with.
    ///
    /// Those stay in each request, so a removed tool can no longer be called but is not hidden. Where the model, the
    /// server or the kind of tool does not allow this, the runner changes `tools` instead.
    pub fn send_tool_changes(mut self, send: bool) -> Self {
        self.settings.sends_tool_changes = send;
        self
    }

    /// Sets any field of the request, such as `metadata` or `service_tier`. Only `messages`,
    /// `tools` and `compaction` cannot be set.
    ///
    /// With `context_management` set here, the runner asks for none of the API's own trimming. With
    /// `container` set to `null`, it sends a container's id only while a call waits in it.
    pub fn field(mut self, key: &str, value: impl Into<Value>) -> Self {
        if key == TOOL_CHOICE {
            self.settings.tool_choice = Some(RawChoice(value.into()).into_choice());
        } else {
            self.settings.body_mut().set(key, value.into());
        }
        match key {
            "model" => self.settings.ask_for_profile(&*self.transport),
            "thinking" => self.settings.thinking = None,
            _ => {}
        }
        self
    }

    /// Sets `system`: a string, or an array of blocks.
    pub fn system(mut self, system: impl Into<Value>) -> Self {
        self.settings.body_mut().set_system(system.into());
        self
    }

    /// Sets whether the model thinks. Thinking counts toward `max_tokens`. By default that is left to the model.
    ///
    /// ```
    /// # use toolwright::{Effort, Runner, ScriptedTransport, Thinking, Toolbox};
    /// # let runner = Runner::new(ScriptedTransport::new(), Toolbox::builder().build()?, "claude-sonnet-5-6");
    /// let runner = runner.thinking(Thinking::Adaptive).effort(Effort::High).max_tokens(32_000);
    /// # Ok::<(), toolwright::BuildError>(())
    /// ```
    pub fn thinking(mut self, thinking: Thinking) -> Self {
        self.settings.body_mut().set("thinking", thinking.to_json());
        self.settings.thinking = Some(thinking);
        self
    }

    /// Sets how much work the model puts into each reply, its thinking included.
    pub fn effort(mut self, effort: Effort) -> Self {
        self.settings.body_mut().set_effort(effort.name());
        self
    }

    /// Sets how random the replies are. **Claude is not sent it,** since its API refuses every setting for sampling.
    ///
    /// With a value that is not finite, here or in `top_p`, a run fails with [`RunError::InvalidSettings`].
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.settings.set_sampling("temperature", temperature.into());
        self
    }

    /// Samples only from the likeliest tokens that have this share together. Claude is not sent it either.
    pub fn top_p(mut self, share: f64) -> Self {
        self.settings.set_sampling("top_p", share.into());
        self
    }

    /// Samples only from this many of the likeliest tokens. Claude is not sent it either.
    pub fn top_k(mut self, tokens: u32) -> Self {
        self.settings.set_sampling("top_k", tokens.into());
        self
    }

    /// Sets `max_tokens`, the limit on each reply.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.settings.body_mut().set_max_tokens(tokens.into());
        self
    }

    /// Sets the `max_tokens` for asking once more when a reply is cut off inside a call: twice the
    /// usual by default, up to the model's limit. With a value that is not above the usual, the run stops instead.
    pub fn retry_max_tokens(mut self, tokens: u32) -> Self {
        self.settings.retry_max_tokens = Some(tokens);
        self
    }

    /// Whether to ask for streamed replies, so that [`Event::Text`] comes in pieces. Off by default.
    pub fn stream(mut self, stream: bool) -> Self {
        self.settings.body_mut().set_stream(stream);
        self
    }

    /// Sets `tool_choice`, which is [checked](ToolChoice::check) before each request. A forced
    /// choice holds only for the first reply to each user message; after that it is `auto`.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.settings.tool_choice = Some(choice);
        self
    }

    /// Adds a value to the `anthropic-beta` header. Those that the toolbox needs are there already.
    pub fn beta(mut self, beta: impl Into<String>) -> Self {
        self.settings.body_mut().add_beta(&beta.into());
        self
    }

    /// Sets how many replies one run may ask for, discarded ones included. A summary of a long chat
    /// does not count, nor does sending a refused request again.
    pub fn max_iterations(mut self, requests: usize) -> Self {
        self.settings.max_iterations = requests;
        self
    }

    /// Ends a run with [`Stop::BudgetReached`](crate::Stop::BudgetReached) once its
    /// [`total_tokens`](crate::Usage::total_tokens) reach this. There is no budget by default.
    ///
    /// It is checked before each request, a sub-agent's too. So a run can pass it only by the requests that are under
    /// way at once: one, or one for each sub-agent.
    pub fn token_budget(mut self, tokens: u64) -> Self {
        self.settings.token_budget = Some(tokens);
        self
    }

    /// Ends a run with [`Stop::NoProgress`](crate::Stop::NoProgress) once a call has failed this many
    /// times in a row, with the same input and the same error. There is no limit by default. From the
    /// second time on, the result tells the model so in any case.
    pub fn max_repeated_failures(mut self, failures: usize) -> Self {
        self.settings.max_repeated_failures = Some(failures.max(1));
        self
    }

    /// Whether a result tells the model that it has just made the same call with success, as small models keep doing.
    /// The call still runs. By default that is on for OpenAI's and Gemini's APIs, and off for the Messages API.
    pub fn note_repeated_calls(mut self, note: bool) -> Self {
        self.settings.notes_repeated_calls = Some(note);
        self
    }

    /// Sets the model's context window, in tokens. Near it, old results are cleared and then the
    /// oldest turns are summarized. A smaller value makes each request of a long chat cheaper.
    ///
    /// By default it is that of the model's [`Profile`], or 200,000 if that has none.
    /// If the server refuses a request as too long, the runner learns the real window from that.
    /// The value set here beats a window that the runner has only guessed. A fallback gets the
    /// smaller of this and its own.
    pub fn context_window(mut self, tokens: u64) -> Self {
        self.settings.set_context_window(tokens);
        self
    }

    /// Sends only the start and the end of a result that has more text than this, and gives the model the tool
    /// `read_result` for the rest. That also reads results that a trim has cleared. Off by default.
    ///
    /// ```
    /// # use toolwright::{Runner, ScriptedTransport, Toolbox};
    /// # let runner = Runner::new(ScriptedTransport::new(), Toolbox::builder().build()?, "claude-sonnet-5-6");
    /// let runner = runner.page_results(4_000);
    /// # Ok::<(), toolwright::BuildError>(())
    /// ```
    ///
    /// The conversation and [`Event::Result`] have the whole result, up to 20 MB, which takes the place of the
    /// toolbox's [cap](crate::ToolboxBuilder::max_result_bytes). A page has at least 500 bytes. Documents, search
    /// results and results for the API's code execution are not paged, and keep that cap.
    pub fn page_results(mut self, bytes: usize) -> Self {
        self.settings.set_page_bytes(bytes);
        self
    }

    /// Sets the wait before a refused request is sent again unchanged: 250 ms by default. The runner guesses at
    /// the cause of a refusal only if it repeats.
    pub fn resend_delay(mut self, delay: Duration) -> Self {
        self.settings.resend_delay = delay;
        self
    }

    /// Sets the agent's name in traces. A sub-agent has its tool's name by default.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings.name = Some(name.into());
        self
    }

    /// Says what `model` can do, in place of what its [transport](Transport::profile) says.
    pub fn profile(mut self, model: impl Into<String>, profile: Profile) -> Self {
        self.settings.set_profile(model.into(), profile);
        self
    }

    /// Whether to ask the API to cache the conversation, so that each request pays the full price
    /// only for what is new.
    ///
    /// It is on by default over `Client`, unless the program has set cache breakpoints in the messages. Over
    /// other transports it is off by default. If a server refuses the field, the runner goes on without it.
    pub fn cache(mut self, cache: bool) -> Self {
        self.settings.cache = Some(cache);
        self
    }

    /// Whether to run the calls of a reply that stopped for `end_turn`, as some gateways label them.
    /// Off by default: such a reply is then discarded, and the run ends with [`Stop::Other`](crate::Stop::Other).
    pub fn run_calls_on_end_turn(mut self, run: bool) -> Self {
        self.settings.runs_calls_on_end_turn = run;
        self
    }

    /// Whether each run asks the approval hook again about the calls that still wait. Off by default, so that
    /// a hook that opens a ticket opens one. Turn it on for a hook that looks the decision up somewhere.
    pub fn ask_again(mut self, ask: bool) -> Self {
        self.settings.asks_again = ask;
        self
    }

    /// Supplies the value for `#[context]` arguments of type `&C`, such as the signed-in user.
    pub fn context<C: Send + Sync + 'static>(mut self, value: C) -> Self {
        self.settings.turn = self.settings.turn.context(value);
        self
    }

    /// Answers calls of this tool with an error. The model still sees it; see [`Turn::disable`](crate::Turn::disable).
    pub fn disable(mut self, name: impl Into<String>) -> Self {
        self.settings.turn = self.settings.turn.disable(name);
        self
    }

    /// Lets another task cancel or steer the runs of this runner. Set it on a clone, for one chat.
    pub fn control(mut self, control: Control) -> Self {
        self.settings.control = Some(control);
        self
    }

    /// Sets how long a running call may go on after a cancel, before it is dropped: one second by default.
    pub fn cancel_grace(mut self, grace: Duration) -> Self {
        self.settings.cancel_grace = grace;
        self
    }

    /// Whether sub-agents, at any depth, also get this runner's hooks and lose the tools that it withholds. Off by default.
    ///
    /// The hooks are `before_request` and the toolbox's `before_call`, `around_call`, `after_call` and `approval`, with
    /// `hide_error_details`. The withheld tools are those that a [view](Toolbox::without) hides or that are
    /// [disabled](Self::disable), and `disable` then takes the name of a sub-agent's tool too.
    pub fn extend_to_sub_agents(mut self, extend: bool) -> Self {
        self.settings.turn.set_reaches_sub_agents(extend);
        self
    }

    /// Whether to report where each step and each block of a reply starts and ends, as [`Event::StepStart`] and its
    /// neighbours do. Off by default.
    pub fn boundary_events(mut self, report: bool) -> Self {
        self.settings.marks_boundaries = report;
        self
    }

    /// Sets the function that sees each [`Event`] as it happens.
    pub fn on_event(mut self, hook: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.settings.on_event = Some(Arc::new(hook));
        self
    }

    /// As [`on_event`](Self::on_event), but keeps the earlier hook, which is called first.
    pub fn and_on_event(mut self, hook: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        let Some(earlier) = self.settings.on_event.take() else { return self.on_event(hook) };
        self.on_event(move |event| {
            earlier(event);
            hook(event);
        })
    }

    /// Adds a hook that may change the JSON of each request just before it is sent, a summary's too. The
    /// conversation does not change, and nothing checks what the hook does.
    ///
    /// To keep the cache and the thinking, it must change the same earlier message in the same way each time.
    pub fn before_request(mut self, hook: impl Fn(&mut Value) + Send + Sync + 'static) -> Self {
        self.settings.before_request.push(Arc::new(hook));
        self
    }

    /// Sets the hook that saves the conversation after each reply and each result, and when a turn
    /// pauses or resumes. No call starts until the save before it is done.
    ///
    /// Save the whole of it each time, as [`Conversation::save`] does: its last message changes as
    /// results come in. A [`Store`](crate::Store) writes only the changes.
    pub fn checkpoint<F>(mut self, hook: impl Fn(Conversation) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.settings.checkpoint = Some(Arc::new(move |conversation| Box::pin(hook(conversation))));
        self
    }

    /// As [`checkpoint`](Self::checkpoint), but keeps the earlier hook, which must succeed first.
    pub fn and_checkpoint<F>(mut self, hook: impl Fn(Conversation) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        let Some(earlier) = self.settings.checkpoint.take() else { return self.checkpoint(hook) };
        let hook = Arc::new(hook);
        self.checkpoint(move |conversation| {
            let (first, hook) = (earlier(conversation.clone()), hook.clone());
            async move {
                first.await?;
                hook(conversation).await
            }
        })
    }

    /// Runs until the model stops, the limit is reached, or a call waits for approval.
    ///
    /// You can run `conversation` again after any stop or error, or after dropping this future. No call runs twice:
    /// finished calls keep their results, and the model is told that an interrupted call's effect is unknown.
    /// Calls that had not started run then, or still wait for approval.
    ///
    /// For a chat in a store, use [`run_stored`](Self::run_stored). This would start calls that the store knows nothing of.
    ///
    /// # Errors
    ///
    /// See [`RunError`].
    pub async fn run(&self, conversation: &mut Conversation) -> Result<Outcome, RunError> {
        self.start(conversation).finish().await
    }

    /// Runs a conversation in a [`Store`](crate::Store), as [`run`](Self::run) does. It saves what you have
    /// changed first, and then each step. A call is saved as started before it runs.
    ///
    /// # Errors
    ///
    /// See [`RunError`]. After [`RunError::Store`], running calls are finished and no others start.
    pub async fn run_stored(&self, chat: &mut Chat) -> Result<Outcome, RunError> {
        self.start_stored(chat).finish().await
    }

    /// Runs each chat whose run has failed or whose worker has died, one after another. Returns the id of each, and how
    /// its run ended. Call it now and then, on any number of workers.
    ///
    /// A chat that a sweep finds still unfinished after `max_tries` runs becomes [`Failed`](crate::store::Status::Failed), until
    /// it is run or gets a message. One that [awaits a typed answer](Conversation::awaits_answer) needs
    /// [`sweep_with`](Self::sweep_with), and fails here.
    ///
    /// # Errors
    ///
    /// If the store cannot list its chats.
    pub async fn sweep(
        &self,
        store: &impl Store,
        max_tries: u32,
    ) -> Result<Vec<(String, Result<Outcome, RunError>)>, StoreError> {
        let resume = |mut chat: Chat| async move {
            let fault = "this chat awaits a typed answer; use `sweep_with`, and call `answer_stored` there";
            let ended = if chat.conversation().awaits_answer() {
                Err(RunError::InvalidSettings(fault.into()))
            } else {
                self.run_stored(&mut chat).await
            };
            let closed = chat.close().await.map_err(RunError::Store);
            ended.and_then(|outcome| closed.map(|()| outcome))
        };
        self.sweep_with(store, max_tries, resume).await
    }

    /// As [`sweep`](Self::sweep), but `resume` gets each open chat, and runs it in its own way, such as with its
    /// owner as the context.
    ///
    /// # Errors
    ///
    /// If the store cannot list its chats.
    pub async fn sweep_with<R, F: Future<Output = Result<R, RunError>>>(
        &self,
        store: &impl Store,
        max_tries: u32,
        resume: impl FnMut(Chat) -> F,
    ) -> Result<Vec<(String, Result<R, RunError>)>, StoreError> {
        sweep(&self.settings, store, max_tries, resume).await
    }

    /// Runs until the model gives a final answer of the type `A`. The model can call tools first.
    ///
    /// ```
    /// # use toolwright::{Conversation, Runner, ScriptedTransport, Toolbox};
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Report {
    ///     #[schemars(range(max = 5))]
    ///     stars: u8,
    /// }
    ///
    /// # pollster::block_on(async {
    /// # let transport = ScriptedTransport::new().text(r#"{"stars": 9}"#).text(r#"{"stars": 4}"#);
    /// # let runner = Runner::new(transport, Toolbox::builder().build()?, "claude-sonnet-5-6");
    /// let mut conversation = Conversation::new();
    /// conversation.push_user("Rate this review: very good.")?;
    /// let report = runner.answer::<Report>(&mut conversation).await?.into_value();
    /// assert_eq!(report.stars, 4);
    /// # Ok::<(), toolwright::BoxError>(()) }).unwrap();
    /// ```
    ///
    /// It uses the API's structured output, so `A` has the rules and shares the limits of strict tools. A type that
    /// is not a struct is sent under the key `value`. An answer that fails the checks is asked for again, twice at
    /// most, in a user message that lists its problems.
    ///
    /// # Errors
    ///
    /// See [`RunError`]. After [`NoAnswer`](RunError::NoAnswer) for an approval, decide and call this again.
    pub async fn answer<A: DeserializeOwned + JsonSchema>(
        &self,
        conversation: &mut Conversation,
    ) -> Result<Answer<A>, RunError> {
        answer(&*self.transport, &self.settings, conversation, None).await
    }

    /// Gets a typed [`answer`](Self::answer), and saves each step as [`run_stored`](Self::run_stored) does.
    ///
    /// # Errors
    ///
    /// See [`RunError`].
    pub async fn answer_stored<A: DeserializeOwned + JsonSchema>(
        &self,
        chat: &mut Chat,
    ) -> Result<Answer<A>, RunError> {
        let (conversation, journal) = chat.split();
        answer(&*self.transport, &self.settings, conversation, Some(journal)).await
    }

    /// Runs the conversation, and returns a stream of the events, which your [`on_event`](Self::on_event) hook sees too.
    ///
    /// Give it `&mut conversation`, or the conversation itself for a stream that a web handler can return. The stream
    /// then owns it, so save it with a [`checkpoint`](Self::checkpoint).
    pub fn events<'a>(&self, mut conversation: impl BorrowMut<Conversation> + Send + 'a) -> Events<'a>
    where
        T: 'a,
    {
        let (runner, inbox) = self.with_inbox();
        Events::new(Box::pin(async move { runner.run(conversation.borrow_mut()).await }), inbox)
    }

    /// Returns the [`events`](Self::events) of [`run_stored`](Self::run_stored). It closes the chat before the last event.
    pub fn events_stored(&self, mut chat: Chat) -> Events<'static>
    where
        T: 'static,
    {
        let (runner, inbox) = self.with_inbox();
        let run = async move {
            let outcome = runner.run_stored(&mut chat).await;
            let closed = chat.close().await.map_err(RunError::Store);
            outcome.and_then(|outcome| closed.map(|()| outcome))
        };
        Events::new(Box::pin(run), inbox)
    }

    fn with_inbox(&self) -> (Self, Inbox) {
        let inbox = Inbox::default();
        let for_hook = inbox.clone();
        (self.clone().context(inbox.stall()).and_on_event(move |event| for_hook.add(event)), inbox)
    }

    /// Makes this runner a tool of another. Each call gives it a `task` in a new conversation, and its final text is
    /// the result.
    ///
    /// It shares the parent's budget, lease, cancellation, saves and events, and gets its context where it has none of
    /// that type. If it ends without an answer, the result says what it had found and done. A call inside it that waits pauses the parent, and is among its [`pending`](crate::PausedTurn::pending) calls. The
    /// tool has the [marks](crate::Mark) of its own tools.
    #[track_caller]
    pub fn into_tool(self, name: impl Into<String>, description: impl Into<String>) -> Tool
    where
        T: 'static,
    {
        into_tool(self.transport, self.settings, name.into(), description.into())
    }

    /// Starts a run to [`step`](Run::step) through.
    pub fn start<'a>(&'a self, conversation: &'a mut Conversation) -> Run<'a, T> {
        Run::new(&self.transport, &self.settings, conversation, RunOrigin::default())
    }

    /// Starts a run to [`step`](Run::step) through, which saves as [`run_stored`](Self::run_stored) does.
    pub fn start_stored<'a>(&'a self, chat: &'a mut Chat) -> Run<'a, T> {
        let (conversation, journal) = chat.split();
        Run::new(
            &self.transport,
            &self.settings,
            conversation,
            RunOrigin { journal: Some(journal), ..RunOrigin::default() },
        )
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
        formatter
            .debug_struct("Runner")
            .field("model", &self.settings.body().model())
            .field("turn", &self.settings.turn)
            .finish_non_exhaustive()
    }
}
