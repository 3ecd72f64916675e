//! Hashes of `tools` and `system`, which thinking blocks are bound to.

use serde_json::{Value, json};
use toolwright_core::internal::util::{Fnv, members, sort_by};
use toolwright_core::internal::wire::EntryRef;

use super::rewrite::drop_breakpoint;

/// Leaves out what the API lets a client change: cache markers, the order of keys, and deferred tools.
pub(crate) fn prefix_hash(tools: &[Value], system: &Value) -> Fnv {
    let mut hash = Fnv::new();
    for tool in tools.iter().filter(|tool| !EntryRef(tool).is_deferred()) {
        add_entry(&mut hash, tool);
    }
    match system {
        Value::Null => {}
        Value::Array(blocks) => {
            for block in blocks {
                add_entry(&mut hash, block);
            }
        }
        // A string can take a cache marker only as a block.
        text => add_entry(&mut hash, &json!({ "type": "text", "text": text })),
    }
    hash
}

/// Adds a tool or a block of `system`.
pub(crate) fn add_entry(hash: &mut Fnv, entry: &Value) {
    add_object(hash, members(entry).filter(|(key, _)| *key != "cache_control").collect());
}

/// What the first release stored: with the cache markers, and as it would have been before they were added.
pub(crate) fn first_release_hashes(tools: &[Value], system: &Value) -> [u64; 2] {
    let mut prefix = json!([tools, system]);
    let marked = Fnv::of(&prefix.to_string());
    for list in prefix.as_array_mut().into_iter().flatten() {
        list.as_array_mut().into_iter().flatten().for_each(drop_breakpoint);
    }
    [marked, Fnv::of(&prefix.to_string())]
}

fn add_object(hash: &mut Fnv, mut fields: Vec<(&String, &Value)>) {
    sort_by(&mut fields, |(one, _), (other, _)| one.cmp(other));
    hash.write("{");
    for (key, value) in fields {
        hash.write(key);
        hash.write(":");
        add_value(hash, value);
    }
    hash.write("}");
}

fn add_value(hash: &mut Fnv, value: &Value) {
    match value {
        Value::Object(object) => add_object(hash, object.iter().collect()),
        Value::Array(items) => {
            hash.write("[");
            for item in items {
                add_value(hash, item);
            }
            hash.write("]");
        }
        scalar => hash.write(&scalar.to_string()),
    }
    hash.write(",");
}
