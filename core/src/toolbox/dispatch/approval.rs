//! Asks the approval hook, about the input exactly as the tool will get it.

use serde_json::Value;

use super::failures::{invalid_input, panicked};
use super::invoke::{input_of, start};
use crate::content::{ToolCall, ToolResult};
use crate::schema::{Leniency, schema_for_arguments};
use crate::tool::{Call, ToolKind};
use crate::toolbox::entry::Entry;
use crate::toolbox::settings::{Decision, Settings};
use crate::util::guard::{BoxFuture, Caught, catch};
use crate::util::json::{elements, members};

/// The decision and the input that it is about, or the result for a call that nobody should be asked about.
type Asked = Result<(Decision, Value), Box<ToolResult>>;

/// The builder sets it with the hook, so that a program without one does not link it.
pub(crate) type Ask =
    for<'a> fn(&'a Entry, &'a Settings, &'a ToolCall<'a>, &'a Call, &'a Value) -> BoxFuture<'a, Asked>;

pub(crate) const ASK: Ask =
    |entry, settings, tool_call, call, checked| Box::pin(ask(entry, settings, tool_call, call, checked));

async fn ask(entry: &Entry, settings: &Settings, tool_call: &ToolCall<'_>, call: &Call, checked: &Value) -> Asked {
    // A default need not be a value that the model could send. The tool then applies it by itself.
    let is_usable = async |input: &Value| {
        entry.checker.check(input, Leniency { repairs: false, ..settings.leniency }).is_ok()
            && parse_only(entry, settings, tool_call, call, input).await.is_ok()
    };
    let defaults = missing_defaults(entry, checked);
    let mut input = with_defaults(checked, &defaults);
    if !is_usable(&input).await {
        parse_only(entry, settings, tool_call, call, checked).await?;
        input = checked.clone();
        for default in defaults.chunks(1) {
            let filled = with_defaults(&input, default);
            if is_usable(&filled).await {
                input = filled;
            }
        }
    }
    let asking = Caught::new(|| match &settings.approval {
        Some(hook) if entry.tool.flags.approval => hook(call.clone(), input.clone()),
        _ => Box::pin(std::future::ready(Decision::Later)),
    });
    match asking.await {
        // It has no function to run, so it waits for its result.
        Ok(Decision::Allow) if entry.tool.flags.external => Ok((Decision::Later, input)),
        Ok(decision) => Ok((decision, input)),
        Err(panic) => Err(Box::new(panicked(tool_call, "did not run, because its approval hook panicked", panic))),
    }
}

/// Reads the arguments into their types, without calling the function.
async fn parse_only(
    entry: &Entry,
    settings: &Settings,
    tool_call: &ToolCall<'_>,
    call: &Call,
    value: &Value,
) -> Result<(), Box<ToolResult>> {
    if !matches!(entry.tool.kind, ToolKind::Declared { .. }) {
        return Ok(());
    }
    let input = input_of(entry, value, &settings.state, call).for_parsing_only();
    if let Err(panic) = start(entry, &input, value, call).await {
        return Err(Box::new(panicked(tool_call, "did not run, because reading its input panicked", panic)));
    }
    let problems = input.take_problems();
    if problems.count() == 0 { Ok(()) } else { Err(Box::new(invalid_input(entry, tool_call, &problems))) }
}

/// The object, as a JSON pointer, the key and the value.
type MissingDefault = (String, String, Value);

fn with_defaults(input: &Value, defaults: &[MissingDefault]) -> Value {
    let mut filled = input.clone();
    for (pointer, key, default) in defaults {
        if let Some(Value::Object(object)) = filled.pointer_mut(pointer) {
            object.insert(key.clone(), default.clone());
        }
    }
    filled
}

/// The schema is made again, since a default such as the time or a new id differs from call to call.
fn missing_defaults(entry: &Entry, input: &Value) -> Vec<MissingDefault> {
    let mut missing = Vec::new();
    if let (ToolKind::Declared { spec, .. }, Some(schema)) = (&entry.tool.kind, &entry.schema) {
        find_missing(schema, input, "", &mut missing);
        if !missing.is_empty()
            && let Ok(Some((schema, _))) = catch(|| schema_for_arguments(&spec.arguments(), &mut Vec::new()))
        {
            missing.clear();
            find_missing(&schema.full, input, "", &mut missing);
        }
        for (key, default) in spec.unshown_defaults().filter(|(key, _)| input.get(key).is_none()) {
            missing.extend(
                catch(default)
                    .ok()
                    .filter(|value| !value.is_null())
                    .map(|value| (String::new(), key.to_owned(), value)),
            );
        }
    }
    missing
}

/// Items of a list are left alone: one default would have to stand for many calls of its function.
fn find_missing(schema: &Value, input: &Value, pointer: &str, missing: &mut Vec<MissingDefault>) {
    let Some(object) = input.as_object() else { return };
    for (key, property) in members(&schema["properties"]) {
        match object.get(key) {
            Some(value) => {
                let step = key.replace('~', "~0").replace('/', "~1");
                find_missing(property, value, &format!("{pointer}/{step}"), missing);
            }
            None if property["default"].is_null() => {}
            None => missing.push((pointer.to_owned(), key.clone(), property["default"].clone())),
        }
    }
    // A branch applies if its tags match, and no other does.
    let has_its_tags = |branch: &&Value| {
        let mut tags = members(&branch["properties"]).filter_map(|(key, property)| Some((key, property.get("const")?)));
        branch.get("properties").is_some() && tags.all(|(key, tag)| object.get(key) == Some(tag))
    };
    let branches = elements(&schema["anyOf"]).iter().chain(elements(&schema["oneOf"]));
    if let [branch] = branches.filter(has_its_tags).collect::<Vec<_>>()[..] {
        find_missing(branch, input, pointer, missing);
    }
}
