//! A final answer as a Rust type.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use toolwright_core::internal::{AnswerFormat, TurnExt};

use super::outcome::{Outcome, RunError, Stop};
use super::run::Run;
use super::scope::RunOrigin;
use super::settings::Settings;
use crate::conversation::{Conversation, End};
use crate::store::Journal;
use crate::transport::Transport;

/// How often an answer that fails our checks is asked for again.
const MAX_RETRIES: usize = 2;

/// The typed end of a run, from [`Runner::answer`](crate::Runner::answer).
#[derive(Clone, Debug)]
pub struct Answer<T> {
    value: T,
    outcome: Outcome,
}

impl<T> Answer<T> {
    /// The answer.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// The answer, by value.
    pub fn into_value(self) -> T {
        self.value
    }

    /// The answer's text, and the usage of the whole run.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}

pub(super) async fn answer<A: DeserializeOwned + JsonSchema>(
    transport: &impl Transport,
    settings: &Settings,
    conversation: &mut Conversation,
    journal: Option<&Journal>,
) -> Result<Answer<A>, RunError> {
    let format = AnswerFormat::new::<A>(settings.turn.toolbox()).map_err(RunError::InvalidSettings)?;
    let mut settings = settings.clone();
    settings.body_mut().set_output_schema(format.schema().clone());
    settings.checks_answer = true;
    let mut run = Run::new(transport, &settings, conversation, RunOrigin { journal, ..RunOrigin::default() });
    let mut retries = 0;
    loop {
        let outcome = run.finish().await?;
        if outcome.stop() != &Stop::Finished {
            return Err(RunError::NoAnswer(Box::new(outcome)));
        }
        let problems = match format.read(outcome.text()) {
            Ok(value) => {
                run.end_answer(End::None).await?;
                return Ok(Answer { value, outcome });
            }
            Err(problems) => problems,
        };
        retries += 1;
        let request =
            format!("[Your answer is invalid. Correct this and give the whole answer again:{}]", problems.as_list());
        if retries > MAX_RETRIES || run.conversation_mut().push_user(request).is_err() {
            run.end_answer(End::Stopped).await?;
            return Err(RunError::InvalidAnswer(problems.inline()));
        }
    }
}
