//! One case, and what the model did with it.

use std::fmt;

use serde_json::Value;
use toolwright::Toolbox;
use toolwright_core::internal::testing::{ACTION_KEY, functions};
use toolwright_core::internal::util::{excerpt, quoted};

use super::case::{Case, Choice, Expected};
use super::first_move::Call;

/// One request of an [`Evaluation`](crate::Evaluation), and what the model did. `Display` writes it in a line.
#[derive(Clone, Debug)]
pub struct Trial {
    pub(super) case: Case,
    pub(super) calls: Vec<(Choice, Value)>,
    /// What is wrong with the input of the right call.
    wrong_arguments: Option<String>,
}

impl Trial {
    /// What the model was asked.
    pub fn request(&self) -> &str {
        &self.case.request
    }

    /// Each tool that the model called, with the input that it sent.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.calls.iter().map(|(choice, input)| (choice.tool.as_str(), input))
    }

    /// Whether it called the right tool, or kept away from the wrong one.
    pub fn has_right_tool(&self) -> bool {
        let has_called = |choice: &Choice| self.calls.iter().any(|(chosen, _)| choice.covers(chosen));
        match &self.case.expected {
            Expected::Call(choice) => has_called(choice),
            Expected::AnythingBut(choice) => !has_called(choice),
            Expected::NoCall => self.calls.is_empty(),
        }
    }

    /// Whether the tool is right, and its input passes the schema and has the values that the case accepts.
    pub fn has_right_arguments(&self) -> bool {
        self.has_right_tool() && self.wrong_arguments.is_none()
    }

    pub(super) fn new(case: &Case, calls: Vec<Call>, toolbox: &Toolbox) -> Self {
        let all = functions(toolbox);
        let (mut chosen, mut verdicts) = (Vec::new(), Vec::new());
        for (tool, input) in calls {
            // An action comes after its tool.
            let function = all.iter().rfind(|function| {
                function.name() == tool && function.action().is_none_or(|action| input[ACTION_KEY] == action)
            });
            let choice = Choice { tool, action: function.and_then(|function| function.action()).map(str::to_owned) };
            if matches!(&case.expected, Expected::Call(expected) if expected.covers(&choice)) {
                let checked = function.map_or(Err("the toolbox lacks it".into()), |function| function.repaired(&input));
                let schema = function.and_then(|function| function.schema()).unwrap_or_default();
                verdicts.push(checked.and_then(|input| check_values(case, &input, &schema)));
            }
            chosen.push((choice, input));
        }
        let wrong_arguments = if verdicts.contains(&Ok(())) { None } else { verdicts.pop().and_then(Result::err) };
        Self { case: case.clone(), calls: chosen, wrong_arguments }
    }

    /// In words, without the input.
    pub(super) fn chosen(&self) -> String {
        let names: Vec<String> = self.calls.iter().map(|(choice, _)| choice.to_string()).collect();
        if names.is_empty() { "no tool".into() } else { excerpt(&names.join(" and "), 200) }
    }
}

fn check_values(case: &Case, input: &Value, schema: &Value) -> Result<(), String> {
    for (key, accepted) in &case.accepted {
        let (sent, property) = (&input[key], &schema["properties"][key]);
        let is_accepted = |value: &Value| {
            is_same(value, sent) || sent.is_null() && (value == "" || is_same(value, &property["default"]))
        };
        if accepted.iter().any(is_accepted) {
            continue;
        }
        return Err(match property {
            Value::Null if sent.is_null() => format!("the tool has no argument `{key}`; correct the case"),
            _ => format!("{key}: expected one of {}", Value::from(accepted.clone())),
        });
    }
    Ok(())
}

/// `5` is `5.0`, and case does not count.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => one.as_f64() == other.as_f64(),
        (Value::String(one), Value::String(other)) => one.to_lowercase() == other.to_lowercase(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, one)| other.get(key).is_some_and(|other| is_same(one, other)))
        }
        _ => one == other,
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} led to {}", quoted(self.request()), self.chosen())?;
        for (_, input) in self.calls().take(3) {
            write!(formatter, " {}", excerpt(&input.to_string(), 200))?;
        }
        match &self.wrong_arguments {
            _ if !self.has_right_tool() => write!(formatter, ": wrong, expected {}", self.case.expected),
            Some(fault) => write!(formatter, ": wrong arguments ({})", excerpt(fault, 200)),
            None => formatter.write_str(": right"),
        }
    }
}
