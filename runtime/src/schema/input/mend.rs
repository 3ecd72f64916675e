//! The pass over input that was not accepted: repairs what has one meaning, and words the rest.

use serde_json::Value;

use super::accept::Judge;
use super::node::{Id, Node, ObjectRules, Types};
use super::number::exact_integer;
use super::{MAX_DEPTH, Path, Problems, Step, wording};
use crate::json::{Object, is_deeper_than};

pub(super) struct Mender<'a> {
    pub(super) judge: Judge<'a>,
    pub(super) repairs: bool,
    pub(super) path: Path,
    pub(super) problems: Problems,
}

impl<'a> Mender<'a> {
    pub(super) fn new(judge: Judge<'a>, repairs: bool) -> Self {
        Self { judge, repairs, path: Path::default(), problems: Problems::default() }
    }

    pub(super) fn run(mut self, id: Id, value: &mut Value) -> Result<(), Problems> {
        self.visit(id, value);
        // A repair for one schema can break another that applies to the same value.
        if self.problems.count() == 0 && !self.judge.accepts(id, value) {
            self.problems.add(&self.path, || {
                "a value fits the schema in no way or in more than one; send each in exactly its declared form".into()
            });
        }
        if self.judge.fuel == 0 {
            return Err(Problems::one(
                "the input fits the schema's alternatives in too many ways to check; send a less deeply nested one"
                    .into(),
            ));
        }
        if self.problems.count() == 0 { Ok(()) } else { Err(self.problems) }
    }

    pub(super) fn visit(&mut self, id: Id, value: &mut Value) {
        let node = &self.judge.nodes[id];
        if !self.judge.spend(1) {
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
                    self.at(&Step::Index(index), |mender| mender.visit(id, item));
                }
            }
            _ => {}
        }
        // After the items, since repairs can make two of them equal.
        if !self.judge.accepts_itself(node, value) {
            self.mismatch(node, value);
        }
    }

    pub(super) fn at(&mut self, step: &Step<'_>, visit: impl FnOnce(&mut Self)) {
        self.path.push(step);
        visit(self);
        self.path.pop();
    }

    pub(super) fn mismatch(&mut self, node: &Node, value: &Value) {
        self.problems.add(&self.path, || wording::mismatch(self.judge.nodes, node, value));
    }

    fn visit_members(&mut self, rules: &ObjectRules, object: &mut Object) {
        if self.repairs {
            object.retain(|key, value| {
                let optional = rules.property(key).filter(|property| value.is_null() && !property.is_required);
                optional.is_none_or(|property| self.judge.accepts(property.node, value))
            });
        }
        for (key, value) in object.iter_mut() {
            self.at(&Step::Key(key), |mender| match mender.judge.schemas_for(rules, key) {
                Some(ids) => ids.into_iter().for_each(|id| mender.visit(id, value)),
                None => mender.problems.add(&mender.path, || wording::unknown_key(rules, key)),
            });
        }
        for key in rules.required.iter().filter(|key| !object.contains_key(*key)) {
            let nodes = self.judge.nodes;
            let expected = || {
                rules.property(key).map_or("a value".into(), |property| wording::expected(nodes, &nodes[property.node]))
            };
            self.at(&Step::Key(key), |mender| mender.problems.add(&mender.path, || wording::missing(&expected())));
        }
    }

    /// What a value that `node` does not accept can only have meant.
    fn repaired(&self, node: &Node, value: &Value) -> Option<Value> {
        let as_integer = |value: &Value| {
            exact_integer(value).filter(|_| node.types.has(Types::INTEGER) && !node.types.has(Types::FLOAT))
        };
        let Value::String(text) = value else { return as_integer(value) };
        if !self.repairs {
            return None;
        }
        if node.types.admit(value) {
            let literals = node.literals.as_ref().filter(|literals| !literals.contains(value))?;
            let mut matching = literals.iter().filter(|literal| is_same_word(literal, value));
            return matching.next().filter(|_| matching.next().is_none()).cloned();
        }
        let decoded = self.decoded(text)?;
        as_integer(&decoded).or_else(|| node.types.has(Types::of(&decoded)).then_some(decoded))
    }

    /// The number, boolean, array or object that a string holds.
    pub(super) fn decoded(&self, text: &str) -> Option<Value> {
        let boolean = [true, false].into_iter().find(|boolean| text.trim().eq_ignore_ascii_case(&boolean.to_string()));
        let decoded = boolean.map(Value::from).or_else(|| serde_json::from_str(text).ok())?;
        let is_too_deep = is_deeper_than(&decoded, MAX_DEPTH.saturating_sub(self.path.depth()));
        (!decoded.is_null() && !decoded.is_string() && !is_too_deep).then_some(decoded)
    }
}

/// Whether two strings differ at most in case.
pub(super) fn is_same_word(one: &Value, other: &Value) -> bool {
    let (Some(one), Some(other)) = (one.as_str(), other.as_str()) else { return false };
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}
