//! The pass over input that was not accepted: repairs what has one meaning, and words the rest.

use serde_json::Value;

use super::aliases::Aliased;
use super::limits::{MAX_BYTES, MAX_DEPTH};
use super::nesting::{Slot, guesses};
use super::node::{Id, Limit, Node, ObjectRules, Types, leaves};
use super::number::{exact_integer, is_same};
use super::problems::{Path, Problems, Step};
use super::text::{self, Loss, LossKind, Place, Reading};
use super::validator::{Fit, Validator};
use super::wording;
use crate::util::json::{Object, is_deeper_than, measure, quoted};

#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub(super) repairs: bool,
    /// Whether `12.0` becomes `12`, for a reader that tells them apart.
    pub(super) wants_plain_integers: bool,
    pub(super) aliased: Option<Aliased>,
}

pub(super) struct Repairer<'a> {
    validator: Validator<'a>,
    mode: Mode,
    path: Path,
    problems: Problems,
}

impl<'a> Repairer<'a> {
    pub(super) fn new(validator: Validator<'a>, mode: Mode) -> Self {
        Self { validator, mode, path: Path::default(), problems: Problems::default() }
    }

    pub(super) fn run(mut self, id: Id, value: &mut Value) -> Result<(), Problems> {
        // Text that a `Value` could not hold exactly comes as it was written, so it is read even without repairs.
        let reading = value.as_str().and_then(text::read).filter(|reading| !reading.losses.is_empty());
        if let Some(reading) = reading.filter(|reading| reading.value.is_object()) {
            self.replace(id, value, reading);
        } else {
            self.restore_keys(id, value);
        }
        if self.problems.count() == 0 {
            self.visit(id, value, Slot::Other);
        }
        // A repair for one schema can break another that applies to the same value.
        if self.problems.count() == 0 && !self.validator.accepts(id, value) {
            self.problems.add(&self.path, || {
                "a value fits the schema in no way or in more than one; send each in exactly its declared form".into()
            });
        }
        if self.validator.fuel == 0 {
            return Err(Problems::too_many_ways());
        }
        if self.problems.count() == 0 { Ok(()) } else { Err(self.problems) }
    }

    fn visit(&mut self, id: Id, value: &mut Value, slot: Slot<'_>) {
        if self.validator.enter() && self.validator.spend(1) {
            if self.validator.nodes[id].branches.is_empty() {
                self.visit_leaf(id, value, slot);
            } else {
                self.visit_union(id, value, slot);
            }
        }
        self.validator.leave();
    }

    fn visit_leaf(&mut self, id: Id, value: &mut Value, slot: Slot<'_>) {
        let node = &self.validator.nodes[id];
        let earlier = self.problems.count();
        self.repair_scalar(id, value);
        if self.problems.count() > earlier || self.mode.repairs && self.repair_nesting(id, value, slot) {
            return;
        }
        match (&mut *value, &node.object) {
            (sent, _) if !node.types.admit(sent) => return self.mismatch(node, value),
            (Value::Object(object), Some(rules)) => self.visit_members(rules, object),
            (Value::Array(items), _) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let Some(id) = node.item(index) else { break };
                    self.at(&Step::Index(index), |repairer| repairer.visit(id, item, Slot::Item));
                }
            }
            _ => {}
        }
        // After the items, since repairs can make two of them equal.
        let mut keeps_all = true;
        for limit in &node.limits {
            let is_part =
                matches!(limit, Limit::Also(_) | Limit::WithKey(..) | Limit::If { .. } | Limit::Unevaluated(..));
            // Parts overlap, so each would repeat the problems of the last.
            if is_part && self.problems.count() > earlier || self.validator.keeps(node, limit, value) {
                continue;
            }
            if is_part {
                self.visit_part(node, limit, value, slot);
            } else {
                keeps_all = false;
            }
        }
        if !keeps_all || node.literals.as_ref().is_some_and(|literals| !literals.contains(value)) {
            self.mismatch(node, value);
        }
    }

    /// Goes into a schema that applies beside `node`, so that its problems have their own places.
    fn visit_part(&mut self, node: &Node, limit: &Limit, value: &mut Value, slot: Slot<'_>) {
        let part = match limit {
            Limit::Also(id) | Limit::WithKey(_, id) => Some(*id),
            Limit::If { condition, then, otherwise } => match self.validator.fit_of_part(*condition, value) {
                Fit::No => *otherwise,
                _ => *then,
            },
            Limit::Unevaluated(_, id) => return self.visit_unevaluated(node, *id, value),
            _ => None,
        };
        if let Some(id) = part {
            let unknown_keys = std::mem::replace(&mut self.validator.unknown_keys, true);
            self.visit(id, value, slot);
            self.validator.unknown_keys = unknown_keys;
        }
    }

    fn visit_unevaluated(&mut self, node: &Node, id: Id, value: &mut Value) {
        let rest = self.validator.unevaluated(node, value);
        match value {
            Value::Object(object) => {
                for ((key, member), _) in object.iter_mut().zip(rest).filter(|(_, is_rest)| *is_rest) {
                    self.at(&Step::Key(key), |repairer| repairer.visit(id, member, Slot::Member(key)));
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate().filter(|(index, _)| rest[*index]) {
                    self.at(&Step::Index(index), |repairer| repairer.visit(id, item, Slot::Item));
                }
            }
            _ => {}
        }
    }

    fn at(&mut self, step: &Step<'_>, visit: impl FnOnce(&mut Self)) {
        self.path.push(step);
        visit(self);
        self.path.pop();
    }

    fn mismatch(&mut self, node: &Node, value: &Value) {
        self.problems.add(&self.path, || wording::mismatch(self.validator.nodes, node, value));
    }

    fn visit_members(&mut self, rules: &ObjectRules, object: &mut Object) {
        if self.mode.repairs {
            object.retain(|key, value| {
                let says_nothing = value.is_null() || value == "null" || value == "None";
                let Some(property) = rules.property(key).filter(|property| says_nothing && !property.is_required)
                else {
                    return true;
                };
                // Where null is allowed, the word for it is decoded later.
                self.validator.accepts(property.node, value)
                    || self.validator.accepts(property.node, &Value::Null)
                    || has_word(self.validator.nodes, property.node, value)
            });
        }
        for (key, value) in object.iter_mut() {
            self.at(&Step::Key(rules.shown(key)), |repairer| match repairer.validator.schemas_for(rules, key) {
                Some(ids) => ids.into_iter().for_each(|id| repairer.visit(id, value, Slot::Member(key))),
                None => {
                    repairer.problems.add(&repairer.path, || wording::unknown_key(repairer.validator.nodes, rules, key))
                }
            });
        }
        for key in rules.required.iter().filter(|key| !object.contains_key(*key)) {
            let nodes = self.validator.nodes;
            let expected = || {
                rules.property(key).map_or("a value".into(), |property| wording::expected(nodes, &nodes[property.node]))
            };
            self.at(&Step::Key(rules.shown(key)), |repairer| {
                repairer.problems.add(&repairer.path, || wording::missing(&expected()))
            });
        }
    }

    /// Makes a number or a string that the node does not accept into what it can only have meant.
    fn repair_scalar(&mut self, id: Id, value: &mut Value) {
        let node = &self.validator.nodes[id];
        let is_refused_text = self.mode.repairs && value.is_string() && !self.validator.accepts(id, value);
        if is_refused_text {
            self.validator.spend(node.literals.as_ref().map_or(0, |literals| literals.values.len()));
            if let Some(literal) = same_word(node, value) {
                *value = literal.clone();
            } else if let Some(reading) = self.decoded(value).filter(|reading| may_mean(node, &reading.value)) {
                self.replace(id, value, reading);
                if value.is_string() {
                    return self.repair_scalar(id, value);
                }
            }
        }
        let takes_only_integers = node.types.has(Types::INTEGER) && !node.types.has(Types::FLOAT);
        if takes_only_integers
            && (self.mode.wants_plain_integers || is_refused_text)
            && let Some(integer) = exact_integer(value)
        {
            *value = integer;
        }
    }

    /// The JSON that a string holds.
    fn decoded(&mut self, value: &Value) -> Option<Reading> {
        let text = value.as_str()?;
        self.validator.spend(text.len());
        for boolean in [true, false] {
            if text.trim().eq_ignore_ascii_case(&boolean.to_string()) {
                return Some(Reading { value: boolean.into(), losses: Vec::new() });
            }
        }
        text::read(text).filter(|reading| !is_deeper_than(&reading.value, MAX_DEPTH.saturating_sub(self.path.depth())))
    }

    /// Puts what was read in the place of its text, and reports what it does not hold exactly.
    fn replace(&mut self, id: Id, value: &mut Value, reading: Reading) {
        *value = reading.value;
        self.restore_keys(id, value);
        for loss in reading.losses {
            if loss.kind == LossKind::RoundedFraction && self.takes_only_floats(id, value, &loss) {
                continue;
            }
            let steps = loss.steps.iter().map(step_to);
            steps.clone().for_each(|step| self.path.push(&step));
            self.problems.add(&self.path, || wording::lost(loss.kind));
            steps.for_each(|_| self.path.pop());
        }
    }

    /// Whether the lost digits were bound for a float, which rounds them anyway.
    fn takes_only_floats(&mut self, mut id: Id, mut value: &Value, loss: &Loss) -> bool {
        for step in loss.steps.iter().map(step_to) {
            let (Some((child, _)), Some(next)) = (self.validator.child(id, value, &step), step.of(value)) else {
                return false;
            };
            (id, value) = (child, next);
        }
        let nodes = self.validator.nodes;
        let forms = if nodes[id].branches.is_empty() { vec![id] } else { leaves(nodes, &nodes[id]) };
        forms.iter().all(|id| !nodes[*id].types.has(Types::STRING.with(Types::FLOAT)))
    }

    fn restore_keys(&mut self, id: Id, value: &mut Value) {
        let Some(Aliased { root, restore_keys }) = self.mode.aliased else { return };
        let id = if self.path.depth() == 0 { root } else { id };
        if let Err(alias) = restore_keys(&mut self.validator, vec![id], value) {
            self.problems.add(&self.path, || format!("{} came under two names; send it once", quoted(&alias)));
        }
    }

    /// Returns `true` if the value is valid with a level more or less, and has been made so.
    fn repair_nesting(&mut self, id: Id, value: &mut Value, slot: Slot<'_>) -> bool {
        let node = &self.validator.nodes[id];
        let guesses = guesses(&mut self.validator, node, value, slot);
        if guesses.is_empty() || self.validator.accepts(id, value) {
            return false;
        }
        let mut valid = Vec::new();
        for mut guess in guesses {
            if !self.spend_on_copies(&guess, 1) {
                return false;
            }
            let earlier = std::mem::take(&mut self.problems);
            self.restore_keys(id, &mut guess);
            self.visit(id, &mut guess, Slot::Item);
            if std::mem::replace(&mut self.problems, earlier).count() == 0 {
                valid.push(guess);
            }
        }
        let Ok([only]) = <[Value; 1]>::try_from(valid) else { return false };
        *value = only;
        true
    }

    fn spend_on_copies(&mut self, value: &Value, copies: usize) -> bool {
        let mut room = MAX_BYTES;
        measure(value, MAX_DEPTH.saturating_sub(self.path.depth()), &mut room).is_ok()
            && self.validator.spend((MAX_BYTES - room).saturating_mul(copies))
    }

    /// Finds the branch that a value was meant for, so that its problems are that branch's.
    fn visit_union(&mut self, id: Id, value: &mut Value, slot: Slot<'_>) {
        let nodes = self.validator.nodes;
        let union = &nodes[id];
        if let [only] = union.branches[..] {
            return self.visit(only, value, slot);
        }
        if let Some(id) = self.validator.fitting_branch(union, value) {
            return self.visit(id, value, slot);
        }
        let mut candidates = leaves(nodes, union);
        self.validator.spend(candidates.len());
        if self.mode.repairs
            && let Some(reading) = self.decoded(value)
            && (reading.value.is_object() || reading.value.is_array())
            && candidates.iter().any(|id| nodes[*id].types.admit(&reading.value))
        {
            self.replace(id, value, reading);
            return self.visit(id, value, slot);
        }
        if !value.is_string() && candidates.iter().any(|id| nodes[*id].types.admit(value)) {
            candidates.retain(|id| nodes[*id].types.admit(value));
            if let Value::Object(object) = value {
                if !self.keep_by_tag(&mut candidates, object) {
                    return;
                }
                self.keep_by_keys(&mut candidates, object);
            }
            if let [only] = candidates[..]
                && (value.is_object() || value.is_array())
            {
                return self.visit(only, value, slot);
            }
        }
        self.try_each(union, &candidates, value, slot);
    }

    /// Keeps the branches whose tags `object` has. If none is left, reports the tag and returns `false`.
    fn keep_by_tag(&mut self, candidates: &mut Vec<Id>, object: &Object) -> bool {
        let nodes = self.validator.nodes;
        let tag = |id: &Id, place: usize| nodes[*id].object.as_ref()?.tags.get(place);
        let mut place = 0;
        while let Some((key, _)) = candidates.iter().find_map(|id| tag(id, place)) {
            let tags: Vec<&Value> = candidates
                .iter()
                .filter_map(|id| tag(id, place))
                .filter(|tag| tag.0 == *key)
                .map(|tag| &tag.1)
                .collect();
            let is_sent = |(key, tag): &(String, Value)| {
                object.get(key).is_some_and(|sent| is_same(tag, sent) || self.mode.repairs && is_same_word(tag, sent))
            };
            candidates.retain(|id| tag(id, place).is_none_or(is_sent));
            if candidates.is_empty() {
                let expected = wording::one_of(&tags);
                let words = || {
                    object.get(key).map_or_else(
                        || wording::missing(&expected),
                        |sent| wording::expected_but_got(&expected, &wording::describe_value(sent)),
                    )
                };
                self.at(&Step::Key(key), |repairer| repairer.problems.add(&repairer.path, words));
                return false;
            }
            place += 1;
        }
        true
    }

    /// Keeps the branches that know the most of the keys that were sent and, of those, any that miss none.
    fn keep_by_keys(&mut self, candidates: &mut Vec<Id>, object: &Object) {
        self.validator.spend(candidates.len().saturating_mul(object.len()));
        let score = |id: &Id| match &self.validator.nodes[*id].object {
            Some(rules) => (
                object.keys().filter(|key| self.validator.schemas_for(rules, key).is_some()).count(),
                rules.required.iter().all(|key| object.contains_key(key)),
            ),
            None => (object.len(), true),
        };
        let best = candidates.iter().map(score).max();
        candidates.retain(|id| Some(score(id)) == best);
    }

    /// Repairs a copy for each candidate. Takes the result if all that succeed agree on it.
    fn try_each(&mut self, union: &Node, candidates: &[Id], value: &mut Value, slot: Slot<'_>) {
        if !self.spend_on_copies(value, candidates.len()) {
            return self.mismatch(union, value);
        }
        let mut trials: Vec<(Problems, Value)> = Vec::new();
        for id in candidates {
            let (mut copy, earlier) = (value.clone(), std::mem::take(&mut self.problems));
            self.visit(*id, &mut copy, slot);
            trials.push((std::mem::replace(&mut self.problems, earlier), copy));
        }
        let fewest = trials.iter().map(|(problems, _)| problems.count()).min();
        trials.retain(|(problems, _)| Some(problems.count()) == fewest);
        // `"7"` is the number before it is a list of one.
        if fewest == Some(0) && trials.iter().any(|(_, repaired)| !repaired.is_array()) && !value.is_array() {
            trials.retain(|(_, repaired)| !repaired.is_array());
        }
        let is_admitted = candidates.iter().any(|id| self.validator.nodes[*id].types.admit(value));
        match trials.pop() {
            Some((_, repaired)) if fewest == Some(0) && trials.iter().all(|(_, other)| is_same(other, &repaired)) => {
                *value = repaired
            }
            Some((problems, _)) if trials.is_empty() && is_admitted && (value.is_object() || value.is_array()) => {
                self.problems.append(problems)
            }
            _ => self.mismatch(union, value),
        }
    }
}

fn step_to(place: &Place) -> Step<'_> {
    match place {
        Place::Key(key) => Step::Key(key),
        Place::Index(index) => Step::Index(*index),
    }
}

/// Whether a string that `node` refuses can stand for the JSON that it holds.
fn may_mean(node: &Node, decoded: &Value) -> bool {
    match (decoded, &node.literals) {
        (Value::String(_), Some(_)) => true,
        // Quotes can be part of a text, so only text that is not wanted at all loses them.
        (Value::String(_), None) => !node.types.has(Types::STRING),
        // A number that breaks a limit as text must not pass by changing its form.
        (Value::Number(_), None) if node.types.has(Types::STRING) => false,
        _ => node.types.admit(decoded),
    }
}

/// The one literal that differs from `value` at most in case.
fn same_word<'a>(node: &'a Node, value: &Value) -> Option<&'a Value> {
    let mut matching = node.literals.as_ref()?.values.iter().filter(|literal| is_same_word(literal, value));
    let first = matching.next()?;
    if matching.next().is_some() { None } else { Some(first) }
}

/// Whether the node or one of its branches has `value` as a literal, in any case.
fn has_word(nodes: &[Node], id: Id, value: &Value) -> bool {
    leaves(nodes, &nodes[id]).into_iter().chain([id]).any(|id| same_word(&nodes[id], value).is_some())
}

/// Whether two strings differ at most in case.
fn is_same_word(one: &Value, other: &Value) -> bool {
    let (Some(one), Some(other)) = (one.as_str(), other.as_str()) else { return false };
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}
