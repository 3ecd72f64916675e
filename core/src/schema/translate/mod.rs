//! Rewrites a schema of any draft as 2020-12, with every reference pointing at the root or into the root's `$defs`.
//!
//! References are kept and not inlined, so the result is about as large as the schema.

mod drafts;
mod normalize;
mod resources;
mod uri;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Value, json};

use self::drafts::{Draft, Entry};
use self::normalize::normalize;
use self::resources::{Located, Resources, address};
use super::fault::Fault;
use super::keywords::{Holds, TYPES, UNCHECKED, constraint};
use super::origin::Origin;
use super::walk::{at_pointer, path_under};
use crate::util::json::{Object, measure, object_at, own_size, quoted};

const MAX_BYTES: usize = 2 << 20;
const MAX_LEVELS: usize = 200;
/// These name or hold what references point at, and mean nothing once those are resolved.
const RESOLVED: [&str; 10] = [
    "$schema",
    "$id",
    "$comment",
    "$anchor",
    "$dynamicAnchor",
    "$recursiveAnchor",
    "$vocabulary",
    "$defs",
    "definitions",
    UNCHECKED,
];

pub(super) struct Translation {
    pub(super) schema: Value,
    /// Whether the document was 2020-12 with plain pointers already.
    pub(super) was_current: bool,
    /// What could not be read, in someone else's schema. `UNCHECKED` marks each place.
    pub(super) unchecked: Vec<Fault>,
}

/// The outermost dynamic anchor of each name on the way to a schema.
type DynamicScope<'a> = Rc<BTreeMap<&'a str, Located<'a>>>;
/// The addresses of a schema and of the anchors in its scope.
type Target = (usize, Vec<usize>);

struct Translator<'a> {
    document: &'a Value,
    draft: Draft,
    origin: Origin,
    resources: Resources<'a>,
    /// What each target has become: `#`, or a place in `$defs`.
    references: HashMap<Target, String>,
    names: HashSet<String>,
    definitions: Vec<(String, Located<'a>, DynamicScope<'a>)>,
    /// `None` once the result is too large.
    bytes_left: Option<usize>,
    was_current: bool,
    unchecked: Vec<Fault>,
}

/// `Err` if the schema is past a limit.
pub(super) fn translate(document: &Value, origin: Origin) -> Result<Translation, Fault> {
    let too_large =
        || Fault::new("", format!("the schema has over {MAX_BYTES} bytes or {MAX_LEVELS} levels of JSON; simplify it"));
    measure(document, MAX_LEVELS, &mut { MAX_BYTES }).map_err(|_| too_large())?;
    let draft = Draft::of(document);
    let mut translator = Translator {
        document,
        draft,
        origin,
        resources: Resources::new(document, draft),
        references: HashMap::new(),
        names: HashSet::new(),
        definitions: Vec::new(),
        // A target is copied, and may stand in its own place too.
        bytes_left: Some(2 * MAX_BYTES),
        was_current: true,
        unchecked: Vec::new(),
    };
    let root = translator.resources.locate(document, 0);
    let scope = translator.entered(&DynamicScope::default(), root.resource);
    // The root will be made to require an object. A reference to it must not gain that.
    if document["type"] == "object" {
        translator.references.insert(target(root, &scope), "#".into());
    }
    let mut schema = translator.schema(root, &scope, "");
    let mut definitions = Object::new();
    while let Some((name, located, scope)) = translator.definitions.get(definitions.len()).cloned() {
        let definition = translator.schema(located, &scope, &name);
        definitions.insert(name, definition);
    }
    translator.bytes_left.ok_or_else(too_large)?;
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    Ok(Translation { schema, was_current: translator.was_current, unchecked: translator.unchecked })
}

fn target(located: Located<'_>, scope: &DynamicScope<'_>) -> Target {
    (address(located.schema), scope.values().map(|anchor| address(anchor.schema)).collect())
}

impl<'a> Translator<'a> {
    fn spend(&mut self, bytes: usize) -> bool {
        self.bytes_left = self.bytes_left.and_then(|left| left.checked_sub(bytes));
        self.bytes_left.is_some()
    }

    fn entered(&mut self, scope: &DynamicScope<'a>, resource: usize) -> DynamicScope<'a> {
        let mut scope = scope.clone();
        let anchors = self.resources.dynamic_anchors(resource).len();
        if anchors > 0 && self.spend(8 * (anchors + scope.len())) {
            for (name, schema) in self.resources.dynamic_anchors(resource) {
                Rc::make_mut(&mut scope).entry(name).or_insert(Located { schema, resource });
            }
        }
        scope
    }

    fn child(&mut self, schema: &'a Value, parent: Located<'a>, scope: &DynamicScope<'a>, path: &str) -> Value {
        let located = self.resources.locate(schema, parent.resource);
        if located.resource == parent.resource {
            return self.schema(located, scope, path);
        }
        let scope = self.entered(scope, located.resource);
        self.schema(located, &scope, path)
    }

    fn schema(&mut self, located: Located<'a>, scope: &DynamicScope<'a>, path: &str) -> Value {
        let Value::Object(keywords) = located.schema else { return self.not_an_object(located.schema, path) };
        let mut schema = json!({});
        for (keyword, value) in keywords.iter().filter(|(keyword, _)| !RESOLVED.contains(&keyword.as_str())) {
            if !self.spend(own_size(keyword)) {
                break;
            }
            // In a program's own schema, an older keyword is a mistake unless `$schema` names that draft.
            let may_be_old = self.origin == Origin::Foreign || self.draft != Draft::Current;
            let upgraded = if may_be_old { self.draft.upgraded(located.schema, keyword) } else { None };
            self.was_current &= upgraded.is_none();
            for entry in upgraded.unwrap_or_else(|| vec![Entry::Keyword(keyword, value)]) {
                self.add(&mut schema, entry, located, scope, path);
            }
        }
        if self.origin == Origin::Foreign {
            normalize(schema, located.schema, path, &mut self.unchecked)
        } else {
            schema
        }
    }

    fn not_an_object(&mut self, value: &Value, path: &str) -> Value {
        match value.as_str() {
            _ if value.is_boolean() || self.origin != Origin::Foreign => self.copy(value),
            Some(name) if TYPES.contains(&name) => json!({ "type": name }),
            _ => {
                self.unchecked.push(Fault::new(path, "this is not a schema"));
                json!({ UNCHECKED: true })
            }
        }
    }

    fn copy(&mut self, value: &Value) -> Value {
        self.bytes_left =
            self.bytes_left.and_then(|mut left| measure(value, MAX_LEVELS, &mut left).ok().map(|()| left));
        if self.bytes_left.is_some() { value.clone() } else { Value::Null }
    }

    fn add(&mut self, schema: &mut Value, entry: Entry<'a>, at: Located<'a>, scope: &DynamicScope<'a>, path: &str) {
        let (keyword, value) = match entry {
            Entry::Keyword(keyword, value) => (keyword, value),
            Entry::Dependency { keyword, key, value } => {
                let value = if value.is_array() { self.copy(value) } else { self.child(value, at, scope, path) };
                self.spend(own_size(key));
                object_at(schema, keyword)[key] = value;
                return;
            }
        };
        let translated = match (constraint(keyword), value) {
            (_, Value::String(reference)) if matches!(keyword, "$ref" | "$dynamicRef" | "$recursiveRef") => {
                return self.add_reference(schema, keyword, reference, at, scope, path);
            }
            (_, Value::Null) => Value::Null,
            (Some(Holds::Schema), _) => self.child(value, at, scope, &path_under(path, keyword, "")),
            (Some(Holds::SchemaList), Value::Array(items)) => {
                let mut children = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    self.spend(own_size(""));
                    children.push(self.child(item, at, scope, &path_under(path, keyword, &index.to_string())));
                }
                children.into()
            }
            (Some(Holds::SchemaMap), Value::Object(members)) => {
                let mut children = Object::new();
                for (key, member) in members {
                    self.spend(own_size(key));
                    children.insert(key.clone(), self.child(member, at, scope, &path_under(path, keyword, key)));
                }
                children.into()
            }
            // Nothing reads it, and the references in it would be left pointing nowhere.
            _ if keyword == "contentSchema" && self.origin == Origin::Foreign => return,
            _ => self.copy(value),
        };
        match (schema.get_mut(keyword), translated) {
            (Some(Value::Array(references)), Value::Array(parts)) => references.extend(parts),
            (_, translated) => schema[keyword] = translated,
        }
    }

    fn add_reference(
        &mut self,
        schema: &mut Value,
        keyword: &str,
        reference: &str,
        at: Located<'a>,
        scope: &DynamicScope<'a>,
        path: &str,
    ) {
        self.spend(own_size(reference));
        let Some(mut located) = self.resources.resolve(reference, at.resource) else {
            if self.origin == Origin::Foreign {
                let message =
                    format!("`{keyword}` {} names nothing in this schema, and is not fetched", quoted(reference));
                self.unchecked.push(Fault::new(path, message));
                schema[UNCHECKED] = true.into();
            } else {
                schema[keyword] = reference.into();
            }
            return;
        };
        let fragment = reference.split_once('#').map_or("", |(_, fragment)| fragment);
        let is_dynamic = match keyword {
            "$dynamicRef" => located.schema["$dynamicAnchor"] == fragment,
            _ => keyword == "$recursiveRef" && located.schema["$recursiveAnchor"] == true,
        };
        if is_dynamic && let Some(outermost) = scope.get(fragment) {
            located = *outermost;
        }
        let by_pointer = reference.strip_prefix('#').and_then(|fragment| at_pointer(self.document, fragment));
        self.was_current &= keyword == "$ref" && by_pointer.is_some_and(|other| std::ptr::eq(other, located.schema));

        let kept = self.keep(located, reference, scope);
        if keyword == "$ref" {
            schema["$ref"] = kept.into();
        } else if let Value::Array(parts) = &mut schema["allOf"] {
            parts.push(json!({ "$ref": kept }));
        } else {
            schema["allOf"] = json!([{ "$ref": kept }]);
        }
    }

    /// The reference to a target's place in the result.
    fn keep(&mut self, located: Located<'a>, reference: &str, scope: &DynamicScope<'a>) -> String {
        let scope = self.entered(scope, located.resource);
        if !self.spend(8 * scope.len()) {
            return "#".into();
        }
        let target = target(located, &scope);
        if let Some(kept) = self.references.get(&target) {
            return kept.clone();
        }
        let last = reference.rsplit(['/', '#']).find(|segment| !segment.is_empty()).unwrap_or("root");
        let mut name: String =
            last.chars().take(64).map(|char| if char.is_ascii_alphanumeric() { char } else { '_' }).collect();
        while !self.names.insert(name.clone()) {
            name = format!("{name}_{}", self.names.len());
        }
        let kept = format!("#/$defs/{name}");
        self.references.insert(target, kept.clone());
        self.definitions.push((name, located, scope));
        kept
    }
}
