//! Changes to the tools as blocks of a system message, so that `tools` can stay as it was first sent.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwright_core::internal::util::type_of;
use toolwright_core::internal::wire::EntryRef;

use super::rewrite::drop_breakpoint;
use crate::util::tree::tree;

pub(crate) const INLINE_TOOLS_BETA: &str = "inline-tools-2026-09-15";
const ADDITION: &str = "tool_addition";

/// The tool that a block adds or removes, and its definition if it adds one.
pub(crate) fn read_change(block: &Value) -> Option<(&str, Option<&Value>)> {
    match type_of(block) {
        ADDITION => {
            let definition = &block["tool"]["definition"];
            Some((EntryRef(definition).name()?, Some(definition)))
        }
        "tool_removal" => Some((block["tool"]["name"].as_str()?, None)),
        _ => None,
    }
}

/// The blocks that lead from `first` and the `earlier` blocks to `wanted`. `None` if blocks cannot express that.
pub(crate) fn changes_to<'a>(
    first: &'a [Value],
    earlier: impl Iterator<Item = &'a Value>,
    wanted: &[Value],
    fits_limits: &dyn Fn(&[Value]) -> bool,
) -> Option<Vec<Value>> {
    let by_name = |entries: &[Value]| -> BTreeMap<String, Value> {
        tree(entries.iter().map(|entry| (EntryRef(entry).name_in_toolbox().to_owned(), unmarked(entry))))
    };
    let (mut offered, wanted) = (by_name(first), by_name(wanted));
    let mut ever_defined: Vec<Value> = offered.values().cloned().collect();
    for (name, definition) in earlier.filter_map(read_change) {
        ever_defined.extend(definition.cloned());
        match definition {
            Some(definition) => offered.insert(name.to_owned(), definition.clone()),
            None => offered.remove(name),
        };
    }
    // A toolset has no name to go by, and a deferred tool can change in `tools` as long as nothing has loaded it.
    let can_change = |entry: &Value| EntryRef(entry).name().is_some() && !EntryRef(entry).is_deferred();
    let mut blocks = Vec::new();
    for (name, entry) in offered.iter().filter(|(name, _)| !wanted.contains_key(*name)) {
        if !can_change(entry) {
            return None;
        }
        blocks.push(json!({ "type": "tool_removal", "tool": { "type": "tool_reference", "name": name } }));
    }
    for (name, entry) in wanted.iter().filter(|(name, entry)| offered.get(*name) != Some(entry)) {
        let conflicts = |other: &Value| {
            EntryRef(other).name() == Some(name) && (type_of(other) != type_of(entry) || !can_change(other))
        };
        if !can_change(entry) || type_of(entry).starts_with("computer") || ever_defined.iter().any(conflicts) {
            return None;
        }
        blocks.push(json!({ "type": ADDITION, "tool": { "type": "tool_definition", "definition": entry } }));
        ever_defined.push(entry.clone());
    }
    // Whether a removed tool still counts is not documented, so every definition does here.
    if blocks.is_empty() || fits_limits(&ever_defined) { Some(blocks) } else { None }
}

fn unmarked(entry: &Value) -> Value {
    let mut entry = entry.clone();
    drop_breakpoint(&mut entry);
    entry
}
