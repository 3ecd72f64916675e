//! The pass over input that was not accepted: repairs what has one meaning, and words the rest.

use serde_json::Value;

use super::limits::{MAX_BYTES, MAX_DEPTH};
use super::node::{Id, Node, ObjectRules, Types, leaves};
use super::number::{exact_integer, is_same};
use super::problems::{Path, Problems, Step};
use super::validator::Validator;
use super::wording;
use crate::util::json::{Object, is_deeper_than, measure};

pub(super) struct Repairer<'a> {
    validator: Validator<'a>,
    repairs: bool,
    path: Path,
    problems: Problems,
}

impl<'a> Repairer<'a> {
    pub(super) fn new(validator: Validator<'a>, repairs: bool) -> Self {
        Self { validator, repairs, path: Path::default(), problems: Problems::default() }
    }

    pub(super) fn run(mut self, id: Id, value: &mut Value) -> Result<(), Problems> {
        self.visit(id, value);
        // A repair for one schema can break another that applies to the same value.
        if self.problems.count() == 0 && !self.validator.accepts(id, value) {
            self.problems.add(&self.path, || {
                "a value fits the schema in no way or in more than one; send each in exactly its declared form".into()
            });
        }
        if self.validator.fuel == 0 {
            return Err(Problems::one(
                "the input fits the schema's alternatives in too many ways to check; send a less deeply nested one"
                    .into(),
            ));
        }
        if self.problems.count() == 0 { Ok(()) } else { Err(self.problems) }
    }

    fn visit(&mut self, id: Id, value: &mut Value) {
        let node = &self.validator.nodes[id];
        if !self.validator.spend(1) {
            return;
        }
        if !node.branches.is_empty() {
            return self.visit_union(node, value);
        }
        if let Some(repaired) = self.repaired(node, value) {
            *value = repaired;
        }
        match (&mut *value, &node.object) {
            (sent, _) if !node.types.admit(sent) => {}
            (Value::Object(object), Some(rules)) => self.visit_members(rules, object),
            (Value::Array(items), _) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let Some(id) = node.item(index) else { break };
                    self.at(&Step::Index(index), |repairer| repairer.visit(id, item));
                }
            }
            _ => {}
        }
        // After the items, since repairs can make two of them equal.
        if !self.validator.accepts_itself(node, value) {
            self.mismatch(node, value);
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
        if self.repairs {
            object.retain(|key, value| {
                let optional = rules.property(key).filter(|property| value.is_null() && !property.is_required);
                optional.is_none_or(|property| self.validator.accepts(property.node, value))
            });
        }
        for (key, value) in object.iter_mut() {
            self.at(&Step::Key(key), |repairer| match repairer.validator.schemas_for(rules, key) {
                Some(ids) => ids.into_iter().for_each(|id| repairer.visit(id, value)),
                None => repairer.problems.add(&repairer.path, || wording::unknown_key(rules, key)),
            });
        }
        for key in rules.required.iter().filter(|key| !object.contains_key(*key)) {
            let nodes = self.validator.nodes;
            let expected = || {
                rules.property(key).map_or("a value".into(), |property| wording::expected(nodes, &nodes[property.node]))
            };
            self.at(&Step::Key(key), |repairer| {
                repairer.problems.add(&repairer.path, || wording::missing(&expected()))
            });
        }
    }

    /// What a value that `node` does not accept can only have meant.
    fn repaired(&self, node: &Node, value: &Value) -> Option<Value> {
        let as_integer = |value: &Value| {
            if node.types.has(Types::INTEGER) && !node.types.has(Types::FLOAT) { exact_integer(value) } else { None }
        };
        let Value::String(text) = value else { return as_integer(value) };
        if !self.repairs {
            return None;
        }
        if node.types.admit(value) {
            let literals = node.literals.as_ref().filter(|literals| !literals.contains(value))?;
            let mut matching = literals.iter().filter(|literal| is_same_word(literal, value));
            return match (matching.next(), matching.next()) {
                (Some(only), None) => Some(only.clone()),
                _ => None,
            };
        }
        let decoded = self.decoded(text)?;
        as_integer(&decoded).or_else(|| node.types.has(Types::of(&decoded)).then_some(decoded))
    }

    /// The number, boolean, array or object that a string holds.
    fn decoded(&self, text: &str) -> Option<Value> {
        let boolean = [true, false].into_iter().find(|boolean| text.trim().eq_ignore_ascii_case(&boolean.to_string()));
        let decoded = boolean.map(Value::from).or_else(|| serde_json::from_str(text).ok())?;
        let is_too_deep = is_deeper_than(&decoded, MAX_DEPTH.saturating_sub(self.path.depth()));
        (!decoded.is_null() && !decoded.is_string() && !is_too_deep).then_some(decoded)
    }

    /// Finds the branch that a value was meant for, so that its problems are that branch's.
    fn visit_union(&mut self, union: &Node, value: &mut Value) {
        if let Some(id) = self.validator.fitting_branch(union, value) {
            return self.visit(id, value);
        }
        let nodes = self.validator.nodes;
        let mut candidates = leaves(nodes, union);
        if self.repairs
            && let Some(decoded) = value.as_str().and_then(|text| self.decoded(text))
            && (decoded.is_object() || decoded.is_array())
            && candidates.iter().any(|id| nodes[*id].types.admit(&decoded))
        {
            *value = decoded;
            return self.visit_union(union, value);
        }
        candidates.retain(|id| nodes[*id].types.admit(value) || value.is_string());
        if let Value::Object(object) = value {
            if !self.keep_by_tag(&mut candidates, object) {
                return;
            }
            self.keep_by_keys(&mut candidates, object);
        }
        match candidates[..] {
            [only] if value.is_object() || value.is_array() => self.visit(only, value),
            _ => self.try_each(union, &candidates, value),
        }
    }

    /// Keeps the branches whose tags `object` has. If none is left, reports the tag and gives `false`.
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
                object.get(key).is_some_and(|sent| is_same(tag, sent) || self.repairs && is_same_word(tag, sent))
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

    /// Keeps the branches that know the most of the keys that were sent.
    fn keep_by_keys(&mut self, candidates: &mut Vec<Id>, object: &Object) {
        let known = |id: &Id| match &self.validator.nodes[*id].object {
            Some(rules) => object.keys().filter(|key| self.validator.schemas_for(rules, key).is_some()).count(),
            None => object.len(),
        };
        let most = candidates.iter().map(known).max();
        candidates.retain(|id| Some(known(id)) == most);
    }

    /// Repairs a copy for each candidate. Takes the result if all that succeed agree on it.
    fn try_each(&mut self, union: &Node, candidates: &[Id], value: &mut Value) {
        let mut room = MAX_BYTES;
        if measure(value, MAX_DEPTH, &mut room).is_err() || !self.validator.spend((MAX_BYTES - room) * candidates.len())
        {
            return self.mismatch(union, value);
        }
        let mut trials: Vec<(Problems, Value)> = Vec::new();
        for id in candidates {
            let (mut copy, earlier) = (value.clone(), std::mem::take(&mut self.problems));
            self.visit(*id, &mut copy);
            trials.push((std::mem::replace(&mut self.problems, earlier), copy));
        }
        let fewest = trials.iter().map(|(problems, _)| problems.count()).min();
        trials.retain(|(problems, _)| Some(problems.count()) == fewest);
        match trials.pop() {
            Some((_, repaired)) if fewest == Some(0) && trials.iter().all(|(_, other)| is_same(other, &repaired)) => {
                *value = repaired
            }
            Some((problems, _)) if trials.is_empty() && (value.is_object() || value.is_array()) => {
                self.problems.append(problems)
            }
            _ => self.mismatch(union, value),
        }
    }
}

/// Whether two strings differ at most in case.
fn is_same_word(one: &Value, other: &Value) -> bool {
    let (Some(one), Some(other)) = (one.as_str(), other.as_str()) else { return false };
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}
