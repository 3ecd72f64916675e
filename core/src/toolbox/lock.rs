//! Compares a toolbox's definitions with a file, so that a change to the prompt shows in review.

use std::collections::HashMap;
use std::path::Path;
use std::{fmt, fs, io};

use serde_json::Value;

use super::index::ToolIndex;
use crate::schema::{changed_value, compare};
use crate::stored::lock;
use crate::util::json::{Object, elements, members};
use crate::util::sort::sorted_set;
use crate::wire::anthropic::definitions::EntryRef;

const UPDATE_VARIABLE: &str = "TOOLWRIGHT_UPDATE";

/// Why [`Toolbox::check_lock`](crate::Toolbox::check_lock) failed. `Display` writes each change and the repair.
#[derive(Clone)]
pub struct LockError(String);

impl fmt::Display for LockError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The same as `Display`, since `unwrap` and a test that returns the error print this.
impl fmt::Debug for LockError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for LockError {}

/// What a lock file holds of one tool.
struct Locked<'a> {
    entry: EntryRef<'a>,
    /// The schemas that check its input: its own under `""`, or those of its actions.
    inputs: HashMap<&'a str, &'a Value>,
}

pub(super) fn check_lock(tools: &ToolIndex, definitions: &[Value], path: &Path) -> Result<(), LockError> {
    let current = lock_of(tools, definitions);
    let fail = |problem: String| LockError(format!("the lock file {}: {problem}", path.display()));
    if std::env::var_os(UPDATE_VARIABLE).is_some_and(|value| value == "1") {
        let written = fs::write(path, format!("{current:#}\n"));
        return written.map_err(|error| fail(format!("it cannot be written ({error}); check its folder")));
    }
    let write_it = format!("run this again with {UPDATE_VARIABLE}=1, and commit the file");
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => fail(format!("it is missing; {write_it}")),
        _ => fail(format!("it cannot be read ({error}); check the path")),
    })?;
    let locked: Value = text
        .trim_start_matches('\u{feff}')
        .parse()
        .map_err(|error| fail(format!("it is not JSON ({error}), as after a merge conflict; {write_it}")))?;
    match locked[lock::KEYS[0]].as_u64() {
        Some(lock::VERSION) => {}
        Some(version @ 2..) => {
            return Err(fail(format!("it has format {version}, which is newer; upgrade toolwright")));
        }
        _ => return Err(fail(format!("toolwright did not write it; give another path, or {write_it}"))),
    }
    let changes = all_changes(&locked, &current, "");
    if changes.is_empty() {
        return Ok(());
    }
    Err(fail(format!(
        "the tools have changed\n{changes}A change to a definition loses the prompt cache, and the thinking of saved \
         conversations. If you mean it, {write_it}."
    )))
}

pub(crate) fn lock_of(tools: &ToolIndex, definitions: &[Value]) -> Value {
    let mut lock = lock::write(definitions.into(), inputs(tools, definitions).into());
    for entry in tools.iter() {
        if let Some(agent) = &entry.tool.agent {
            lock[lock::AGENTS][entry.name()] = agent.lock.clone();
        }
    }
    lock
}

/// `path` names the sub-agents that these locks are inside. A file of the second release has none, and so locks none.
fn all_changes(old: &Value, new: &Value, path: &str) -> String {
    let mut text = changes(&read(old), &read(new), path);
    for (name, old) in members(&old[lock::AGENTS]) {
        let new = &new[lock::AGENTS][name];
        if old[lock::SYSTEM] != new[lock::SYSTEM] {
            text += &format!("- `{path}{name}`: the sub-agent's system prompt has changed\n");
        }
        text += &all_changes(old, new, &format!("{path}{name}/"));
    }
    text
}

fn inputs(tools: &ToolIndex, definitions: &[Value]) -> Object {
    let mut inputs = Object::new();
    for definition in definitions.iter().map(EntryRef) {
        let Some(tool) = definition.name().and_then(|name| tools.get(name)) else { continue };
        for entry in tool.runnable() {
            let name = match &entry.action {
                Some(action) => format!("{}.{}", tool.name(), action.name),
                None if definition.strict_schema().is_some() => tool.name().to_owned(),
                None => continue,
            };
            inputs.extend(entry.own_schema().map(|schema| (name, schema)));
        }
    }
    inputs
}

fn read(file: &Value) -> HashMap<&str, Locked<'_>> {
    let [_, tools, inputs] = lock::KEYS.map(|key| &file[key]);
    let mut locked = HashMap::new();
    for entry in elements(tools).iter().map(EntryRef) {
        locked.insert(entry.name_in_toolbox(), Locked { entry, inputs: HashMap::new() });
    }
    for (name, schema) in members(inputs) {
        let (tool, action) = name.split_once('.').unwrap_or((name, ""));
        if let Some(tool) = locked.get_mut(tool) {
            tool.inputs.insert(action, schema);
        }
    }
    for tool in locked.values_mut().filter(|tool| tool.inputs.is_empty()) {
        tool.inputs.insert("", tool.entry.schema());
    }
    locked
}

fn changes(old: &HashMap<&str, Locked<'_>>, new: &HashMap<&str, Locked<'_>>, path: &str) -> String {
    let mut text = String::new();
    for name in sorted_set(old.keys().chain(new.keys()).collect()) {
        let (lines, may_refuse) = match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) => tool_changes(old, new),
            (Some(_), None) => (vec!["the tool is gone".to_owned()], true),
            _ => (vec!["the tool is new".to_owned()], false),
        };
        if !lines.is_empty() {
            let verdict = if may_refuse { "earlier calls may now be refused" } else { "earlier calls are still valid" };
            text += &format!("- `{path}{name}`: {verdict}\n  - {}\n", lines.join("\n  - "));
        }
    }
    text
}

/// The changes in words, and whether one may refuse an earlier call.
fn tool_changes(old: &Locked<'_>, new: &Locked<'_>) -> (Vec<String>, bool) {
    let (mut lines, mut may_refuse) = (Vec::new(), new.entry.may_refuse_calls_of(old.entry));
    for field in sorted_set(old.entry.other_fields().chain(new.entry.other_fields()).collect()) {
        let (before, after) = (&old.entry.0[field], &new.entry.0[field]);
        if before != after {
            lines.push(changed_value(field, before, after));
        }
    }
    let fields = lines.len();
    for action in sorted_set(old.inputs.keys().chain(new.inputs.keys()).collect()) {
        let label =
            if action.is_empty() { "the input without an action".to_owned() } else { format!("the action `{action}`") };
        let (Some(before), Some(after)) = (old.inputs.get(action), new.inputs.get(action)) else {
            let is_gone = old.inputs.contains_key(action);
            may_refuse |= is_gone;
            lines.push(format!("{label} is {}", if is_gone { "gone" } else { "new" }));
            continue;
        };
        for difference in compare(before, after) {
            may_refuse |= difference.may_refuse_old_input;
            lines.push(if action.is_empty() { difference.words } else { format!("in {label}, {}", difference.words) });
        }
    }
    // What is sent can change by itself, as when an action's description does.
    if lines.len() == fields && old.entry.strict_schema().is_some() == new.entry.strict_schema().is_some() {
        lines.extend(compare(old.entry.schema(), new.entry.schema()).into_iter().map(|difference| difference.words));
    }
    (lines, may_refuse)
}
