//! What serde will spend on valid input. It tries the variants of an untagged enum in turn, and reads each one's
//! fields before it misses a key, so variants that share a recursive field take exponential time.

use std::collections::HashMap;

use serde_json::Value;

use super::node::{Id, Node, Types};
use super::validator::Validator;

/// Whether a recursive type has a union that only trying can settle.
pub(super) fn can_explode(nodes: &[Node]) -> bool {
    let may_nest = |id: &&Id| nodes[**id].types.has(Types::OBJECT) || nodes[**id].types.has(Types::ARRAY);
    let is_tried = |node: &Node| !node.is_exclusive && node.branches.iter().filter(may_nest).count() > 1;
    nodes.iter().any(|node| node.is_shared) && nodes.iter().any(is_tried)
}

/// How many values serde will visit, at most.
pub(super) fn visits(validator: Validator<'_>, root: Id, input: &Value) -> usize {
    Estimate { validator, known: HashMap::new() }.of(root, input)
}

struct Estimate<'a> {
    validator: Validator<'a>,
    /// By node, and the address of the value.
    known: HashMap<(Id, usize), usize>,
}

impl Estimate<'_> {
    fn of(&mut self, id: Id, value: &Value) -> usize {
        let node = &self.validator.nodes[id];
        if !value.is_object() && !value.is_array() || !node.types.admit(value) {
            return 1;
        }
        let question = (id, std::ptr::from_ref(value).addr());
        if let Some(known) = self.known.get(&question) {
            return *known;
        }
        let mut visits: usize = 1;
        for (id, part) in self.parts(node, value) {
            visits = visits.saturating_add(self.of(id, part));
        }
        if node.is_shared {
            self.known.insert(question, visits);
        }
        visits
    }

    /// What serde reads for this node, each with its own.
    fn parts<'v>(&mut self, node: &Node, value: &'v Value) -> Vec<(Id, &'v Value)> {
        let mut parts = Vec::new();
        if node.branches.len() > 1 {
            let fitting = self.validator.fitting_branch(node, value);
            for id in node.branches.iter().copied() {
                if !node.is_exclusive || Some(id) == fitting {
                    parts.push((id, value));
                }
                if Some(id) == fitting {
                    break;
                }
            }
        } else if let [target] = node.branches[..] {
            parts.push((target, value));
        } else if let Value::Array(items) = value {
            parts.extend(items.iter().enumerate().filter_map(|(index, item)| Some((node.item(index)?, item))));
        } else if let (Value::Object(object), Some(rules)) = (value, &node.object) {
            for (key, member) in object {
                let Some(id) = self.validator.schemas_for(rules, key).and_then(|ids| ids.first().copied()) else {
                    continue;
                };
                let own = &self.validator.nodes[id];
                // Serde gives up at the first field that it cannot read. It takes a null for any `Option`.
                let fits =
                    own.types.admit(member) && own.literals.as_ref().is_none_or(|values| values.contains(member));
                if !fits && !member.is_null() {
                    break;
                }
                parts.push((id, member));
            }
        }
        parts
    }
}
