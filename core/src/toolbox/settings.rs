//! How a toolbox runs calls.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::content::{Citations, ToolResult};
use crate::schema::Leniency;
use crate::tool::{Call, TypeMap};
use crate::util::guard::BoxFuture;
use crate::util::timeout::Timeout;

/// The answer of an [approval hook](crate::ToolboxBuilder::approval), or of a person later on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run the call.
    Allow,
    /// Do not run it. The model reads the reason.
    Deny(String),
    /// Pause the turn, for someone to decide on the [`PausedTurn`](crate::PausedTurn). Where a
    /// turn cannot pause, the call is denied.
    Later,
}

type ApprovalHook = Arc<dyn Fn(Call, Value) -> BoxFuture<'static, Decision> + Send + Sync>;
type BeforeHook = Arc<dyn Fn(&Call, &Value) + Send + Sync>;
type AfterHook = Arc<dyn Fn(&Call, &mut ToolResult, Duration) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) state: TypeMap,
    pub(crate) approval: Option<ApprovalHook>,
    pub(crate) before: Vec<BeforeHook>,
    pub(crate) after: Vec<AfterHook>,
    pub(crate) timeout: Option<Timeout>,
    pub(crate) max_concurrency: usize,
    pub(crate) max_result_bytes: usize,
    pub(crate) keeps_both_ends: bool,
    /// The cap on the results that a runner pages.
    pub(crate) max_paged_bytes: Option<usize>,
    pub(crate) leniency: Leniency,
    pub(crate) hides_errors: bool,
    pub(crate) citations: Citations,
    #[cfg(feature = "tracing")]
    pub(crate) traces_payloads: bool,
}

impl Settings {
    pub(crate) fn add_hooks_of(&mut self, parent: &Self) {
        self.approval = both_approvals(self.approval.take(), parent.approval.clone());
        self.before = [&parent.before[..], &self.before].concat();
        self.after.extend_from_slice(&parent.after);
        self.hides_errors |= parent.hides_errors;
    }
}

/// The stricter decision wins. After a denial the second is not asked.
pub(super) fn both_approvals(first: Option<ApprovalHook>, second: Option<ApprovalHook>) -> Option<ApprovalHook> {
    let (Some(first), Some(second)) = (first.clone(), second.clone()) else { return first.or(second) };
    Some(Arc::new(move |call, input| {
        let (asking, second) = (first(call.clone(), input.clone()), second.clone());
        Box::pin(async move {
            match asking.await {
                Decision::Allow => second(call, input).await,
                Decision::Later => match second(call, input).await {
                    Decision::Allow => Decision::Later,
                    other => other,
                },
                denial => denial,
            }
        })
    }))
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            state: TypeMap::EMPTY,
            approval: None,
            before: Vec::new(),
            after: Vec::new(),
            timeout: None,
            max_concurrency: 32,
            max_result_bytes: 100_000,
            keeps_both_ends: false,
            max_paged_bytes: None,
            leniency: Leniency { repairs: true, unknown_keys: false },
            hides_errors: false,
            citations: Citations::default(),
            #[cfg(feature = "tracing")]
            traces_payloads: false,
        }
    }
}
