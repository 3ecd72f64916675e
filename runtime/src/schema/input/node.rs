//! A schema in the form that the checker runs on.

use std::collections::HashMap;

use regex_lite::Regex;
use serde_json::Value;

use super::number::Number;

/// An index into the checker's nodes.
pub(super) type Id = usize;

#[derive(Debug, Default)]
pub(super) struct Node {
    pub(super) types: Types,
    /// `enum` or `const`.
    pub(super) literals: Option<Vec<Value>>,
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
}

/// What settles the commonest values without a look at the rest of a node.
#[derive(Debug, Default)]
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
#[derive(Debug)]
pub(super) struct Tag {
    pub(super) key: String,
    /// One for each branch, all different.
    pub(super) values: Vec<String>,
}

impl Node {
    pub(super) fn item(&self, index: usize) -> Option<Id> {
        self.prefix_items.get(index).copied().or(self.items)
    }
}

#[derive(Debug)]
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
    Pattern(Regex),
    Unique,
    KeyNames(Id),
    Not(Id),
    Also(Id),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Count {
    pub(super) least: usize,
    pub(super) most: usize,
}

impl Count {
    pub(super) fn allows(self, count: usize) -> bool {
        (self.least..=self.most).contains(&count)
    }
}

#[derive(Debug, Default)]
pub(super) struct ObjectRules {
    pub(super) properties: Vec<Property>,
    pub(super) index: HashMap<String, usize>,
    pub(super) required: Vec<String>,
    /// Required properties with one possible value, which tell a union's branches apart.
    pub(super) tags: Vec<(String, Value)>,
    pub(super) patterns: Vec<(Regex, Id)>,
    pub(super) others: Others,
}

#[derive(Debug)]
pub(super) struct Property {
    pub(super) key: String,
    pub(super) node: Id,
    pub(super) is_required: bool,
}

/// What becomes of a key that neither `properties` nor a pattern covers.
#[derive(Clone, Copy, Debug, Default)]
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

    /// The schemas of the patterns that `key` matches.
    pub(super) fn patterns_for(&self, key: &str) -> impl Iterator<Item = Id> {
        self.patterns.iter().filter(move |(pattern, _)| pattern.is_match(key)).map(|(_, id)| *id)
    }
}

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Types(u8);

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

impl Types {
    pub(super) const NONE: Self = Self(0);
    pub(super) const ANY: Self = Self(127);
    const NULL: Self = Self(1);
    pub(super) const BOOLEAN: Self = Self(2);
    pub(super) const INTEGER: Self = Self(4);
    /// Numbers written with a point or an exponent.
    pub(super) const FLOAT: Self = Self(8);
    pub(super) const STRING: Self = Self(16);
    const ARRAY: Self = Self(32);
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
    let through = |id: &Id| if nodes[*id].branches.is_empty() { vec![*id] } else { leaves(nodes, &nodes[*id]) };
    union.branches.iter().flat_map(through).collect()
}
