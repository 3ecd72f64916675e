//! The read-only pass: does a value satisfy a node as it stands, within the limits?

use std::collections::HashSet;

use serde_json::Value;

use super::limits::MAX_DEPTH;
use super::node::{Id, Limit, Node, ObjectRules, Others, Shortcut, Types};
use super::number::{Number, canonical, is_same};
use super::problems::Step;
use crate::util::json::{Object, measure, member, own_size};

pub(super) struct Validator<'a> {
    pub(super) nodes: &'a [Node],
    unknown_keys: bool,
    /// Each value that is visited costs its size. That holds the first pass to the limit on size,
    /// and keeps overlapping branches of a recursive union from taking exponential time.
    pub(super) fuel: usize,
    levels_left: usize,
    /// An integer was written as `12.0`, which the schema accepts and serde does not.
    pub(super) saw_whole_float: bool,
}

impl<'a> Validator<'a> {
    pub(super) fn new(nodes: &'a [Node], unknown_keys: bool, fuel: usize) -> Self {
        Self { nodes, unknown_keys, fuel, levels_left: MAX_DEPTH, saw_whole_float: false }
    }

    /// Whether there was that much fuel.
    pub(super) fn spend(&mut self, fuel: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(fuel);
        self.fuel > 0
    }

    #[inline(always)]
    pub(super) fn accepts(&mut self, id: Id, value: &Value) -> bool {
        let node = &self.nodes[id];
        match (&node.shortcut, value) {
            (Shortcut::Strings, Value::String(text)) => self.spend(own_size(text)),
            (Shortcut::Booleans, Value::Bool(_)) => self.spend(own_size("")),
            (Shortcut::Integers { least, most }, Value::Number(number))
                if number.as_i64().is_some_and(|whole| *least <= whole && whole <= *most) =>
            {
                self.spend(own_size(""))
            }
            (Shortcut::Objects, Value::Object(object)) => {
                self.spend(own_size(""))
                    && node.object.as_ref().is_some_and(|rules| self.accepts_members(rules, object))
            }
            _ => self.accepts_in_full(node, value),
        }
    }

    /// The contents come first: a constraint on the whole may recurse, so the depth must be known.
    fn accepts_in_full(&mut self, node: &Node, value: &Value) -> bool {
        if !node.branches.is_empty() {
            return self.spend(1) && self.fitting_branch(node, value).is_some();
        }
        let contents_pass = match (value, &node.object) {
            _ if !self.spend(own_size(value.as_str().unwrap_or_default())) || !node.types.admit(value) => false,
            (Value::Object(object), Some(rules)) => self.accepts_members(rules, object),
            (Value::Object(_), None) => self.is_within_limits(value),
            (Value::Array(items), _) => self.one_level_down(|validator| {
                items.iter().enumerate().all(|(index, item)| match node.item(index) {
                    Some(id) => validator.accepts(id, item),
                    None => validator.is_within_limits(item),
                })
            }),
            _ => true,
        };
        contents_pass && self.accepts_itself(node, value)
    }

    fn one_level_down(&mut self, accepts: impl FnOnce(&mut Self) -> bool) -> bool {
        if self.levels_left == 0 {
            return false;
        }
        self.levels_left -= 1;
        let accepted = accepts(self);
        self.levels_left += 1;
        accepted
    }

    /// For a value that no schema describes.
    fn is_within_limits(&mut self, value: &Value) -> bool {
        measure(value, self.levels_left, &mut self.fuel).is_ok()
    }

    /// The branch of a union that accepts `value`.
    pub(super) fn fitting_branch(&mut self, union: &Node, value: &Value) -> Option<Id> {
        if let Some(tag) = &union.tag {
            let sent = member(value.as_object()?, &tag.key)?.as_str()?;
            let id = union.branches[tag.values.iter().position(|own| own == sent)?];
            return self.accepts(id, value).then_some(id);
        }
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
            (Limit::Pattern(pattern), Value::String(text)) => pattern.is_match(text),
            (Limit::Items(count), Value::Array(items)) => count.allows(items.len()),
            (Limit::Unique, Value::Array(items)) => first_repeat(items).is_none(),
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

    #[inline(never)]
    fn accepts_members(&mut self, rules: &ObjectRules, object: &Object) -> bool {
        let mut required_seen = 0;
        let mut in_order = rules.properties.iter();
        let accepted = self.one_level_down(|validator| {
            object.iter().all(|(key, value)| {
                // Keys mostly come in the schema's order.
                let property = in_order.next().filter(|property| property.key == *key).or_else(|| rules.property(key));
                required_seen += usize::from(property.is_some_and(|property| property.is_required));
                validator.spend(own_size(key))
                    && match property {
                        Some(property) if rules.patterns.is_empty() => validator.accepts(property.node, value),
                        _ => validator.accepts_unlisted(rules, key, value),
                    }
            })
        });
        accepted && (required_seen == rules.required.len() || rules.required.iter().all(|key| object.contains_key(key)))
    }

    #[inline(never)]
    fn accepts_unlisted(&mut self, rules: &ObjectRules, key: &str, value: &Value) -> bool {
        match self.schemas_for(rules, key).as_deref() {
            Some([]) => self.is_within_limits(value),
            Some(ids) => ids.iter().all(|id| self.accepts(*id, value)),
            None => false,
        }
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

    /// The node one step inside a value that `id` accepts, and whether the step is a map's key.
    pub(super) fn child(&mut self, id: Id, value: &Value, step: &Step<'_>) -> Option<(Id, bool)> {
        let node = &self.nodes[id];
        match step {
            _ if !node.branches.is_empty() => {
                self.fitting_branch(node, value).and_then(|id| self.child(id, value, step))
            }
            Step::Index(index) => Some((node.item(*index)?, false)),
            Step::Key(key) => {
                let rules = node.object.as_ref()?;
                Some((*self.schemas_for(rules, key)?.first()?, rules.property(key).is_none()))
            }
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
