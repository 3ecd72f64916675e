//! [`check_tools`], and its settings.

use std::collections::HashSet;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use serde_json::Value;
use toolwright::{Toolbox, Turn};
use toolwright_core::internal::testing::{Function, functions, uncapped};
use toolwright_core::internal::util::{BoxFuture, excerpt, quoted};

use super::edges::edges;
use super::random::random_values;
use super::report::{CheckError, Checked};
use super::shape::Shape;
use super::shrink::shrink;
use super::subject::{Fault, FaultKind, OutputCheck, Subject, Verdict};

/// Calls each `read_only` tool with input that its schema allows: its examples, the edge values, and then random ones.
///
/// Await it, after any of the settings of [`Check`]. The [crate's page](crate) has an example, and what is reported.
pub fn check_tools(toolbox: &Toolbox) -> Check {
    let (toolbox, max_result_bytes) = uncapped(toolbox);
    let settings = Settings {
        turn: toolbox.turn(),
        toolbox,
        max_result_bytes,
        included: Vec::new(),
        includes_all: false,
        seed: 0,
        cases: 100,
        timeout: Duration::from_secs(5),
    };
    Check { settings, running: None }
}

/// The future of [`check_tools`]. It runs on any executor.
#[must_use = "a check does nothing until it is awaited"]
pub struct Check {
    settings: Settings,
    running: Option<BoxFuture<'static, Result<Checked, CheckError>>>,
}

#[derive(Clone, Debug)]
struct Settings {
    toolbox: Toolbox,
    turn: Turn,
    max_result_bytes: usize,
    included: Vec<String>,
    includes_all: bool,
    seed: u64,
    cases: usize,
    timeout: Duration,
}

impl Check {
    /// Supplies the value for `#[context]` arguments of type `&T`.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.settings.turn = self.settings.turn.context(value);
        self
    }

    /// Also calls this tool, though it is not `read_only`. **It really runs**, hundreds of times.
    pub fn include(mut self, name: impl Into<String>) -> Self {
        self.settings.included.push(name.into());
        self
    }

    /// As [`include`](Self::include), for every tool.
    pub fn include_all(mut self) -> Self {
        self.settings.includes_all = true;
        self
    }

    /// Sets the seed of the random input: 0 by default, so that a test gives the same result each time.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Sets how many random inputs are made for each tool: 100 by default.
    pub fn cases(mut self, cases: usize) -> Self {
        self.settings.cases = cases;
        self
    }

    /// Sets how long one call may take: 5 seconds by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }
}

impl Future for Check {
    type Output = Result<Checked, CheckError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { settings, running } = self.get_mut();
        running.get_or_insert_with(|| Box::pin(run(settings.clone()))).as_mut().poll(context)
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Check").field("settings", &self.settings).finish_non_exhaustive()
    }
}

async fn run(settings: Settings) -> Result<Checked, CheckError> {
    let all = functions(&settings.toolbox);
    let (mut checked, mut faults) = (Checked::default(), Vec::new());
    for name in settings.included.iter().filter(|name| all.iter().all(|function| function.name() != *name)) {
        faults.push(format!("`include` names {}, which is no tool of this toolbox; correct the name", quoted(name)));
    }
    for function in all.into_iter().filter(|function| !function.has_actions()) {
        let is_included = settings.includes_all || settings.included.iter().any(|name| name == function.name());
        let skipped = match function.schema() {
            None => Some("its schema is Anthropic's"),
            Some(_) if function.is_external() => Some("it does not run here"),
            Some(_) if !function.is_read_only() && !is_included => {
                Some("it is not `read_only`; to call it, use `include`")
            }
            Some(schema) => {
                check(&settings, function, inputs(&settings, function, &schema), &mut checked, &mut faults).await
            }
        };
        if let Some(reason) = skipped {
            checked.skipped.push(format!("{}, since {reason}", function.label()));
        }
    }
    if faults.is_empty() { Ok(checked) } else { Err(CheckError { faults, seed: settings.seed, checked }) }
}

fn inputs(settings: &Settings, function: Function<'_>, schema: &Value) -> Vec<Value> {
    let shape = Shape::of(schema);
    let mut inputs =
        [function.examples().to_vec(), edges(&shape), random_values(&shape, settings.seed, settings.cases)].concat();
    let mut seen = HashSet::new();
    inputs.retain(|input| seen.insert(input.to_string()) && function.accepts(input));
    inputs
}

/// Reports one fault of each kind. Returns the reason if the function never ran.
async fn check(
    settings: &Settings,
    function: Function<'_>,
    inputs: Vec<Value>,
    checked: &mut Checked,
    faults: &mut Vec<String>,
) -> Option<&'static str> {
    if inputs.is_empty() {
        return Some("no valid input could be made; give it an `example`");
    }
    let output_check = function.output_check();
    let subject = Subject {
        function,
        turn: &settings.turn,
        timeout: settings.timeout,
        max_result_bytes: settings.max_result_bytes,
        output_check: output_check.as_ref().map(|check| check as &OutputCheck),
    };
    let (mut kinds, mut calls): (Vec<FaultKind>, usize) = (Vec::new(), 0);
    for input in &inputs {
        match subject.call(input).await {
            Verdict::Denied => continue,
            Verdict::Failed(fault) if !kinds.contains(&fault.kind) => {
                kinds.push(fault.kind);
                let Fault { message, input, .. } = shrink(&subject, fault).await;
                faults.push(format!("tool {}: {message}\n  input: {}", function.label(), shown(&input)));
            }
            Verdict::Failed(_) | Verdict::Passed => {}
        }
        calls += 1;
        if kinds.contains(&FaultKind::Timeout) || kinds.contains(&FaultKind::Unavailable) {
            break;
        }
    }
    checked.calls += calls;
    checked.tools += usize::from(calls > 0);
    if calls == 0 { Some("the approval hook allowed no call") } else { None }
}

fn shown(input: &Value) -> String {
    let text = input.to_string();
    if text.len() <= 500 { text } else { format!("{} ({} bytes)", excerpt(&text, 200), text.len()) }
}
