//! Guesses what a value was meant to be, when it has one level too many or too few. The repairer tries each guess.

use serde_json::Value;

use super::node::{Node, ObjectRules, Others, Types, leaves};
use super::validator::Validator;
use crate::util::json::{Object, is_blank};

/// A wrapper with one of these words in its key changes what its content means.
const NEGATIONS: [&str; 12] =
    ["not", "no", "nor", "none", "never", "except", "exclude", "excluding", "without", "unless", "ignore", "skip"];

/// Where a value stands.
#[derive(Clone, Copy)]
pub(super) enum Slot<'a> {
    Member(&'a str),
    /// In a list, `[1, 2]` could mean `[[1, 2]]` or `[[1], [2]]`.
    Item,
    Other,
}

pub(super) fn guesses(validator: &mut Validator<'_>, node: &Node, value: &Value, slot: Slot<'_>) -> Vec<Value> {
    let mut guesses = Vec::new();
    let is_admitted = node.types.admit(value);
    match (value, &node.object) {
        (Value::Object(object), Some(rules)) if is_admitted => {
            guesses.extend(unwrapped(validator, rules, object));
            guesses.extend(gathered(validator.nodes, rules, object));
        }
        _ if is_admitted => {}
        (Value::Array(items), _) if items.len() == 1 && !items[0].is_null() => guesses.push(items[0].clone()),
        (Value::Object(object), _) if object.len() == 1 => {
            if let Slot::Member(key) = slot {
                guesses.extend(object.get(key).cloned());
            }
        }
        _ => {}
    }
    if !is_admitted && !matches!(slot, Slot::Item) && is_one_item(validator.nodes, node, value) {
        guesses.push(Value::Array(vec![value.clone()]));
    }
    guesses
}

/// Whether `value` can only be a single item of the list that `node` wants.
fn is_one_item(nodes: &[Node], node: &Node, value: &Value) -> bool {
    if !node.types.has(Types::ARRAY) || !node.prefix_items.is_empty() {
        return false;
    }
    match value {
        Value::Null => false,
        // It may be several items, a list that was cut off, or a word for none.
        Value::String(text) => {
            let is_nothing = ["null", "none"].iter().any(|word| text.trim().eq_ignore_ascii_case(word));
            !is_blank(text)
                && !is_nothing
                && !text.contains([',', ';', '\n'])
                && !text.trim_start().starts_with(['[', '{'])
        }
        Value::Object(object) => {
            let items = node.items.map_or(Vec::new(), |id| forms(nodes, &nodes[id]));
            !object.is_empty()
                && items.iter().any(|item| item.object.as_ref().is_some_and(|rules| lists_all(rules, object)))
        }
        _ => true,
    }
}

/// `{"arguments": {"city": "Rome"}}` for `{"city": "Rome"}`.
fn unwrapped(validator: &mut Validator<'_>, rules: &ObjectRules, object: &Object) -> Option<Value> {
    if object.len() != 1 {
        return None;
    }
    let (key, inner) = object.iter().next()?;
    let is_negation = |word: &str| NEGATIONS.contains(&word.to_lowercase().as_str());
    if is_listed(rules, key)
        || matches!(rules.others, Others::Checked(_))
        || key.split(['_', '-', '$']).any(is_negation)
    {
        return None;
    }
    let inner = match inner {
        Value::String(text) => super::text::read(text).filter(|reading| reading.losses.is_empty())?.value,
        _ => inner.clone(),
    };
    // It may as well be a property under a wrong key.
    let fits_a_property = rules.properties.iter().any(|property| validator.accepts(property.node, &inner));
    if lists_all(rules, inner.as_object()?) && !fits_a_property { Some(inner) } else { None }
}

/// `{"airline": "AZ"}` for `{"filters": {"airline": "AZ"}}`.
fn gathered(nodes: &[Node], rules: &ObjectRules, object: &Object) -> Option<Value> {
    if !matches!(rules.others, Others::Unknown | Others::Refused) || object.keys().all(|key| is_listed(rules, key)) {
        return None;
    }
    let (mut own, strays): (Object, Object) = object.clone().into_iter().partition(|(key, _)| is_listed(rules, key));
    let mut homes = rules.properties.iter().filter(|property| {
        let is_home = |form: &&Node| form.object.as_ref().is_some_and(|inner| lists_all(inner, &strays));
        forms(nodes, &nodes[property.node]).iter().any(is_home)
    });
    // Into an optional property, the keys would switch on something that was never named.
    let home = homes.next().filter(|home| home.is_required && !own.contains_key(&home.key))?;
    if homes.next().is_some() {
        return None;
    }
    own.insert(home.key.clone(), strays.into());
    Some(own.into())
}

/// The node, or its branches.
fn forms<'a>(nodes: &'a [Node], node: &'a Node) -> Vec<&'a Node> {
    if node.branches.is_empty() { vec![node] } else { leaves(nodes, node).into_iter().map(|id| &nodes[id]).collect() }
}

fn is_listed(rules: &ObjectRules, key: &str) -> bool {
    rules.property(key).is_some()
        || rules.required_only.contains(key)
        || rules.originals.contains_key(key)
        || rules.patterns_for(key).next().is_some()
}

fn lists_all(rules: &ObjectRules, object: &Object) -> bool {
    object.keys().all(|key| is_listed(rules, key))
}
