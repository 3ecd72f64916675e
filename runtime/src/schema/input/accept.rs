//! The read-only pass: does a value satisfy a node as it stands?

use std::collections::HashSet;

use serde_json::Value;

use super::Step;
use super::node::{Id, Limit, Node, ObjectRules, Others, Types};
use super::number::{Number, canonical, is_same};
use crate::json::{Object, member};

pub(super) struct Judge<'a> {
    pub(super) nodes: &'a [Node],
    pub(super) unknown_keys: bool,
    /// Steps left. Overlapping branches of a recursive union could otherwise take exponential time.
    pub(super) fuel: usize,
    /// An integer was written as `12.0`, which the schema accepts and serde does not.
    pub(super) saw_whole_float: bool,
}

impl<'a> Judge<'a> {
    /// `size` is that of the input, in bytes.
    pub(super) fn new(nodes: &'a [Node], unknown_keys: bool, size: usize) -> Self {
        Self { nodes, unknown_keys, fuel: 200_000 + 100 * size, saw_whole_float: false }
    }

    /// Whether there was fuel for this many steps.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(steps);
        self.fuel > 0
    }

    pub(super) fn accepts(&mut self, id: Id, value: &Value) -> bool {
        let node = &self.nodes[id];
        if !self.spend(1) {
            return false;
        }
        if !node.branches.is_empty() {
            return self.fitting_branch(node, value).is_some();
        }
        self.accepts_itself(node, value)
            && match (value, &node.object) {
                (Value::Object(object), Some(rules)) => self.accepts_members(rules, object),
                (Value::Array(items), _) => (items.iter().enumerate())
                    .all(|(index, item)| node.item(index).is_none_or(|id| self.accepts(id, item))),
                _ => true,
            }
    }

    /// The branch of a union that accepts `value`.
    pub(super) fn fitting_branch(&mut self, union: &Node, value: &Value) -> Option<Id> {
        let mut fitting =
            union.branches.iter().filter(|id| may_fit(&self.nodes[**id], value) && self.accepts(**id, value));
        let first = *fitting.next()?;
        (!union.is_exclusive || fitting.next().is_none()).then_some(first)
    }

    /// Checks all but the schemas of the members and items.
    #[inline]
    pub(super) fn accepts_itself(&mut self, node: &Node, value: &Value) -> bool {
        if !node.types.has(Types::of(value)) {
            if !node.types.admit(value) {
                return false;
            }
            self.saw_whole_float = true;
        }
        node.literals.as_ref().is_none_or(|literals| literals.iter().any(|literal| is_same(literal, value)))
            && node.limits.iter().all(|limit| self.keeps(limit, value))
    }

    fn keeps(&mut self, limit: &Limit, value: &Value) -> bool {
        let number = |holds: &dyn Fn(Number) -> bool| Number::of(value).is_none_or(holds);
        match (limit, value) {
            (Limit::Minimum(bound), _) => number(&|number| number.compare(*bound).is_ge()),
            (Limit::Maximum(bound), _) => number(&|number| number.compare(*bound).is_le()),
            (Limit::Above(bound), _) => number(&|number| number.compare(*bound).is_gt()),
            (Limit::Below(bound), _) => number(&|number| number.compare(*bound).is_lt()),
            (Limit::MultipleOf(divisor), _) => number(&|number| number.is_multiple_of(*divisor)),
            (Limit::Fits(low, high), _) => {
                number(&|number| number.compare(*low).is_ge() && number.compare(*high).is_le())
            }
            (Limit::Length(count), Value::String(text)) => count.allows(text.chars().count()),
            (Limit::Pattern(pattern), Value::String(text)) => self.spend(text.len()) && pattern.is_match(text),
            (Limit::Items(count), Value::Array(items)) => count.allows(items.len()),
            (Limit::Unique, Value::Array(items)) => self.spend(items.len()) && first_repeat(items).is_none(),
            (Limit::Keys(count), Value::Object(object)) => count.allows(object.len()),
            (Limit::KeyNames(id), Value::Object(object)) => {
                object.keys().all(|key| self.accepts(*id, &key.as_str().into()))
            }
            (Limit::Not(id), _) => !self.accepts_with_any_keys(*id, value) && self.fuel > 0,
            (Limit::Also(id), _) => self.accepts_with_any_keys(*id, value),
            _ => true,
        }
    }

    /// For a schema that is only part of what describes a value, and so may not list every key.
    fn accepts_with_any_keys(&mut self, id: Id, value: &Value) -> bool {
        let unknown_keys = std::mem::replace(&mut self.unknown_keys, true);
        let accepted = self.accepts(id, value);
        self.unknown_keys = unknown_keys;
        accepted
    }

    fn accepts_members(&mut self, rules: &ObjectRules, object: &Object) -> bool {
        let mut required_seen = 0;
        for (key, value) in object {
            let property = rules.property(key);
            required_seen += usize::from(property.is_some_and(|property| property.is_required));
            let accepted = match property {
                Some(property) if rules.patterns.is_empty() => self.accepts(property.node, value),
                _ => self.schemas_for(rules, key).is_some_and(|ids| ids.into_iter().all(|id| self.accepts(id, value))),
            };
            if !accepted {
                return false;
            }
        }
        required_seen == rules.required.len() || rules.required.iter().all(|key| object.contains_key(key))
    }

    /// The schemas that apply to a member, or `None` if its key is refused.
    pub(super) fn schemas_for(&self, rules: &ObjectRules, key: &str) -> Option<Vec<Id>> {
        let listed: Vec<Id> =
            rules.property(key).map(|property| property.node).into_iter().chain(rules.patterns_for(key)).collect();
        match rules.others {
            _ if !listed.is_empty() => Some(listed),
            Others::Checked(id) => Some(vec![id]),
            Others::Allowed => Some(listed),
            Others::Unknown => (self.unknown_keys || rules.required.iter().any(|name| name == key)).then_some(listed),
            Others::Refused => None,
        }
    }

    /// The node one step inside a value that `id` accepts.
    pub(super) fn child(&mut self, id: Id, value: &Value, step: &Step<'_>) -> Option<Id> {
        let node = &self.nodes[id];
        match step {
            _ if !node.branches.is_empty() => {
                self.fitting_branch(node, value).and_then(|id| self.child(id, value, step))
            }
            Step::Index(index) => node.item(*index),
            Step::Key(key) => self.schemas_for(node.object.as_ref()?, key)?.first().copied(),
        }
    }
}

/// Rules a branch out by its tag or its required keys, before any member is walked.
fn may_fit(node: &Node, value: &Value) -> bool {
    let (Some(rules), Value::Object(object)) = (&node.object, value) else { return true };
    if rules.tags.is_empty() {
        return rules.required.iter().all(|key| member(object, key).is_some());
    }
    rules.tags.iter().all(|(key, tag)| member(object, key).is_some_and(|sent| is_same(tag, sent)))
}

/// The index of the first item that equals an earlier one.
pub(super) fn first_repeat(items: &[Value]) -> Option<usize> {
    let mut seen = HashSet::new();
    items.iter().position(|item| !seen.insert(canonical(item)))
}
