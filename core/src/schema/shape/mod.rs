//! Brings any schema into one plain form, which the checker and the strict rewrite rely on.
//!
//! In that form a schema is `false`, a `$ref` to a recursive type, a union, or a set of direct
//! constraints. Beside a `$ref` or a union stand only notes, such as `description`. So each
//! object lists all of its keys in one place.

mod merge;
mod references;
mod unions;

use serde_json::Value;

use self::merge::{annotated, clashes, common_types, split, with_conjunct};
use self::references::References;
use self::unions::union;
pub(super) use self::unions::without_null;
use super::fault::Fault;
use super::keywords::{Holds, constraint, required_keys, required_set, union_of};
use super::metaschema::check_values;
use super::origin::Origin;
use super::syntax::Syntax;
use super::walk::path_under;
use crate::util::json::{Object, elements, is_deeper_than, measure, members, object, own_size};

const MAX_DEPTH: usize = 100;
/// Inlining can multiply a schema's size at every level.
const MAX_STEPS: usize = 50_000;
const MAX_BYTES: usize = 2 << 20;
/// Merging copies what it has so far, and frees it again.
const MAX_MERGED_BYTES: usize = 16 * MAX_BYTES;

pub(super) struct Shaper<'a> {
    references: References<'a>,
    origin: Origin,
    syntax: &'a Syntax,
    depth: usize,
    steps: usize,
    bytes_left: usize,
    merged_bytes_left: usize,
    /// False once the plain form accepts other values than the schema does, which `unevaluated*` can cause.
    pub(super) is_exact: bool,
    pub(super) faults: &'a mut Vec<Fault>,
}

impl<'a> Shaper<'a> {
    /// A shaper for the schemas in `document`, if that is valid JSON Schema.
    pub(super) fn new(
        document: &'a Value,
        origin: Origin,
        syntax: &'a Syntax,
        faults: &'a mut Vec<Fault>,
    ) -> Option<Self> {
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
        Some(Self {
            references: References::new(document),
            origin,
            syntax,
            depth: 0,
            steps: 0,
            bytes_left: MAX_BYTES,
            merged_bytes_left: MAX_MERGED_BYTES,
            is_exact: true,
            faults,
        })
    }

    pub(super) fn shape(&mut self, schema: &Value, path: &str) -> Value {
        let label = path.rsplit('.').next().filter(|label| !label.is_empty());
        self.bounded(|shaper| shaper.shape_named(schema, path, label))
    }

    /// Completes the root: opens it if it is a reference, and adds the recursive types.
    pub(super) fn finish(&mut self, root: Value) -> Value {
        let mut root = self.opened(root);
        let mut definitions = Object::new();
        while let Some((name, target)) = self.references.kept(definitions.len()) {
            let definition = self.shape(target, &name);
            definitions.insert(name, definition);
        }
        if self.steps > MAX_STEPS {
            self.faults.push(too_large());
            return object([]);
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
        self.steps += if self.depth < MAX_DEPTH && !self.references.is_past_limit() { 1 } else { MAX_STEPS };
        if self.steps > MAX_STEPS {
            return object([]);
        }
        self.depth += 1;
        let schema = step(self);
        self.depth -= 1;
        schema
    }

    /// A copy that will be part of the schema, unless that makes it too large.
    fn copy(&mut self, value: &Value) -> Value {
        if self.steps > MAX_STEPS || measure(value, 4 * MAX_DEPTH, &mut self.bytes_left).is_err() {
            self.steps = MAX_STEPS + 1;
            return object([]);
        }
        value.clone()
    }

    fn count_text(&mut self, text: &str) {
        match self.bytes_left.checked_sub(own_size(text)) {
            Some(left) => self.bytes_left = left,
            None => self.steps = MAX_STEPS + 1,
        }
    }

    /// The value of one of `schema`'s keywords, with the schemas in it shaped.
    fn shape_keyword(&mut self, schema: &Value, keyword: &str, path: &str) -> Value {
        let value = &schema[keyword];
        self.count_text(keyword);
        match constraint(keyword) {
            Some(Holds::Schema) => self.shape(value, &path_under(path, keyword, "")),
            Some(Holds::SchemaList) => {
                let items = elements(value).iter().enumerate();
                items.map(|(index, item)| self.shape(item, &path_under(path, keyword, &index.to_string()))).collect()
            }
            Some(Holds::SchemaMap) => {
                let required = required_set(schema);
                let mut children = Object::new();
                for (key, child) in members(value) {
                    self.count_text(key);
                    let child = self.shape(child, &path_under(path, keyword, key));
                    let is_option =
                        self.origin == Origin::Derived && keyword == "properties" && !required.contains(key.as_str());
                    children.insert(key.clone(), if is_option { without_null(child) } else { child });
                }
                children.into()
            }
            _ => self.copy(value),
        }
    }

    /// `name` is what a generator would have made the title from.
    fn shape_named(&mut self, schema: &Value, path: &str, name: Option<&str>) -> Value {
        let Value::Object(keywords) = schema else {
            return if schema == false { false.into() } else { object([]) };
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
                    self.is_exact &= keyword != "unevaluatedItems";
                    own.insert(keyword.clone(), self.shape_keyword(schema, keyword, path));
                }
            }
        }
        if let Some(description) = self.description(schema, name) {
            self.count_text(&description);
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
            Origin::Derived => (self.syntax.rustdoc)(text),
            _ => text.to_owned(),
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
            return object([]);
        };
        match self.references.keep_if_recursive(reference) {
            Some(kept) => object([("$ref", kept.into())]),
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
            self.is_exact = false;
            let close = |branch: &Value| self.bounded(|shaper| shaper.with_other_keys(branch.clone(), others));
            schema[keyword] = branches.iter().map(close).collect();
        } else if let Value::Object(keywords) = &mut schema {
            let lists_all = !["allOf", "if", "dependentSchemas"].iter().any(|keyword| keywords.contains_key(*keyword));
            self.is_exact &= lists_all;
            keywords
                .entry(if lists_all { "additionalProperties" } else { "unevaluatedProperties" })
                .or_insert_with(|| self.copy(others));
        }
        schema
    }

    fn intersect(&mut self, outer: Value, inner: Value) -> Value {
        if outer.get("$ref").is_some() || inner.get("$ref").is_some() {
            let (outer, inner) = (self.opened(outer), self.opened(inner));
            return self.merge(outer, inner);
        }
        if [&outer, &inner].iter().any(|part| measure(part, 4 * MAX_DEPTH, &mut self.merged_bytes_left).is_err()) {
            self.steps = MAX_STEPS + 1;
            return object([]);
        }
        if let Some((keyword, branches)) = union_of(&outer) {
            let merge = |branch: &Value| {
                let inner = self.copy(&inner);
                self.merge(branch.clone(), inner)
            };
            return union(keyword, branches.iter().map(merge).collect());
        }
        if let Some((keyword, branches)) = union_of(&inner) {
            let merge = |branch: &Value| {
                let outer = self.copy(&outer);
                self.merge(outer, branch.clone())
            };
            return union(keyword, branches.iter().map(merge).collect());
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
                "required" => {
                    let known = required_set(outer);
                    required_keys(outer).chain(required_keys(inner).filter(|key| !known.contains(key))).collect()
                }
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
        let mut properties = Object::new();
        for (key, _) in members(&outer["properties"]).chain(members(&inner["properties"])) {
            if properties.contains_key(key) {
                continue;
            }
            let [ours, theirs] = [outer, inner].map(|part| match part["properties"].get(key) {
                Some(listed) => listed.clone(),
                None => part.get("additionalProperties").map_or_else(|| object([]), |others| self.copy(others)),
            });
            properties.insert(key.clone(), self.merge(ours, theirs));
        }
        properties
    }
}

fn too_large() -> Fault {
    Fault::new(
        "",
        format!(
            "with its types inlined, the schema has over {MAX_STEPS} parts, {MAX_BYTES} bytes or {MAX_DEPTH} levels, \
             or refers to itself without nesting; simplify it"
        ),
    )
}
