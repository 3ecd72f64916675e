//! The read-only pass: does a value satisfy a node as it stands, within the limits?

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::forms::keeps_in_other_form;
use super::limits::{MAX_DEPTH, MAX_NESTING};
use super::node::{Count, Id, Limit, Node, ObjectRules, Others, Shortcut, Types};
use super::number::{Number, canonical, is_same};
use super::problems::Step;
use crate::util::json::{Object, elements, measure, member, members, own_size};

/// The verdict on a value. It is in doubt if it rests on something that is not checked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    No,
    Maybe,
    Yes,
}

/// A node, the address of a value, and whether unknown keys were allowed.
type Question = (Id, usize, bool);

pub(in crate::schema) struct Validator<'a> {
    pub(super) nodes: &'a [Node],
    pub(super) unknown_keys: bool,
    /// Each value that is visited costs its size. That holds the first pass to the limit on size,
    /// and bounds the work of the second.
    pub(super) fuel: usize,
    levels_left: usize,
    nesting: usize,
    /// An integer was written as `12.0`, which the schema accepts and serde does not.
    pub(super) saw_whole_float: bool,
    is_in_doubt: bool,
    /// The verdicts of shared nodes. They last while the outermost is under way, since no value moves meanwhile.
    verdicts: Option<HashMap<Question, Fit>>,
}

impl<'a> Validator<'a> {
    pub(super) fn new(nodes: &'a [Node], unknown_keys: bool, fuel: usize) -> Self {
        Self {
            nodes,
            unknown_keys,
            fuel,
            levels_left: MAX_DEPTH,
            nesting: 0,
            saw_whole_float: false,
            is_in_doubt: false,
            verdicts: None,
        }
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
            _ if node.is_shared => self.accepts_once(id, value),
            _ => self.accepts_in_full(node, value),
        }
    }

    /// Overlapping branches and repeated references would otherwise take exponential time.
    #[inline(never)]
    fn accepts_once(&mut self, id: Id, value: &Value) -> bool {
        let question = (id, std::ptr::from_ref(value).addr(), self.unknown_keys);
        let is_outermost = self.verdicts.is_none();
        let fit = match self.verdicts.get_or_insert_default().get(&question) {
            Some(fit) => *fit,
            None => self.judge(|validator| validator.accepts_in_full(&validator.nodes[id], value)),
        };
        if is_outermost {
            self.verdicts = None;
        } else if let Some(verdicts) = &mut self.verdicts {
            verdicts.insert(question, fit);
        }
        self.passes(fit)
    }

    fn judge(&mut self, accepts: impl FnOnce(&mut Self) -> bool) -> Fit {
        let earlier = std::mem::take(&mut self.is_in_doubt);
        let accepted = accepts(self);
        match (accepted, std::mem::replace(&mut self.is_in_doubt, earlier)) {
            (false, _) => Fit::No,
            (true, true) => Fit::Maybe,
            (true, false) => Fit::Yes,
        }
    }

    fn passes(&mut self, fit: Fit) -> bool {
        self.is_in_doubt |= fit == Fit::Maybe;
        fit != Fit::No
    }

    /// For a schema that is only part of what describes a value, and so may not list every key.
    pub(super) fn fit_of_part(&mut self, id: Id, value: &Value) -> Fit {
        let unknown_keys = std::mem::replace(&mut self.unknown_keys, true);
        let fit = self.judge(|validator| validator.accepts(id, value));
        self.unknown_keys = unknown_keys;
        fit
    }

    fn accepts_part(&mut self, id: Id, value: &Value) -> bool {
        let fit = self.fit_of_part(id, value);
        self.passes(fit)
    }

    /// Counts one more schema as under way, until `leave`. Too many use up the fuel.
    pub(super) fn enter(&mut self) -> bool {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            self.fuel = 0;
        }
        self.fuel > 0
    }

    pub(super) fn leave(&mut self) {
        self.nesting -= 1;
    }

    fn accepts_in_full(&mut self, node: &Node, value: &Value) -> bool {
        let accepted = self.enter() && self.accepts_contents_and_itself(node, value);
        self.leave();
        accepted && self.fuel > 0
    }

    /// The contents come first: a constraint on the whole may recurse, so the depth must be known.
    fn accepts_contents_and_itself(&mut self, node: &Node, value: &Value) -> bool {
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
            let id = tag.branch_for(value)?;
            return if self.accepts(id, value) { Some(id) } else { None };
        }
        let (mut sure, mut possible) = (None, None);
        for id in union.branches.iter().copied() {
            if !may_fit(&self.nodes[id], value) {
                continue;
            }
            match self.judge(|validator| validator.accepts(id, value)) {
                Fit::No => {}
                Fit::Maybe => possible = possible.or(Some(id)),
                Fit::Yes if !union.is_exclusive => return Some(id),
                Fit::Yes if sure.is_some() => return None,
                Fit::Yes => sure = Some(id),
            }
        }
        self.is_in_doubt |= possible.is_some();
        sure.or(possible)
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
        node.literals.as_ref().is_none_or(|literals| literals.contains(value))
            && node.limits.iter().all(|limit| self.keeps(node, limit, value))
    }

    /// The limits that hold other schemas. They recurse, so the rest are in a function of their own, off the stack.
    pub(super) fn keeps(&mut self, node: &Node, limit: &Limit, value: &Value) -> bool {
        match (limit, value) {
            (Limit::Also(id), _) => self.accepts_part(*id, value),
            (Limit::WithKey(key, id), Value::Object(object)) => {
                !object.contains_key(key) || self.accepts_part(*id, value)
            }
            (Limit::Not(id), _) => match self.fit_of_part(*id, value) {
                Fit::No => true,
                Fit::Maybe => self.passes(Fit::Maybe),
                Fit::Yes => false,
            },
            (Limit::If { condition, then, otherwise }, _) => {
                let fit = self.fit_of_part(*condition, value);
                self.is_in_doubt |= fit == Fit::Maybe;
                fit != Fit::No && then.is_none_or(|id| self.accepts_part(id, value))
                    || fit != Fit::Yes && otherwise.is_none_or(|id| self.accepts_part(id, value))
            }
            (Limit::Contains(id, count), Value::Array(items)) => self.contains(*id, *count, items),
            (Limit::KeyNames(id), Value::Object(object)) => self.accepts_keys(*id, object),
            (Limit::Unevaluated(container, id), _) if Types::of(value) == *container => {
                let rest = self.unevaluated(node, value);
                children(value).zip(rest).all(|(child, is_rest)| !is_rest || self.accepts(*id, child))
            }
            (Limit::Unchecked, _) => self.passes(Fit::Maybe),
            _ => keeps_simple(node, limit, value),
        }
    }

    fn contains(&mut self, id: Id, count: Count, items: &[Value]) -> bool {
        let (mut sure, mut possible) = (0, 0);
        for item in items {
            let fit = self.fit_of_part(id, item);
            sure += usize::from(fit == Fit::Yes);
            possible += usize::from(self.passes(fit));
        }
        possible >= count.least && sure <= count.most
    }

    fn accepts_keys(&mut self, id: Id, object: &Object) -> bool {
        // Each key becomes a value at the same address, so no verdict on it may be kept.
        let verdicts = self.verdicts.take();
        let accepted = object.keys().all(|key| self.accepts(id, &key.as_str().into()));
        self.verdicts = verdicts;
        accepted
    }

    /// For each member or item, whether neither `node` nor a schema that it applies in place describes it.
    pub(super) fn unevaluated(&mut self, node: &Node, value: &Value) -> Vec<bool> {
        let mut rest = vec![true; children(value).count()];
        let mut seen: HashSet<Id> = HashSet::new();
        let mut pending = self.strike_described(node, value, &mut rest);
        while let Some(id) = pending.pop() {
            if !seen.insert(id) || !self.spend(1 + rest.len()) {
                continue;
            }
            let part = &self.nodes[id];
            let takes_the_rest =
                |limit: &Limit| matches!(limit, Limit::Unevaluated(container, _) if *container == Types::of(value));
            if part.limits.iter().any(takes_the_rest) {
                rest.fill(false);
                break;
            }
            pending.extend(self.strike_described(part, value, &mut rest));
        }
        rest
    }

    /// Takes what `node` itself describes out of `rest`, and returns the schemas that it applies in place.
    fn strike_described(&mut self, node: &Node, value: &Value, rest: &mut [bool]) -> Vec<Id> {
        if let (Some(rules), Value::Object(object)) = (&node.object, value) {
            let takes_all = matches!(rules.others, Others::Checked(_));
            for (key, is_rest) in object.keys().zip(&mut *rest) {
                *is_rest &= !takes_all && rules.property(key).is_none() && rules.patterns_for(key).next().is_none();
            }
        }
        for (index, is_rest) in rest.iter_mut().enumerate() {
            *is_rest &= !value.is_array() || node.item(index).is_none();
        }
        let mut parts: Vec<Id> = node.branches.clone();
        parts.retain(|id| node.branches.len() == 1 || self.accepts_part(*id, value));
        for limit in &node.limits {
            match (limit, value) {
                (Limit::Also(id), _) => parts.push(*id),
                (Limit::WithKey(key, id), _) if value.get(key).is_some() => parts.push(*id),
                (Limit::If { condition, then, otherwise }, _) => {
                    let fit = self.fit_of_part(*condition, value);
                    if self.passes(fit) {
                        parts.push(*condition);
                        parts.extend(then);
                    }
                    if fit != Fit::Yes {
                        parts.extend(otherwise);
                    }
                }
                (Limit::Contains(id, _), Value::Array(items)) => {
                    for (item, is_rest) in items.iter().zip(&mut *rest) {
                        *is_rest = *is_rest && !self.accepts_part(*id, item);
                    }
                }
                (Limit::Unchecked, _) => rest.fill(false),
                _ => {}
            }
        }
        parts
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
            Others::Unknown => (self.unknown_keys || rules.required_only.contains(key)).then_some(listed),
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

fn keeps_simple(node: &Node, limit: &Limit, value: &Value) -> bool {
    let number = |holds: &dyn Fn(Number) -> bool| Number::of(value).is_none_or(holds);
    match (limit, value) {
        (Limit::Minimum(bound), _) => number(&|number| number.compare(*bound).is_ge()),
        (Limit::Maximum(bound), _) => number(&|number| number.compare(*bound).is_le()),
        (Limit::Above(bound), _) => number(&|number| number.compare(*bound).is_gt()),
        (Limit::Below(bound), _) => number(&|number| number.compare(*bound).is_lt()),
        (Limit::MultipleOf(divisor), _) => number(&|number| number.is_multiple_of(*divisor)),
        (Limit::Fits(low, high), _) => number(&|number| number.compare(*low).is_ge() && number.compare(*high).is_le()),
        (Limit::Length(count), Value::String(text)) => count.allows(text.chars().count()),
        (Limit::Pattern(pattern), Value::String(text)) => (pattern.is_match)(text),
        (Limit::Items(count), Value::Array(items)) => count.allows(items.len()),
        (Limit::Unique, Value::Array(items)) => first_repeat(items).is_none(),
        (Limit::Keys(count), Value::Object(object)) => count.allows(object.len()),
        (Limit::BothForms, _) => keeps_in_other_form(node, value),
        _ => true,
    }
}

/// The items of an array, or the values of an object.
fn children(value: &Value) -> impl Iterator<Item = &Value> {
    elements(value).iter().chain(members(value).map(|(_, member)| member))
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
