//! One tool under test, and what can go wrong in a call of it.

use std::time::{Duration, Instant};

use serde_json::Value;
use toolwright::{Failure, ToolResult, Turn};
use toolwright_core::internal::testing::Function;
use toolwright_core::internal::util::{excerpt, within};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FaultKind {
    Panic,
    Timeout,
    Oversized,
    InvalidOutput,
    /// By the type of an argument, though the schema allows the input.
    Refused,
    Unavailable,
}

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub(super) kind: FaultKind,
    pub(super) input: Value,
    pub(super) message: String,
}

pub(super) enum Verdict {
    Passed,
    Denied,
    Failed(Fault),
}

pub(super) type OutputCheck = dyn Fn(&str) -> Option<String> + Send + Sync;

pub(super) struct Subject<'a> {
    pub(super) function: Function<'a>,
    pub(super) turn: &'a Turn,
    pub(super) timeout: Duration,
    pub(super) max_result_bytes: usize,
    pub(super) output_check: Option<&'a OutputCheck>,
}

impl Subject<'_> {
    pub(super) async fn call(&self, input: &Value) -> Verdict {
        let calling = Box::pin(self.turn.clone().call("toolu_check", self.function.name(), input));
        let started = Instant::now();
        let fault = match within(self.timeout, calling).await {
            Some(result) if result.failure() == Some(Failure::Denied) => return Verdict::Denied,
            // A function that never awaits cannot be stopped, but it can be timed.
            Some(result) if result.failure() == Some(Failure::Panic) || started.elapsed() <= self.timeout => {
                self.judge(&result)
            }
            _ => Some((
                FaultKind::Timeout,
                format!("it gave no result within {:?}; bound its work, or raise the check's `timeout`", self.timeout),
            )),
        };
        match fault {
            Some((kind, message)) => Verdict::Failed(Fault { kind, input: input.clone(), message }),
            None => Verdict::Passed,
        }
    }

    /// An `Err` of the tool's own is no fault: that is how it should meet input that it cannot use.
    fn judge(&self, result: &ToolResult) -> Option<(FaultKind, String)> {
        let said = || excerpt(&result.text().replace('\n', " "), 400);
        let (bytes, cap) = (result.text().len(), self.max_result_bytes);
        Some(match result.failure() {
            Some(Failure::Panic) => {
                let panic = result.error().map_or_else(said, |panic| excerpt(&panic.to_string(), 400));
                (FaultKind::Panic, format!("it panicked ({panic}); return an error, or bound the argument"))
            }
            Some(Failure::Timeout) => {
                (FaultKind::Timeout, "it passed its own timeout; bound its work, or raise that timeout".into())
            }
            Some(Failure::InvalidInput) => (
                FaultKind::Refused,
                format!(
                    "its schema allows input that its type refuses ({}); say so with a bound, a pattern or a format",
                    said()
                ),
            ),
            Some(Failure::InvalidOutput) => {
                (FaultKind::InvalidOutput, format!("the API would refuse its result ({})", said()))
            }
            Some(Failure::Unavailable) => {
                (FaultKind::Unavailable, format!("it could not be called ({}); give the check a `context`", said()))
            }
            _ if bytes > cap => (
                FaultKind::Oversized,
                format!(
                    "its result is oversized, with {bytes} bytes where the cap is {cap}; return less, or bound the argument"
                ),
            ),
            Some(_) => return None,
            None => {
                let problems = self.output_check?(result.text())?;
                let message =
                    format!("its result is outside its output schema ({problems}); correct the value or the type");
                (FaultKind::InvalidOutput, message)
            }
        })
    }
}
