//! Reads a model's final answer into a Rust type, with the checks and repairs of a tool's input.

use std::any::type_name;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::schema::{Argument, Checker, Fault, Leniency, Problems, Step, Syntax, schema_for_arguments, steps_of};
use crate::toolbox::Toolbox;
use crate::util::json::Object;

/// The API wants an object, so any other type stands under this key.
const KEY: &str = "value";

pub struct AnswerFormat {
    strict: Value,
    checker: Checker,
    leniency: Leniency,
    is_wrapped: bool,
}

impl AnswerFormat {
    /// `Err` says why `A` cannot be an answer.
    pub fn new<A: JsonSchema>(toolbox: &Toolbox) -> Result<Self, String> {
        let leniency = toolbox.dispatcher().settings.leniency;
        Self::from_schema(SchemaGenerator::subschema_for::<A>, leniency)
            .map_err(|faults| refusal(type_name::<A>(), &faults))
    }

    pub fn schema(&self) -> &Value {
        &self.strict
    }

    pub fn read<A: DeserializeOwned>(&self, text: &str) -> Result<A, Problems> {
        let checked = self.checker.check_text(without_fence(text), self.leniency)?;
        let own = if self.is_wrapped { &checked[KEY] } else { &checked };
        serde_path_to_error::deserialize(own).map_err(|error| {
            let wrapper = if self.is_wrapped { Some(Step::Key(KEY)) } else { None };
            let steps: Vec<Step<'_>> = wrapper.into_iter().chain(steps_of(error.path())).collect();
            let mut problems = Problems::default();
            self.checker.explain(&checked, &steps, &error.inner().to_string(), &mut problems);
            problems
        })
    }

    fn from_schema(schema: fn(&mut SchemaGenerator) -> Schema, leniency: Leniency) -> Result<Self, Vec<Fault>> {
        let read = |is_flattened: bool, faults: &mut Vec<Fault>| {
            let argument = Argument {
                key: KEY,
                schema,
                syntax: Some(Syntax::FULL),
                is_flattened,
                is_optional: false,
                keywords: Object::new(),
            };
            let read = schema_for_arguments(&[argument], faults);
            if faults.is_empty() { read } else { None }
        };
        let mut faults = Vec::new();
        let own = read(true, &mut Vec::new());
        let is_wrapped = own.is_none();
        let Some((mut schema, _)) = own.or_else(|| read(false, &mut faults)) else { return Err(faults) };
        let (strict, _) = schema.strict(&mut faults);
        faults.append(&mut schema.unenforced);
        if faults.is_empty() { Ok(Self { strict, checker: schema.checker, leniency, is_wrapped }) } else { Err(faults) }
    }
}

fn refusal(name: &str, faults: &[Fault]) -> String {
    let mut text = format!("`{name}` cannot be an answer, which has the rules of a strict tool:");
    for fault in faults {
        let place = if fault.path.is_empty() { String::new() } else { format!("at `{}`: ", fault.path) };
        text += &format!("\n- {place}{}", fault.message.trim_end_matches(", or remove `strict`"));
    }
    text
}

/// A model that is only asked for JSON may put it in a block of Markdown.
fn without_fence(text: &str) -> &str {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(text, |json| json.trim_start_matches("json"))
}
