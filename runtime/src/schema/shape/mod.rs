//! Brings any schema into one plain form, which the checker and the strict rewrite rely on.
//!
//! In that form a schema is `false`, a `$ref` to a recursive type, a union, or a set of direct
//! constraints. Beside a `$ref` or a union stand only notes, such as `description`. So each
//! object lists all of its keys in one place.

mod merge;
mod references;
mod unions;

use serde_json::Value;

use self::references::References;
pub(super) use self::unions::without_null;
use super::Fault;
use super::keywords::{check_values, is_required};
use super::walk::{for_each_child, path_under};
use crate::json::{Object, elements, is_deeper_than};
use crate::rules::docs::clean;

const MAX_DEPTH: usize = 100;
/// Inlining can multiply a schema's size at every level.
const MAX_STEPS: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    /// From Rust types: descriptions are rustdoc, and `null` only means `None`.
    Derived,
    /// From the program, where `null` may have a meaning of its own.
    Written,
}

pub(super) struct Shaper<'a> {
    references: References<'a>,
    origin: Origin,
    depth: usize,
    steps: usize,
    pub(super) faults: &'a mut Vec<Fault>,
}

impl<'a> Shaper<'a> {
    /// A shaper for the schemas in `document`, if that is valid JSON Schema.
    pub(super) fn new(document: &'a Value, origin: Origin, faults: &'a mut Vec<Fault>) -> Option<Self> {
        let earlier = faults.len();
        if is_deeper_than(document, 2 * MAX_DEPTH) {
            faults.push(too_large());
        } else if !document.is_object() {
            faults.push(Fault::new(
                "",
                "a schema is a JSON object; start from {\"type\": \"object\", \"properties\": {}}",
            ));
        } else {
            check_values(document, faults);
        }
        (faults.len() == earlier).then(|| Self {
            references: References::new(document),
            origin,
            depth: 0,
            steps: 0,
            faults,
        })
    }

    pub(super) fn shape(&mut self, schema: &Value, path: &str) -> Value {
        let label = path.rsplit('.').next().filter(|label| !label.is_empty());
        self.bounded(|shaper| shaper.shape_named(schema, path, label))
    }

    /// Completes the root: opens it if it is a reference, and adds the recursive types.
    pub(super) fn finish(mut self, root: Value) -> Value {
        let mut root = self.opened(root);
        let mut definitions = Object::new();
        while let Some((name, target)) = self.references.kept(definitions.len()) {
            let definition = self.shape(target, &name);
            definitions.insert(name, definition);
        }
        if self.steps > MAX_STEPS {
            self.faults.push(too_large());
        }
        if let Some(root) = root.as_object_mut().filter(|_| !definitions.is_empty()) {
            root.insert("$defs".into(), definitions.into());
        }
        root
    }

    /// Runs one step of shaping, unless the schema has already proved too large.
    fn bounded(&mut self, step: impl FnOnce(&mut Self) -> Value) -> Value {
        self.steps += if self.depth < MAX_DEPTH { 1 } else { MAX_STEPS };
        if self.steps > MAX_STEPS {
            return Object::new().into();
        }
        self.depth += 1;
        let schema = step(self);
        self.depth -= 1;
        schema
    }

    /// `name` is what a generator would have made the title from.
    fn shape_named(&mut self, schema: &Value, path: &str, name: Option<&str>) -> Value {
        let Value::Object(keywords) = schema else {
            return if schema == false { false.into() } else { Object::new().into() };
        };
        let derived = self.origin == Origin::Derived;
        let mut own = Object::new();
        let mut parts: Vec<Value> = Vec::new();
        for (keyword, value) in keywords {
            match keyword.as_str() {
                "$schema"
                | "$id"
                | "$comment"
                | "$anchor"
                | "$dynamicAnchor"
                | "$vocabulary"
                | "$defs"
                | "definitions"
                | "title"
                | "description"
                | "unevaluatedProperties" => {}
                "readOnly" | "writeOnly" if derived => {}
                "$ref" => parts.push(self.reference(value.as_str().unwrap_or_default(), path)),
                "allOf" => parts.extend(elements(value).iter().map(|part| self.shape(part, path))),
                "anyOf" | "oneOf" => {
                    let branches = elements(value).iter().map(|branch| self.shape(branch, path)).collect();
                    parts.push(unions::union(keyword, branches));
                }
                _ => {
                    let mut value = value.clone();
                    for_each_child(keyword, &mut value, &mut |child, label| {
                        *child = self.shape(child, &path_under(path, keyword, label));
                        if derived && keyword == "properties" && !is_required(schema, label) {
                            *child = without_null(child.take());
                        }
                    });
                    own.insert(keyword.clone(), value);
                }
            }
        }
        if let Some(description) = self.description(schema, name) {
            own.insert("description".into(), description.into());
        }
        let merged = parts.into_iter().fold(Value::from(own), |merged, part| self.merge(merged, part));
        match keywords.get("unevaluatedProperties") {
            Some(rest) => {
                let rest = self.shape(rest, path);
                self.with_other_keys(merged, &rest)
            }
            None => merged,
        }
    }

    /// The description, after the title if that says more than the name does.
    fn description(&self, schema: &Value, name: Option<&str>) -> Option<String> {
        let letters = |text: &str| text.to_lowercase().replace(|char: char| !char.is_alphanumeric(), "");
        let is_authored =
            |title: &&str| self.origin == Origin::Derived || name.is_some_and(|name| letters(name) != letters(title));
        let description = schema["description"].as_str().map(|text| match self.origin {
            Origin::Derived => clean(text).text,
            Origin::Written => text.to_owned(),
        });
        let texts = [schema["title"].as_str().filter(is_authored), description.as_deref()];
        let texts: Vec<&str> = texts.into_iter().flatten().filter(|text| !text.is_empty()).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    /// The target of a reference or, if that is recursive, a reference to its place in `$defs`.
    fn reference(&mut self, reference: &str, path: &str) -> Value {
        let Some(target) = self.references.target(reference) else {
            self.faults.push(Fault::new(
                path,
                format!(
                    "`$ref` {reference:?} names nothing in this schema; put its target in `$defs`, and refer to it as \
                     \"#/$defs/Name\""
                ),
            ));
            return Object::new().into();
        };
        match self.references.keep_if_recursive(reference) {
            Some(kept) => serde_json::json!({ "$ref": kept }),
            None => self.bounded(|shaper| shaper.shape_named(target, path, reference.rsplit('/').next())),
        }
    }

    /// Replaces a kept reference with one level of its target.
    pub(super) fn opened(&mut self, mut schema: Value) -> Value {
        let reference = schema.as_object_mut().and_then(|keywords| keywords.remove("$ref"));
        let Some((name, target)) = reference.and_then(|kept| self.references.kept_target(kept.as_str()?)) else {
            return schema;
        };
        self.bounded(|shaper| {
            let target = shaper.shape(target, &name);
            let merged = shaper.merge(schema, target);
            shaper.opened(merged)
        })
    }
}

fn too_large() -> Fault {
    Fault::new(
        "",
        format!(
            "with its types inlined, the schema has over {MAX_STEPS} parts or {MAX_DEPTH} levels, or refers to itself \
             without nesting; simplify it"
        ),
    )
}
