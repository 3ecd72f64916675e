//! What holds for every call of one turn.

use std::fmt;
use std::sync::Arc;

use crate::tool::{AsTask, Link, TypeMap};
use crate::toolbox::entry::Entry;
use crate::util::cancel::Cancel;
use crate::util::guard::{BoxFuture, now_if};
use crate::util::timeout::Timeout;

#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) context: TypeMap,
    pub(crate) disabled: Vec<String>,
    /// Whether a call can be left to wait for a decision.
    pub(crate) can_pause: bool,
    /// Whether a disabled name may be that of a sub-agent's tool.
    pub(crate) reaches_sub_agents: bool,
    /// `Some` in a run that can be stopped from outside.
    pub(crate) limits: Option<Arc<RunLimits>>,
    /// Set with the limits, which only a task keeps.
    pub(crate) as_task: Option<AsTask>,
    /// In the scope of one call of a sub-agent.
    pub(crate) link: Option<Arc<Link>>,
}

pub struct RunLimits {
    pub cancel: Cancel,
    /// How long a call may go on after that.
    pub grace: Timeout,
    /// Whether a run above this one has spent its budget.
    pub is_over_budget: Box<dyn Fn() -> bool + Send + Sync>,
}

/// In the context of a stored run. It says whether this worker still holds the chat.
pub struct HoldsLease(pub Box<dyn Fn() -> BoxFuture<'static, bool> + Send + Sync>);

impl RunLimits {
    /// Waits for the cancel, and then for the grace this many times.
    pub(super) async fn grace_over(&self, times: u32) {
        self.cancel.cancelled().await;
        if now_if(!self.grace.limit.is_zero()).is_some() {
            self.grace.with_limit(self.grace.limit.saturating_mul(times)).elapsed().await;
        }
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut scope = formatter.debug_struct("Scope");
        scope.field("context", &self.context).field("disabled", &self.disabled).finish_non_exhaustive()
    }
}

impl Scope {
    pub(crate) const EMPTY: Self = Self {
        context: TypeMap::EMPTY,
        disabled: Vec::new(),
        can_pause: false,
        reaches_sub_agents: false,
        limits: None,
        as_task: None,
        link: None,
    };

    pub(crate) fn is_cancelled(&self) -> bool {
        self.limits.as_ref().is_some_and(|limits| limits.cancel.is_cancelled())
    }

    /// The name of a type that the tool takes as `#[context]`, and that is not here.
    #[inline]
    pub(crate) fn missing_context(&self, entry: &Entry) -> Option<&'static str> {
        entry.context.iter().find(|wanted| !(wanted.is_in)(&self.context)).map(|wanted| wanted.name)
    }

    #[inline]
    pub(super) fn disables(&self, name: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled == name)
    }
}
