//! The uncommon ways to run a function: inside hooks, on a thread, after its turn with `&mut self`, as a sub-agent
//! or in a run that can be cancelled.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use serde_json::Value;

use super::failures::{
    STOPPED_BEFORE, cancelled, cut_short, invalid_input, panicked, still_running, stopped_for_approval, subject,
    unavailable,
};
use super::invoke::{CallEnd, input_of, run_before_hooks, start};
use super::scope::{HoldsLease, RunLimits};
use crate::content::{Failure, Output, ToolCall, ToolResult};
use crate::tool::{Blocking, Call, Link};
use crate::toolbox::entry::Entry;
use crate::toolbox::settings::Settings;
use crate::util::cancel::{Cancel, CancelGuard};
use crate::util::guard::{BoxFuture, Caught, unless};
use crate::util::queue::Ticket;
use crate::util::timeout::Timeout;

pub(crate) type AroundHook = Arc<dyn Fn(Call, Value, Next) -> BoxFuture<'static, ToolResult> + Send + Sync>;

/// Lets an [`around_call`](crate::ToolboxBuilder::around_call) hook run the tool, or answer in its place.
#[derive(Clone)]
pub struct Next {
    task: Arc<Task>,
    /// How many hooks are outside it.
    depth: usize,
}

/// All that a call needs, owned.
pub(super) struct Task {
    pub(super) entry: Arc<Entry>,
    pub(super) settings: Settings,
    pub(super) hooks: Vec<AroundHook>,
    pub(super) tool_call: ToolCall<'static>,
    pub(super) call: Call,
    pub(super) limits: Option<Arc<RunLimits>>,
    pub(super) can_pause: bool,
    /// Whether the function has been started, since a hook can try it again.
    pub(super) has_started: AtomicBool,
}

impl Next {
    /// Checks `input`, and runs the inner hooks and the tool with it. It can be called again, to retry. Each try has
    /// the whole timeout.
    pub async fn run(&self, input: Value) -> ToolResult {
        let Task { entry, settings, tool_call, .. } = &*self.task;
        match entry.checker.check(&input, settings.leniency) {
            Ok(checked) => self.run_checked(checked.into_owned()).await,
            Err(problems) => invalid_input(entry, tool_call, &problems),
        }
    }

    /// A successful result, without running the tool.
    pub fn answer(&self, output: impl Into<Output>) -> ToolResult {
        ToolResult::new(&self.task.tool_call, output.into())
    }

    /// A result that says that the tool did not run. The model reads the reason.
    pub fn refuse(&self, reason: impl fmt::Display) -> ToolResult {
        let tool_call = &self.task.tool_call;
        ToolResult::failed(tool_call, Failure::Denied, format!("{} did not run. {reason}", subject(tool_call)))
    }

    /// Boxed, so that the program has one copy of it.
    fn run_checked(&self, input: Value) -> BoxFuture<'_, ToolResult> {
        Box::pin(self.run_hook(input))
    }

    async fn run_hook(&self, input: Value) -> ToolResult {
        let task = &self.task;
        let Some(hook) = task.hooks.get(self.depth) else { return task.run(input).await };
        let next = Self { task: task.clone(), depth: self.depth + 1 };
        match Caught::new(|| hook(task.call.clone(), input, next)).await {
            // It may come from a cache, and have another call's id.
            Ok(result) => task.tool_call.adopt(result),
            Err(panic) => panicked(&task.tool_call, "may have run, but a hook around it panicked", panic),
        }
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Next").field("tool", &self.task.entry.name()).finish_non_exhaustive()
    }
}

impl Task {
    pub(super) async fn start(self, input: Value) -> ToolResult {
        let next = Next { task: Arc::new(self), depth: 0 };
        let Self { tool_call, limits, .. } = &*next.task;
        let link = next.task.link();
        let mut running = next.run_checked(input);
        if let Some(link) = link
            && !next.task.can_pause
        {
            running = Box::pin(async {
                unless(link.paused(), running).await.unwrap_or_else(|| stopped_for_approval(tool_call))
            });
        }
        let Some(limits) = limits else { return running.await };
        // A sub-agent gives its own calls the grace first.
        let times = if link.is_some() { 2 } else { 1 };
        unless(limits.grace_over(times), running).await.unwrap_or_else(|| cancelled(tool_call))
    }

    fn link(&self) -> Option<&Arc<Link>> {
        self.call.context.get()
    }

    async fn run(self: &Arc<Self>, value: Value) -> ToolResult {
        let Self { entry, settings, tool_call, call, .. } = &**self;
        let limit = entry.tool.timeout.or(settings.timeout);
        let mut turn = None;
        if let Some(queue) = entry.tool.receiver().and_then(|receiver| receiver.queue.as_ref()) {
            // The wait has the same limit as the call, and does not count toward it.
            turn = match limit {
                Some(limit) => unless(limit.elapsed(), queue.wait_for_turn()).await,
                None => Some(queue.wait_for_turn().await),
            };
            if turn.is_none() {
                return self.not_started("it is still busy with another call. Try again later");
            }
        }
        // As late as it can be, since a hook or the wait for its turn may have taken long.
        if (turn.is_some() || !self.hooks.is_empty())
            && let Some(HoldsLease(holds_lease)) = call.context.get()
            && !holds_lease().await
        {
            return self.not_started("its worker had lost its hold on this chat");
        }
        match &self.limits {
            Some(limits) if limits.cancel.is_cancelled() => return self.not_started(STOPPED_BEFORE),
            Some(limits) if (limits.is_over_budget)() => {
                return self.not_started("the run has spent its budget of tokens");
            }
            _ => {}
        }
        if let Err(refusal) = run_before_hooks(settings, tool_call, call, &value) {
            return *refusal;
        }
        self.has_started.store(true, Ordering::Relaxed);
        if let Some(blocking) = entry.tool.blocking {
            return self.run_on_thread(blocking, value, turn, limit).await;
        }
        let input = input_of(entry, &value, &settings.state, call);
        let end = match with_limit(limit, call, start(entry, &input, &value, call)).await {
            Ok(caught) => caught.into(),
            Err(limit) => CallEnd::TimedOut(limit),
        };
        end.into_result(entry, tool_call, &input)
    }

    /// To say that the call did not run would be false after an earlier try.
    #[cold]
    fn not_started(&self, reason: &str) -> ToolResult {
        if self.has_started.load(Ordering::Relaxed) {
            cut_short(&self.tool_call, &format!("its next try could not start: {reason}"))
        } else {
            unavailable(&self.tool_call, reason)
        }
    }

    /// The thread keeps the call's turn until the function has ended, even after a timeout.
    async fn run_on_thread(
        self: &Arc<Self>,
        Blocking(on_thread): Blocking,
        value: Value,
        turn: Option<Ticket>,
        limit: Option<Timeout>,
    ) -> ToolResult {
        let (task, mut call) = (self.clone(), self.call.clone());
        // The thread hears of it when nobody waits for its result any more.
        let waiting = CancelGuard(Cancel::default());
        if let Some(run) = call.context.get() {
            waiting.0.follow(run);
        }
        call.context.insert(waiting.0.clone());
        #[cfg(feature = "tracing")]
        let span = tracing::Span::current();
        let work = move || {
            #[cfg(feature = "tracing")]
            let _inside = span.enter();
            let _turn = turn;
            let (Self { entry, settings, tool_call, .. }, call) = (&*task, &call);
            let input = input_of(entry, &value, &settings.state, call);
            let mut running = std::pin::pin!(start(entry, &input, &value, call));
            let end = match running.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(caught) => caught.into(),
                Poll::Pending => CallEnd::Panicked("a blocking tool cannot be async".into()),
            };
            end.into_result(entry, tool_call, &input)
        };
        match with_limit(limit, &self.call, on_thread(Box::new(work))).await {
            Ok(Ok(result)) => result,
            Ok(Err(error)) => {
                unavailable(&self.tool_call, &format!("no thread could be started ({error}). Try again later"))
            }
            Err(limit) => still_running(&self.tool_call, limit),
        }
    }
}

/// `Err` is the limit, once it has passed.
async fn with_limit<T>(limit: Option<Timeout>, call: &Call, future: impl Future<Output = T>) -> Result<T, Duration> {
    match limit {
        Some(timeout) => timeout.run(call.context.get(), future).await.ok_or(timeout.limit),
        None => Ok(future.await),
    }
}
