//! Finds the keys that a type reads under a `#[serde(alias)]`.
//!
//! No schema shows them, so we ask serde: it reports a duplicate field if an object has both a key and its alias.

use std::collections::HashMap;

use serde_json::Value;

use super::aliases::all_in_place;
use super::limits::{MAX_BYTES, MAX_DEPTH};
use super::node::{Id, ObjectRules, Property};
use super::repairer::{Mode, Repairer};
use super::text;
use super::validator::Validator;
use crate::util::json::{Object, is_deeper_than, measure};

/// Each reads the tool's arguments a few times.
const MAX_QUESTIONS: usize = 500;

/// Whether reading the tool's arguments from this input meets a duplicate field.
pub(crate) type HasDuplicate<'a> = &'a dyn Fn(&Value) -> bool;
pub(in crate::schema) type RenameAliases = fn(Validator<'_>, &mut Value, bool, HasDuplicate<'_>);

/// One step from the root to the value in hand.
enum Parent {
    List,
    /// The key, and the tags beside it.
    Object(String, Object),
}

struct Renamer<'a> {
    validator: Validator<'a>,
    repairs: bool,
    has_duplicate: HasDuplicate<'a>,
    parents: Vec<Parent>,
    /// By a property's node and an unknown key, whether that is its alias.
    answers: HashMap<(Id, String), bool>,
}

pub(in crate::schema) fn rename_aliases(
    validator: Validator<'_>,
    input: &mut Value,
    repairs: bool,
    has_duplicate: HasDuplicate<'_>,
) {
    Renamer { validator, repairs, has_duplicate, parents: Vec::new(), answers: HashMap::new() }.visit(vec![0], input);
}

impl<'a> Renamer<'a> {
    fn visit(&mut self, ids: Vec<Id>, value: &mut Value) {
        if self.repairs
            && let Some(decoded) = self.decoded(&ids, value)
        {
            *value = decoded;
        }
        match value {
            Value::Array(items) => {
                let nodes = all_in_place(&mut self.validator, ids);
                self.parents.push(Parent::List);
                for (index, item) in items.iter_mut().enumerate() {
                    self.visit(nodes.iter().filter_map(|node| node.item(index)).collect(), item);
                }
                self.parents.pop();
            }
            Value::Object(object) => {
                let nodes = all_in_place(&mut self.validator, ids);
                let mut rules: Vec<&'a ObjectRules> = nodes.iter().filter_map(|node| node.object.as_deref()).collect();
                // Of an enum's variants, only the one with these tags.
                rules
                    .retain(|rules| rules.tags.iter().all(|(key, tag)| object.get(key).is_none_or(|sent| sent == tag)));
                self.visit_members(&rules, object);
            }
            _ => {}
        }
    }

    /// The object or list in a string that no node takes as it is. The repair would read it too, but too late.
    fn decoded(&mut self, ids: &[Id], value: &Value) -> Option<Value> {
        let json = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))?;
        if ids.is_empty() || ids.iter().any(|id| self.validator.accepts(*id, value)) {
            return None;
        }
        let reading = text::read(json).filter(|reading| reading.losses.is_empty())?;
        if is_deeper_than(&reading.value, MAX_DEPTH.saturating_sub(self.parents.len())) {
            None
        } else {
            Some(reading.value)
        }
    }

    fn visit_members(&mut self, rules: &[&'a ObjectRules], object: &mut Object) {
        let mut tags = Object::new();
        for (key, tag) in rules.iter().flat_map(|rules| &rules.tags) {
            if object.contains_key(key) {
                tags.insert(key.clone(), tag.clone());
            }
        }
        let mut absent: Vec<&Property> = rules.iter().flat_map(|rules| &rules.properties).collect();
        absent.retain(|property| !object.contains_key(&property.key));

        let is_listed = |key: &str| rules.iter().any(|rules| rules.property(key).is_some());
        let mut listed = Object::new();
        if object.keys().any(|key| !is_listed(key)) {
            listed.extend(
                object.iter().filter(|(key, _)| is_listed(key)).map(|(key, value)| (key.clone(), value.clone())),
            );
        }
        for (mut key, mut value) in std::mem::take(object) {
            if !is_listed(&key)
                && let Some(place) =
                    absent.iter().position(|property| self.is_alias(&key, property, &value, [&tags, &listed]))
            {
                key.clone_from(&absent.remove(place).key);
            }
            let ids = rules.iter().filter_map(|rules| self.validator.schemas_for(rules, &key)).flatten().collect();
            self.parents.push(Parent::Object(key.clone(), tags.clone()));
            self.visit(ids, &mut value);
            self.parents.pop();
            object.insert(key, value);
        }
    }

    /// It asks with only the tags beside the key, and then with all that is listed: a flattened struct is read only
    /// once the fields around it are there.
    fn is_alias(&mut self, key: &str, property: &Property, value: &Value, neighbours: [&Object; 2]) -> bool {
        let question = (property.node, key.to_owned());
        if let Some(answer) = self.answers.get(&question) {
            return *answer;
        }
        let mut room = MAX_BYTES;
        let is_affordable = self.answers.len() < MAX_QUESTIONS
            && measure(value, MAX_DEPTH, &mut room).is_ok()
            && neighbours[1].values().all(|value| measure(value, MAX_DEPTH, &mut room).is_ok())
            && self.validator.spend(MAX_BYTES - room);
        if !is_affordable {
            return false;
        }
        // serde meets the second key only if it can read the first value.
        let mut value = value.clone();
        let validator = Validator::new(self.validator.nodes, true, self.validator.fuel);
        let mode = Mode { repairs: true, wants_plain_integers: true, aliased: None };
        let _ = Repairer::new(validator, mode).run(property.node, &mut value);

        let answer = neighbours.into_iter().any(|neighbours| {
            let mut once = neighbours.clone();
            once.insert(property.key.clone(), value.clone());
            let mut twice = once.clone();
            twice.insert(key.to_owned(), value.clone());
            (self.has_duplicate)(&self.in_place(twice)) && !(self.has_duplicate)(&self.in_place(once))
        });
        self.answers.insert(question, answer);
        answer
    }

    /// An input that holds only `object`, in the place of the value in hand.
    fn in_place(&self, object: Object) -> Value {
        let mut value = Value::from(object);
        for parent in self.parents.iter().rev() {
            value = match parent {
                Parent::List => vec![value].into(),
                Parent::Object(key, tags) => {
                    let mut object = tags.clone();
                    object.insert(key.clone(), value);
                    object.into()
                }
            };
        }
        value
    }
}
