//! Gives back their own names to the keys that the model knows by an alias.

use std::collections::HashSet;

use serde_json::Value;

use super::node::{Id, Limit, Node, ObjectRules};
use super::number::is_same;
use super::validator::Validator;

/// A schema that lists keys with aliases.
#[derive(Clone, Copy)]
pub(super) struct Aliased {
    pub(super) root: Id,
    /// A pointer, so that a program without foreign tools does not link it.
    pub(super) restore_keys: fn(&mut Validator<'_>, Vec<Id>, &mut Value) -> Result<(), String>,
}

impl Aliased {
    pub(super) fn new(root: Id) -> Self {
        Self { root, restore_keys }
    }
}

/// A key is renamed only where a schema lists it, so free-form data stays as it is. `value` is within the limits.
///
/// `Err` is an alias that came beside its original, with another value.
fn restore_keys(validator: &mut Validator<'_>, ids: Vec<Id>, value: &mut Value) -> Result<(), String> {
    if ids.is_empty() || !value.is_object() && !value.is_array() {
        return Ok(());
    }
    let nodes = all_in_place(validator, ids);
    if let Value::Array(items) = value {
        for (index, item) in items.iter_mut().enumerate() {
            if !validator.spend(nodes.len()) {
                break;
            }
            let own = nodes.iter().filter_map(|node| node.item(index));
            restore_keys(validator, own.chain(for_any_child(&nodes)).collect(), item)?;
        }
    }
    let Value::Object(object) = value else { return Ok(()) };
    let rules: Vec<&ObjectRules> = nodes.iter().filter_map(|node| node.object.as_deref()).collect();
    for (sent, mut member) in std::mem::take(object) {
        if !validator.spend(nodes.len()) {
            break;
        }
        let key = rules.iter().find_map(|rules| rules.originals.get(&sent)).unwrap_or(&sent);
        let own = rules.iter().filter_map(|rules| validator.schemas_for(rules, key)).flatten();
        let ids = own.chain(for_any_child(&nodes)).collect();
        restore_keys(validator, ids, &mut member)?;
        if object.get(key).is_some_and(|other| !is_same(other, &member)) {
            return Err(rules.iter().find_map(|rules| rules.aliases.get(key)).unwrap_or(key).clone());
        }
        object.insert(key.clone(), member);
    }
    Ok(())
}

/// Whether they fit is not yet known, so every branch counts.
pub(super) fn all_in_place<'a>(validator: &mut Validator<'a>, mut pending: Vec<Id>) -> Vec<&'a Node> {
    let (mut seen, mut nodes) = (HashSet::new(), Vec::new());
    while let Some(id) = pending.pop() {
        if seen.insert(id) && validator.spend(1) {
            nodes.push(&validator.nodes[id]);
            pending.extend(validator.nodes[id].in_place());
        }
    }
    nodes
}

fn for_any_child<'a>(nodes: &'a [&'a Node]) -> impl Iterator<Item = Id> + 'a {
    nodes.iter().flat_map(|node| &node.limits).filter_map(|limit| match limit {
        Limit::Contains(id, _) | Limit::Unevaluated(_, id) => Some(*id),
        _ => None,
    })
}
