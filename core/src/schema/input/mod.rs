//! Checks input against a schema, and repairs what has one meaning.
//!
//! Valid input takes one read-only pass (`validator`). Only input that fails it is copied, for the
//! pass that repairs it or words its problems (`repairer`).

mod aliases;
mod compile;
mod forms;
mod limits;
mod loops;
mod nesting;
mod node;
mod number;
mod parse_cost;
mod patterns;
mod problems;
mod repairer;
pub(super) mod serde_aliases;
mod shortcuts;
mod text;
mod validator;
mod wording;

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;

use self::aliases::Aliased;
use self::limits::{MAX_BYTES, MAX_DEPTH};
use self::node::{Id, Node, ObjectRules, Others, Types};
pub(super) use self::number::{canonical, numeric_range};
use self::patterns::FOREIGN_SYNTAX;
use self::problems::Path;
pub(crate) use self::problems::{Problems, Step, steps_of};
use self::repairer::{Mode, Repairer};
use self::serde_aliases::{HasDuplicate, RenameAliases};
pub use self::text::is_lossy;
pub(crate) use self::text::read_exactly;
use self::validator::Validator;
use super::fault::Fault;
use super::origin::Origin;
use super::syntax::Syntax;
use crate::util::json::{Excess, measure};

#[derive(Clone, Copy)]
pub(crate) struct Leniency {
    pub(crate) repairs: bool,
    pub(crate) unknown_keys: bool,
}

pub(crate) struct Checker {
    nodes: Vec<Node>,
    root: Id,
    origin: Origin,
    aliased: Option<Aliased>,
    /// `Some` if a type in the schema may have a `#[serde(alias)]`.
    rename_aliases: Option<RenameAliases>,
    has_open_struct: bool,
    /// Whether valid input can still be too costly for serde.
    can_explode: bool,
}

impl Checker {
    /// Adds to `unenforced` each constraint that the checker will pass over.
    pub(super) fn new(schema: &Value, origin: Origin, syntax: &Syntax, unenforced: &mut Vec<Fault>) -> Self {
        let nodes = compile::compile(schema, origin, syntax, &HashMap::new(), unenforced);
        let can_explode = origin == Origin::Derived && parse_cost::can_explode(&nodes);
        let rename_aliases = if origin == Origin::Derived { syntax.rename_aliases } else { None };
        let is_open = |rules: &ObjectRules| {
            !rules.properties.is_empty() && matches!(rules.others, Others::Allowed | Others::Checked(_))
        };
        let has_open_struct = nodes.iter().any(|node| node.object.as_deref().is_some_and(is_open));
        Self { nodes, root: 0, origin, aliased: None, rename_aliases, has_open_struct, can_explode }
    }

    /// `aliases` has, for each key that the API refuses, the name by which the model knows it.
    pub(super) fn foreign(schema: &Value, aliases: &HashMap<String, String>, unenforced: &mut Vec<Fault>) -> Self {
        let nodes = compile::compile(schema, Origin::Foreign, FOREIGN_SYNTAX, aliases, unenforced);
        let aliased = if aliases.is_empty() { None } else { Some(Aliased::new(0)) };
        Self {
            nodes,
            root: 0,
            origin: Origin::Foreign,
            aliased,
            rename_aliases: None,
            has_open_struct: false,
            can_explode: false,
        }
    }

    /// Requires only an object within the limits.
    pub(crate) fn any_object() -> Self {
        let mut checker = Self {
            nodes: Vec::new(),
            root: 0,
            origin: Origin::Written,
            aliased: None,
            rename_aliases: None,
            has_open_struct: false,
            can_explode: false,
        };
        checker.drop_constraints();
        checker
    }

    /// From now on it checks as `any_object` does, and still gives keys their own names back.
    pub(crate) fn drop_constraints(&mut self) {
        self.root = self.nodes.len();
        self.nodes.push(Node { types: Types::OBJECT, ..Node::default() });
        self.rename_aliases = None;
        self.can_explode = false;
    }

    /// The input as the function is to see it.
    #[inline]
    pub(crate) fn check<'a>(&self, input: &'a Value, leniency: Leniency) -> Result<Cow<'a, Value>, Problems> {
        self.check_node(self.root, input, leniency)
    }

    #[inline]
    pub(crate) fn may_have_serde_aliases(&self) -> bool {
        self.rename_aliases.is_some()
    }

    /// Whether a struct takes keys that it does not list, as one with a flattened map does. One may be an alias.
    pub(crate) fn has_open_struct(&self) -> bool {
        self.has_open_struct
    }

    /// A copy of `input` in which each alias has become its key. `declared` has those of the root, each with its key.
    #[cold]
    pub(crate) fn without_aliases(
        &self,
        input: &Value,
        declared: &[(&str, &str)],
        repairs: bool,
        has_duplicate: HasDuplicate<'_>,
    ) -> Result<Value, Problems> {
        let fuel = fuel_for(size_within_limits(input)?);
        let mut input = input.clone();
        if let Value::Object(object) = &mut input {
            for (alias, key) in declared {
                if !object.contains_key(*key)
                    && let Some(value) = object.remove(*alias)
                {
                    object.insert((*key).to_owned(), value);
                }
            }
        }
        if let Some(rename) = self.rename_aliases {
            rename(Validator::new(&self.nodes, true, fuel), &mut input, repairs, has_duplicate);
        }
        Ok(input)
    }

    /// As [`check`](Self::check), for input that is still JSON text.
    pub(crate) fn check_text(&self, json: &str, leniency: Leniency) -> Result<Value, Problems> {
        self.check(&read_exactly(json), leniency).map(Cow::into_owned)
    }

    /// Why one property at the root cannot have this value.
    pub(super) fn refuses_property(&self, key: &str, value: &Value) -> Option<String> {
        let property = self.nodes[self.root].object.as_ref()?.property(key)?;
        let problems = self.check_node(property.node, value, Leniency { repairs: true, unknown_keys: true }).err()?;
        Some(problems.inline())
    }

    fn check_node<'a>(&self, id: Id, input: &'a Value, leniency: Leniency) -> Result<Cow<'a, Value>, Problems> {
        let mut first = Validator::new(&self.nodes, leniency.unknown_keys, MAX_BYTES);
        let is_ready = self.aliased.is_none() && first.accepts(id, input) && !first.saw_whole_float;
        let checked = if is_ready { Cow::Borrowed(input) } else { Cow::Owned(self.repair(id, input, leniency)?) };
        if self.can_explode {
            self.check_parse_cost(id, &checked)?;
        }
        Ok(checked)
    }

    #[cold]
    fn repair(&self, id: Id, input: &Value, leniency: Leniency) -> Result<Value, Problems> {
        let validator = Validator::new(&self.nodes, leniency.unknown_keys, fuel_for(size_within_limits(input)?));
        let mut repaired = input.clone();
        if leniency.repairs
            && id == self.root
            && (input.is_null() || input.as_str().is_some_and(crate::util::json::is_blank))
        {
            repaired = crate::util::json::Object::new().into();
        }
        let mode = Mode {
            repairs: leniency.repairs,
            wants_plain_integers: self.origin != Origin::Foreign,
            aliased: self.aliased,
        };
        Repairer::new(validator, mode).run(id, &mut repaired)?;
        Ok(repaired)
    }

    #[cold]
    fn check_parse_cost(&self, id: Id, input: &Value) -> Result<(), Problems> {
        let size = size_within_limits(input)?;
        if parse_cost::visits(Validator::new(&self.nodes, true, fuel_for(size)), id, input) > 300_000 + 16 * size {
            return Err(Problems::too_many_ways());
        }
        Ok(())
    }

    /// Words the failure of a value that passed the schema but not its type's own parser.
    pub(crate) fn explain(&self, input: &Value, steps: &[Step<'_>], reason: &str, problems: &mut Problems) {
        problems.has_duplicate |= reason.starts_with("duplicate field");
        let mut path = Path::default();
        let (mut place, mut value) = (Some((self.root, false)), input);
        for step in steps {
            path.push(step);
            let Some(next) = step.of(value) else {
                problems.add(&path, || wording::missing("a value"));
                return;
            };
            place = place.and_then(|(id, _)| Validator::new(&self.nodes, true, 4 * MAX_BYTES).child(id, value, step));
            value = next;
        }
        let (node, is_map_entry) = place.map_or((None, false), |(id, is_entry)| (Some(&self.nodes[id]), is_entry));
        problems.add(&path, || wording::unparsed(&self.nodes, node, value, is_map_entry, reason));
    }
}

/// The object that `sent` can only have meant.
pub fn repaired_object(sent: &Value) -> Option<Value> {
    Checker::any_object().check(sent, Leniency { repairs: true, unknown_keys: true }).ok().map(Cow::into_owned)
}

/// A union's branches are walked once for each level above them.
fn fuel_for(size: usize) -> usize {
    1_000_000 + 2 * MAX_DEPTH * size
}

fn size_within_limits(input: &Value) -> Result<usize, Problems> {
    let mut room = MAX_BYTES;
    match measure(input, MAX_DEPTH, &mut room) {
        Ok(()) => Ok(MAX_BYTES - room),
        Err(Excess::Size) => {
            Err(Problems::one(format!("the input is larger than the limit of {MAX_BYTES} bytes; send less at a time")))
        }
        Err(Excess::Depth) => {
            Err(Problems::one(format!("the input is nested deeper than the limit of {MAX_DEPTH} levels; flatten it")))
        }
    }
}
