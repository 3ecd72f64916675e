//! Finds the branch of a union that a value was meant for, so that its problems are that branch's.

use serde_json::Value;

use super::mend::{Mender, is_same_word};
use super::node::{Id, Node};
use super::number::is_same;
use super::{MAX_BYTES, MAX_DEPTH, Problems, Step, wording};
use crate::json::{Object, measure};

impl Mender<'_> {
    pub(super) fn visit_union(&mut self, union: &Node, value: &mut Value) {
        if let Some(id) = self.judge.fitting_branch(union, value) {
            return self.visit(id, value);
        }
        let nodes = self.judge.nodes;
        let mut candidates = leaves(nodes, union);
        let decoded = value.as_str().filter(|_| self.repairs).and_then(|text| self.decoded(text));
        if let Some(decoded) = decoded.filter(|decoded| decoded.is_object() || decoded.is_array())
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
        let nodes = self.judge.nodes;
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
                        |sent| wording::expected_but_got(&expected, &wording::came(sent)),
                    )
                };
                self.at(&Step::Key(key), |mender| mender.problems.add(&mender.path, words));
                return false;
            }
            place += 1;
        }
        true
    }

    /// Keeps the branches that know the most of the keys that were sent.
    fn keep_by_keys(&mut self, candidates: &mut Vec<Id>, object: &Object) {
        let known = |id: &Id| match &self.judge.nodes[*id].object {
            Some(rules) => object.keys().filter(|key| self.judge.schemas_for(rules, key).is_some()).count(),
            None => object.len(),
        };
        let most = candidates.iter().map(known).max();
        candidates.retain(|id| Some(known(id)) == most);
    }

    /// Mends a copy for each candidate. Takes the result if all that succeed agree on it.
    fn try_each(&mut self, union: &Node, candidates: &[Id], value: &mut Value) {
        let mut room = MAX_BYTES;
        if measure(value, MAX_DEPTH, &mut room).is_err() || !self.judge.spend((MAX_BYTES - room) * candidates.len()) {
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
            Some((_, mended)) if fewest == Some(0) && trials.iter().all(|(_, other)| is_same(other, &mended)) => {
                *value = mended
            }
            Some((problems, _)) if trials.is_empty() && (value.is_object() || value.is_array()) => {
                self.problems.append(problems)
            }
            _ => self.mismatch(union, value),
        }
    }
}

/// The branches of a union, through nested unions and references.
pub(super) fn leaves(nodes: &[Node], union: &Node) -> Vec<Id> {
    let through = |id: &Id| if nodes[*id].branches.is_empty() { vec![*id] } else { leaves(nodes, &nodes[*id]) };
    union.branches.iter().flat_map(through).collect()
}
