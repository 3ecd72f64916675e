//! Resolves `$ref`, and tells which targets are recursive and so cannot be inlined.

use std::collections::{HashMap, HashSet};

use schemars::Schema;
use serde_json::Value;

use crate::schema::walk::for_each_schema;

pub(super) struct References<'a> {
    document: &'a Value,
    /// What each reference met so far becomes in the output, if it is recursive.
    verdicts: HashMap<String, Option<String>>,
    /// The recursive targets, by their names in the output's `$defs`.
    kept: Vec<(String, &'a Value)>,
}

impl<'a> References<'a> {
    pub(super) fn new(document: &'a Value) -> Self {
        Self { document, verdicts: HashMap::new(), kept: Vec::new() }
    }

    pub(super) fn target(&self, reference: &str) -> Option<&'a Value> {
        // A reference is a URI, in which a name such as `Météo` is escaped. `Schema::pointer` decodes it.
        let target = <&Schema>::try_from(self.document).ok()?.pointer(reference)?;
        (reference.starts_with('#') && (target.is_object() || target.is_boolean())).then_some(target)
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
            Some(name) => self.kept.iter().find(|(other, _)| other == name).cloned(),
            None => Some((String::new(), self.document)),
        }
    }

    fn keep(&mut self, reference: &str, target: &'a Value) -> String {
        if reference == "#" {
            return reference.to_owned();
        }
        let last = reference.rsplit('/').next().unwrap_or_default();
        let mut name = last.replace(|char: char| !char.is_ascii_alphanumeric(), "_");
        while self.kept.iter().any(|(other, _)| *other == name) {
            name.push('_');
        }
        self.kept.push((name.clone(), target));
        format!("#/$defs/{name}")
    }

    fn is_recursive(&self, reference: &str) -> bool {
        let mut reached: HashSet<String> = HashSet::new();
        let mut pending = vec![reference.to_owned()];
        while let Some(next) = pending.pop() {
            for_each_schema(self.target(&next).unwrap_or(&Value::Null), "", &mut |schema, _| {
                if let Some(found) = schema["$ref"].as_str()
                    && !reached.contains(found)
                {
                    reached.insert(found.to_owned());
                    pending.push(found.to_owned());
                }
            });
        }
        reached.contains(reference)
    }
}
