//! The one schema of a tool with several actions: a plain object with every action's arguments.

use serde_json::{Value, json};

use super::arguments::Argument;
use super::fault::Fault;
use super::input::Checker;
use super::input_schema::{INEXACT, InputSchema};
use super::keywords::required_set;
use super::origin::Origin;
use super::present::present;
use super::syntax::Syntax;
use super::walk::for_each_child;
use crate::rules::names::ACTION_KEY;
use crate::util::json::{Object, members};

/// Actions may differ in these and still share a key.
const BOUNDS: [&str; 9] =
    ["minimum", "maximum", "minLength", "maxLength", "pattern", "format", "minItems", "maxItems", "default"];

pub(crate) struct Action<'a> {
    pub(crate) name: &'a str,
    pub(crate) description: &'a str,
    pub(crate) schema: &'a Value,
}

/// One action's use of a key.
struct Use<'a> {
    action: &'a str,
    schema: &'a Value,
    is_required: bool,
}

impl Action<'_> {
    /// Its arguments, in words.
    pub(crate) fn takes(&self) -> String {
        let required = required_set(self.schema);
        let shown = |(key, _): (&String, _)| {
            format!("{key}{}", if required.contains(key.as_str()) { "" } else { " (optional)" })
        };
        let keys: Vec<String> = arguments_of(self.schema).map(shown).collect();
        if keys.is_empty() { "no arguments".into() } else { keys.join(", ") }
    }
}

fn arguments_of(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    members(&schema["properties"]).filter(|(key, property)| *key != ACTION_KEY && *property != false)
}

/// What an action's own check adds to its arguments: its name, and a refusal of the other actions' keys.
pub(crate) fn arguments_for_action<'a>(name: &str, other_keys: impl Iterator<Item = &'a str>) -> Vec<Argument<'a>> {
    let keywords = Object::from_iter([("const".to_owned(), name.into())]);
    let schema = |_: &mut _| schemars::json_schema!({ "type": "string" });
    let mut arguments =
        vec![Argument { key: ACTION_KEY, schema, syntax: None, is_flattened: false, is_optional: false, keywords }];
    for key in other_keys {
        let keywords = Object::new();
        arguments.push(Argument {
            key,
            schema: |_| false.into(),
            syntax: None,
            is_flattened: false,
            is_optional: true,
            keywords,
        });
    }
    arguments
}

/// Its checker looks only at the action, since each action checks the rest itself.
pub(crate) fn schema_for_actions(actions: &[Action<'_>], faults: &mut Vec<Fault>) -> InputSchema {
    let names: Vec<&str> = actions.iter().map(|action| action.name).collect();
    let lines: Vec<String> = actions.iter().map(line_for).collect();
    let mut root =
        json!({ "type": "object", "properties": {}, "required": [ACTION_KEY], "additionalProperties": true });
    root["properties"][ACTION_KEY] = json!({ "type": "string", "enum": names, "description": lines.join("\n") });
    let checker = Checker::new(&root, Origin::Derived, Syntax::PLAIN, &mut Vec::new());

    let mut full = json!({ "type": "object", "properties": root["properties"].take() });
    let mut required = vec![ACTION_KEY];
    for action in actions {
        for (key, _) in arguments_of(action.schema) {
            if full["properties"].get(key).is_some() {
                continue;
            }
            let uses = uses_of(key, actions);
            if uses.len() == actions.len() && uses.iter().all(|usage| usage.is_required) {
                required.push(key);
            }
            full["properties"][key] = shared_property(key, &uses, faults);
        }
        for (name, definition) in members(&action.schema["$defs"]) {
            if full.get("$defs").and_then(|known| known.get(name)).is_some_and(|other| other != definition) {
                faults.push(Fault::new(name, "two actions take different recursive types of this name; rename one"));
            }
            full["$defs"][name] = definition.clone();
        }
        if action.schema["additionalProperties"].is_object() || action.schema.get("patternProperties").is_some() {
            full["additionalProperties"] = json!({});
        }
    }
    full["required"] = required.into();
    // Each action has reported the faults of its own part.
    present(&mut full, &mut Vec::new());
    InputSchema { full, checker, unenforced: Vec::new(), origin: Origin::Derived, sent_checker: INEXACT }
}

fn line_for(action: &Action<'_>) -> String {
    let description = if action.description.is_empty() { String::new() } else { format!("{} ", action.description) };
    format!("{}: {description}Takes {}.", action.name, action.takes())
}

fn uses_of<'a>(key: &str, actions: &[Action<'a>]) -> Vec<Use<'a>> {
    let usage = |action: &Action<'a>| {
        let (_, schema) = arguments_of(action.schema).find(|(own, _)| *own == key)?;
        Some(Use { action: action.name, schema, is_required: required_set(action.schema).contains(key) })
    };
    actions.iter().filter_map(usage).collect()
}

/// Has the bounds that all uses share. The others, and who takes the key, go in its description.
fn shared_property(key: &str, uses: &[Use<'_>], faults: &mut Vec<Fault>) -> Value {
    let Some(first) = uses.first() else { return json!({}) };
    if let Some(other) = uses.iter().find(|other| bare_type(other.schema) != bare_type(first.schema)) {
        let message = format!(
            "the actions `{}` and `{}` take this key as different types; use one type, or give one another key with \
             `#[arg(rename)]`",
            first.action, other.action
        );
        faults.push(Fault::new(key, message));
    }
    let is_shared = |keyword: &str| uses.iter().all(|other| other.schema[keyword] == first.schema[keyword]);
    let mut groups: Vec<(Vec<&str>, String)> = Vec::new();
    for usage in uses {
        let own =
            members(usage.schema).filter(|(keyword, _)| BOUNDS.contains(&keyword.as_str()) && !is_shared(keyword));
        let bounds: Vec<String> = own.map(|(keyword, value)| format!("{keyword}: {value}")).collect();
        let mut text = usage.schema["description"].as_str().unwrap_or_default().to_owned();
        if !bounds.is_empty() {
            text = format!("{text} {{{}}}", bounds.join(", ")).trim_start().to_owned();
        }
        match groups.iter_mut().find(|(_, other)| *other == text) {
            Some((actions, _)) => actions.push(usage.action),
            None => groups.push((vec![usage.action], text)),
        }
    }
    let line = |(actions, text): &(Vec<&str>, String)| {
        format!("For {}{}{text}", actions.join(", "), if text.is_empty() { "." } else { ": " })
    };
    let kept = members(first.schema).filter(|(keyword, _)| !BOUNDS.contains(&keyword.as_str()) || is_shared(keyword));
    let mut property: Object = kept.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
    property.insert("description".into(), groups.iter().map(line).collect::<Vec<_>>().join("\n").into());
    property.into()
}

/// Without its own bounds, and without descriptions at any depth.
fn bare_type(schema: &Value) -> Value {
    fn undescribe(schema: &mut Value) {
        let Value::Object(keywords) = schema else { return };
        keywords.retain(|keyword, _| keyword != "description");
        for (keyword, value) in keywords {
            for_each_child(keyword, value, &mut |child, _| undescribe(child));
        }
    }
    let own = members(schema).filter(|(keyword, _)| !BOUNDS.contains(&keyword.as_str()));
    let mut bare: Value = own.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
    undescribe(&mut bare);
    bare
}
