//! Resolves `$ref`, and tells which targets are recursive and so cannot be inlined.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::schema::walk::{at_pointer, for_each_schema};

pub(super) struct References<'a> {
    document: &'a Value,
    /// What each reference met so far becomes in the output, if it is recursive.
    verdicts: HashMap<String, Option<String>>,
    /// The recursive targets, by their names in the output's `$defs`.
    kept: Vec<(String, &'a Value)>,
    kept_places: HashMap<String, usize>,
    /// The searches for recursion can each cover the whole document, so they share a limit.
    visits_left: usize,
}

impl<'a> References<'a> {
    pub(super) fn new(document: &'a Value) -> Self {
        Self {
            document,
            verdicts: HashMap::new(),
            kept: Vec::new(),
            kept_places: HashMap::new(),
            visits_left: 1_000_000,
        }
    }

    pub(super) fn target(&self, reference: &str) -> Option<&'a Value> {
        at_pointer(self.document, reference.strip_prefix('#')?)
    }

    pub(super) fn is_past_limit(&self) -> bool {
        self.visits_left == 0
    }

    pub(super) fn keep_if_recursive(&mut self, reference: &str) -> Option<String> {
        if !self.verdicts.contains_key(reference) {
            let verdict = match self.target(reference) {
                Some(target) if self.is_recursive(reference) => Some(self.keep(reference, target)),
                _ => None,
            };
            self.verdicts.insert(reference.to_owned(), verdict);
        }
        self.verdicts.get(reference)?.clone()
    }

    pub(super) fn kept(&self, index: usize) -> Option<(String, &'a Value)> {
        self.kept.get(index).cloned()
    }

    /// The name and the target behind a reference that `keep_if_recursive` gave.
    pub(super) fn kept_target(&self, kept: &str) -> Option<(String, &'a Value)> {
        match kept.strip_prefix("#/$defs/") {
            Some(name) => self.kept(*self.kept_places.get(name)?),
            None => Some((String::new(), self.document)),
        }
    }

    fn keep(&mut self, reference: &str, target: &'a Value) -> String {
        if reference == "#" {
            return reference.to_owned();
        }
        let last = reference.rsplit('/').next().unwrap_or_default();
        let mut name = last.replace(|char: char| !char.is_ascii_alphanumeric(), "_");
        while self.kept_places.contains_key(&name) {
            name.push('_');
            self.visits_left = self.visits_left.saturating_sub(1);
        }
        self.kept_places.insert(name.clone(), self.kept.len());
        self.kept.push((name.clone(), target));
        format!("#/$defs/{name}")
    }

    fn is_recursive(&mut self, reference: &str) -> bool {
        let mut reached: HashSet<String> = HashSet::new();
        let mut pending = vec![reference.to_owned()];
        while let Some(next) = pending.pop() {
            if self.is_past_limit() || reached.contains(reference) {
                break;
            }
            for_each_schema(self.target(&next).unwrap_or(&Value::Null), "", &mut |schema, _| {
                self.visits_left = self.visits_left.saturating_sub(1);
                if let Some(found) = schema["$ref"].as_str()
                    && reached.insert(found.to_owned())
                {
                    pending.push(found.to_owned());
                }
            });
        }
        reached.contains(reference)
    }
}
