//! Brings any schema into one plain form, which the checker and the strict rewrite rely on.
//!
//! In that form a schema is `false`, a `$ref` to a recursive type, a union, or a set of direct
//! constraints. Beside a `$ref` or a union stand only notes, such as `description`. So each
//! object lists all of its keys in one place.

mod merge;
mod references;
mod unions;

use serde_json::{Value, json};

use self::merge::{annotated, clashes, common_types, split, with_conjunct};
use self::references::References;
use self::unions::union;
pub(super) use self::unions::without_null;
use super::fault::Fault;
use super::keywords::{is_required, union_of};
use super::metaschema::check_values;
use super::walk::{for_each_child, path_under};
use crate::rules::docs::clean;
use crate::util::json::{Object, elements, is_deeper_than, members};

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
        if faults.len() > earlier {
            return None;
        }
        Some(Self { references: References::new(document), origin, depth: 0, steps: 0, faults })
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
        if !definitions.is_empty()
            && let Some(root) = root.as_object_mut()
        {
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
                    parts.push(union(keyword, branches));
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
            Some(kept) => json!({ "$ref": kept }),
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

    /// Both schemas are in plain form. The notes of `outer` come first.
    pub(super) fn merge(&mut self, outer: Value, inner: Value) -> Value {
        let (Value::Object(outer), Value::Object(inner)) = (outer, inner) else {
            return false.into();
        };
        let ((outer, outer_notes), (inner, inner_notes)) = (split(outer), split(inner));
        let merged = match (outer.is_empty(), inner.is_empty()) {
            (true, _) => inner.into(),
            (_, true) => outer.into(),
            _ => self.bounded(|shaper| shaper.intersect(outer.into(), inner.into())),
        };
        annotated(annotated(merged, inner_notes), outer_notes)
    }

    /// Applies `unevaluatedProperties`, now that each object lists all of its keys.
    fn with_other_keys(&mut self, schema: Value, others: &Value) -> Value {
        let mut schema = self.opened(schema);
        if let Some((keyword, branches)) = union_of(&schema) {
            let close = |branch: &Value| self.bounded(|shaper| shaper.with_other_keys(branch.clone(), others));
            schema[keyword] = branches.iter().map(close).collect();
        } else if let Value::Object(keywords) = &mut schema {
            let lists_all = !["allOf", "if", "dependentSchemas"].iter().any(|keyword| keywords.contains_key(*keyword));
            keywords
                .entry(if lists_all { "additionalProperties" } else { "unevaluatedProperties" })
                .or_insert(others.clone());
        }
        schema
    }

    fn intersect(&mut self, outer: Value, inner: Value) -> Value {
        if outer.get("$ref").is_some() || inner.get("$ref").is_some() {
            let (outer, inner) = (self.opened(outer), self.opened(inner));
            return self.merge(outer, inner);
        }
        if let Some((keyword, branches)) = union_of(&outer) {
            return union(keyword, branches.iter().map(|branch| self.merge(branch.clone(), inner.clone())).collect());
        }
        if let Some((keyword, branches)) = union_of(&inner) {
            return union(keyword, branches.iter().map(|branch| self.merge(outer.clone(), branch.clone())).collect());
        }
        if clashes(&outer, &inner) || clashes(&inner, &outer) {
            return with_conjunct(outer, inner);
        }
        self.intersect_keywords(&outer, &inner).unwrap_or(false.into())
    }

    /// `None` if no value can satisfy both.
    fn intersect_keywords(&mut self, outer: &Value, inner: &Value) -> Option<Value> {
        let mut merged = outer.clone();
        let mut unmerged = Object::new();
        for (keyword, theirs) in members(inner) {
            let Some(ours) = outer.get(keyword) else {
                merged[keyword] = theirs.clone();
                continue;
            };
            let is_lower = ours.as_f64() < theirs.as_f64();
            merged[keyword] = match keyword.as_str() {
                _ if ours == theirs => continue,
                "properties" | "format" => continue,
                "type" => common_types(outer, inner)?,
                "required" => elements(ours)
                    .iter()
                    .chain(elements(theirs).iter().filter(|name| !elements(ours).contains(name)))
                    .cloned()
                    .collect(),
                "items" | "additionalProperties" | "propertyNames" => self.merge(ours.clone(), theirs.clone()),
                "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
                    if is_lower { theirs } else { ours }.clone()
                }
                "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
                    if is_lower { ours } else { theirs }.clone()
                }
                _ => {
                    unmerged.insert(keyword.clone(), theirs.clone());
                    continue;
                }
            };
        }
        if let Some(properties) = merged.get_mut("properties") {
            *properties = self.intersect_properties(outer, inner).into();
        }
        Some(if unmerged.is_empty() { merged } else { with_conjunct(merged, unmerged.into()) })
    }

    fn intersect_properties(&mut self, outer: &Value, inner: &Value) -> Object {
        let schema_of = |object: &Value, key: &str| {
            let listed = object["properties"].get(key).or_else(|| object.get("additionalProperties"));
            listed.cloned().unwrap_or_else(|| json!({}))
        };
        let mut properties = Object::new();
        for (key, _) in members(&outer["properties"]).chain(members(&inner["properties"])) {
            properties.entry(key).or_insert_with(|| self.merge(schema_of(outer, key), schema_of(inner, key)));
        }
        properties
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
