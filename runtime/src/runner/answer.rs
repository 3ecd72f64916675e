//! A final answer as a Rust type.

use std::any::type_name;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::outcome::{Outcome, RunError, Stop};
use super::run::Run;
use super::scope::Origin;
use super::settings::Settings;
use crate::conversation::{Conversation, End};
use crate::schema::{Argument, Checker, Fault, Leniency, Problems, Step, schema_for_arguments, steps_of};
use crate::store::Journal;
use crate::transport::Transport;
use crate::util::json::Object;

/// How often an answer that fails our checks is asked for again.
const MAX_RETRIES: usize = 2;
/// The API wants an object, so any other type stands under this key.
const KEY: &str = "value";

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

struct Format {
    strict: Value,
    checker: Checker,
    is_wrapped: bool,
}

pub(super) async fn answer<A: DeserializeOwned + JsonSchema>(
    transport: &impl Transport,
    settings: &Settings,
    conversation: &mut Conversation,
    journal: Option<&Journal>,
) -> Result<Answer<A>, RunError> {
    let format =
        Format::new(SchemaGenerator::subschema_for::<A>).map_err(|faults| refuse_type(type_name::<A>(), &faults))?;
    let mut settings = settings.clone();
    settings.body_mut().set_output_schema(format.strict.clone());
    settings.checks_answer = true;
    let leniency = settings.turn.toolbox.dispatcher().settings.leniency;
    let mut run = Run::new(transport, &settings, conversation, Origin { journal, ..Origin::default() });
    let mut retries = 0;
    loop {
        let outcome = run.finish().await?;
        if outcome.stop() != &Stop::Finished {
            return Err(RunError::NoAnswer(Box::new(outcome)));
        }
        let problems = match format.read(outcome.text(), leniency) {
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

fn refuse_type(name: &str, faults: &[Fault]) -> RunError {
    let line = |fault: &Fault| {
        let place = if fault.path.is_empty() { String::new() } else { format!("at `{}`: ", fault.path) };
        format!("\n- {place}{}", fault.message.trim_end_matches(", or remove `strict`"))
    };
    let lines: String = faults.iter().map(line).collect();
    RunError::InvalidSettings(format!("`{name}` cannot be an answer, which has the rules of a strict tool:{lines}"))
}

impl Format {
    fn new(schema: fn(&mut SchemaGenerator) -> Schema) -> Result<Self, Vec<Fault>> {
        let read = |is_flattened: bool, faults: &mut Vec<Fault>| {
            let argument = Argument { key: KEY, schema, is_flattened, is_optional: false, keywords: Object::new() };
            schema_for_arguments(&[argument], faults).filter(|_| faults.is_empty())
        };
        let mut faults = Vec::new();
        let own = read(true, &mut Vec::new());
        let is_wrapped = own.is_none();
        let Some((mut schema, _)) = own.or_else(|| read(false, &mut faults)) else { return Err(faults) };
        let (strict, _) = schema.strict(&mut faults);
        faults.append(&mut schema.unenforced);
        if faults.is_empty() { Ok(Self { strict, checker: schema.checker, is_wrapped }) } else { Err(faults) }
    }

    fn read<A: DeserializeOwned>(&self, text: &str, leniency: Leniency) -> Result<A, Problems> {
        let checked = self.checker.check_text(without_fence(text), leniency)?;
        let own = if self.is_wrapped { &checked[KEY] } else { &checked };
        serde_path_to_error::deserialize(own).map_err(|error| {
            let wrapper = if self.is_wrapped { Some(Step::Key(KEY)) } else { None };
            let steps: Vec<Step<'_>> = wrapper.into_iter().chain(steps_of(error.path())).collect();
            let mut problems = Problems::default();
            self.checker.explain(&checked, &steps, &error.inner().to_string(), &mut problems);
            problems
        })
    }
}

/// A model that is only asked for JSON may put it in a block of Markdown.
fn without_fence(text: &str) -> &str {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(text, |json| json.trim_start_matches("json"))
}
