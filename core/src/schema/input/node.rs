//! A schema in the form that the checker runs on.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::number::{Number, canonical, is_same};
use crate::schema::syntax::Matcher;
use crate::util::json::member;

/// An index into the checker's nodes.
pub(super) type Id = usize;

#[derive(Default)]
pub(super) struct Node {
    pub(super) types: Types,
    /// `enum` or `const`.
    pub(super) literals: Option<Literals>,
    pub(super) limits: Vec<Limit>,
    /// Only a hint, for messages.
    pub(super) format: Option<String>,
    pub(super) prefix_items: Vec<Id>,
    pub(super) items: Option<Id>,
    pub(super) object: Option<Box<ObjectRules>>,
    /// The branches of a union, or the target of a reference.
    pub(super) branches: Vec<Id>,
    pub(super) is_exclusive: bool,
    pub(super) tag: Option<Box<Tag>>,
    pub(super) shortcut: Shortcut,
    /// It can be reached twice for one value, so its verdict is worth remembering.
    pub(super) is_shared: bool,
}

pub(super) struct Literals {
    pub(super) values: Vec<Value>,
    /// The canonical texts, where there are too many values to scan.
    index: Option<HashSet<String>>,
}

impl Literals {
    pub(super) fn new(values: Vec<Value>) -> Self {
        let index = if values.len() > 16 { Some(values.iter().map(canonical).collect()) } else { None };
        Self { values, index }
    }

    pub(super) fn contains(&self, value: &Value) -> bool {
        match &self.index {
            Some(index) => index.contains(&canonical(value)),
            None => self.values.iter().any(|literal| is_same(literal, value)),
        }
    }
}

/// What settles the commonest values without a look at the rest of a node.
#[derive(Default)]
pub(super) enum Shortcut {
    #[default]
    None,
    /// Every string passes.
    Strings,
    Booleans,
    Integers {
        least: i64,
        most: i64,
    },
    /// Every object passes whose members do.
    Objects,
}

/// The key whose string tells a union's branches apart, as in an internally tagged enum.
pub(super) struct Tag {
    pub(super) key: String,
    /// Each string with its branch, sorted.
    pub(super) branches: Vec<(String, Id)>,
}

impl Node {
    pub(super) fn item(&self, index: usize) -> Option<Id> {
        self.prefix_items.get(index).copied().or(self.items)
    }

    /// The nodes that may apply to the same value as this one.
    pub(super) fn in_place(&self) -> Vec<Id> {
        let mut ids = self.branches.clone();
        for limit in &self.limits {
            match limit {
                Limit::Not(id) | Limit::Also(id) | Limit::WithKey(_, id) => ids.push(*id),
                Limit::If { condition, then, otherwise } => {
                    ids.push(*condition);
                    ids.extend(then.iter().chain(otherwise));
                }
                _ => {}
            }
        }
        ids
    }
}

impl Tag {
    pub(super) fn branch_for(&self, value: &Value) -> Option<Id> {
        let sent = member(value.as_object()?, &self.key)?.as_str()?;
        let place = self.branches.binary_search_by(|(own, _)| own.as_str().cmp(sent)).ok()?;
        Some(self.branches[place].1)
    }
}

pub(super) enum Limit {
    Minimum(Number),
    Maximum(Number),
    Above(Number),
    Below(Number),
    MultipleOf(Number),
    /// The range of the Rust type, which the schema does not spend bytes on.
    Fits(Number, Number),
    Length(Count),
    Items(Count),
    Keys(Count),
    Pattern(Pattern),
    Unique,
    KeyNames(Id),
    Not(Id),
    Also(Id),
    If {
        condition: Id,
        then: Option<Id>,
        otherwise: Option<Id>,
    },
    Contains(Id, Count),
    /// What an object must satisfy if it has this key.
    WithKey(String, Id),
    /// `unevaluatedProperties` or `unevaluatedItems`: for what nothing else at this place describes.
    Unevaluated(Types, Id),
    /// A Rust type reads a number and its text alike, so the node's limits hold for both.
    BothForms,
    /// Something that we cannot judge. The value passes, in doubt.
    Unchecked,
}

pub(super) struct Pattern {
    /// As the schema has it.
    pub(super) text: String,
    pub(super) is_match: Matcher,
}

#[derive(Clone, Copy)]
pub(super) struct Count {
    pub(super) least: usize,
    pub(super) most: usize,
}

impl Count {
    pub(super) fn allows(self, count: usize) -> bool {
        (self.least..=self.most).contains(&count)
    }
}

#[derive(Default)]
pub(super) struct ObjectRules {
    pub(super) properties: Vec<Property>,
    pub(super) index: HashMap<String, usize>,
    pub(super) required: Vec<String>,
    /// The required keys that `properties` does not list.
    pub(super) required_only: HashSet<String>,
    /// The keys that the model knows by another name, and the reverse.
    pub(super) aliases: HashMap<String, String>,
    pub(super) originals: HashMap<String, String>,
    /// Required properties with one possible value, which tell a union's branches apart.
    pub(super) tags: Vec<(String, Value)>,
    pub(super) patterns: Vec<(Pattern, Id)>,
    pub(super) others: Others,
}

pub(super) struct Property {
    pub(super) key: String,
    pub(super) node: Id,
    pub(super) is_required: bool,
}

/// What becomes of a key that neither `properties` nor a pattern covers.
#[derive(Clone, Copy, Default)]
pub(super) enum Others {
    /// The object lists no keys, so it is a map.
    #[default]
    Allowed,
    /// The schema is silent, and the toolbox decides.
    Unknown,
    Refused,
    Checked(Id),
}

impl ObjectRules {
    pub(super) fn property(&self, key: &str) -> Option<&Property> {
        if self.properties.len() > 8 {
            return self.properties.get(*self.index.get(key)?);
        }
        self.properties.iter().find(|property| property.key == key)
    }

    /// The key as the model knows it.
    pub(super) fn shown<'a>(&'a self, key: &'a str) -> &'a str {
        self.aliases.get(key).map_or(key, String::as_str)
    }

    /// The schemas of the patterns that `key` matches.
    pub(super) fn patterns_for(&self, key: &str) -> impl Iterator<Item = Id> {
        self.patterns.iter().filter(move |(pattern, _)| (pattern.is_match)(key)).map(|(_, id)| *id)
    }
}

/// A set of JSON types.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Types(u8);

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

impl Types {
    pub(super) const NONE: Self = Self(0);
    pub(super) const ANY: Self = Self(127);
    pub(super) const NULL: Self = Self(1);
    pub(super) const BOOLEAN: Self = Self(2);
    pub(super) const INTEGER: Self = Self(4);
    /// Numbers written with a point or an exponent.
    pub(super) const FLOAT: Self = Self(8);
    pub(super) const STRING: Self = Self(16);
    pub(super) const ARRAY: Self = Self(32);
    pub(super) const OBJECT: Self = Self(64);

    pub(super) fn named(name: &str) -> Self {
        match name {
            "null" => Self::NULL,
            "boolean" => Self::BOOLEAN,
            "integer" => Self::INTEGER,
            "number" => Self::INTEGER.with(Self::FLOAT),
            "string" => Self::STRING,
            "array" => Self::ARRAY,
            _ => Self::OBJECT,
        }
    }

    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.is_f64() => Self::FLOAT,
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether `value` has one of these types, counting `12.0` as an integer.
    pub(super) fn admit(self, value: &Value) -> bool {
        self.has(Self::of(value)) || self.has(Self::INTEGER) && value.as_f64().is_some_and(|float| float.fract() == 0.0)
    }
}

/// The branches of a union, through nested unions and references.
pub(super) fn leaves(nodes: &[Node], union: &Node) -> Vec<Id> {
    let mut pending: Vec<Id> = union.branches.iter().rev().copied().collect();
    let (mut seen, mut leaves) = (HashSet::new(), Vec::new());
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        if nodes[id].branches.is_empty() {
            leaves.push(id);
        }
        pending.extend(nodes[id].branches.iter().rev());
    }
    leaves
}
