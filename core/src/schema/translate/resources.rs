//! Finds what a reference names: by pointer, by `$id` or by anchor, and only inside the one document.

use std::collections::HashMap;

use serde_json::Value;

use super::drafts::Draft;
use super::uri::join;
use crate::schema::keywords::{Holds, constraint};
use crate::schema::walk::at_pointer;
use crate::util::json::{elements, members};

/// Each reference is joined to its base, so a long one would be copied for each.
const MAX_URI_BYTES: usize = 1024;

/// The document, or a schema in it that has an `$id`.
struct Resource<'a> {
    uri: String,
    root: &'a Value,
    anchors: HashMap<&'a str, &'a Value>,
    dynamic_anchors: Vec<(&'a str, &'a Value)>,
}

/// A schema, and the index of the resource that holds it.
#[derive(Clone, Copy)]
pub(super) struct Located<'a> {
    pub(super) schema: &'a Value,
    pub(super) resource: usize,
}

pub(super) struct Resources<'a> {
    draft: Draft,
    resources: Vec<Resource<'a>>,
    by_uri: HashMap<String, usize>,
    /// The resource of each schema, by its address.
    owners: HashMap<usize, usize>,
}

pub(super) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

impl<'a> Resources<'a> {
    pub(super) fn new(document: &'a Value, draft: Draft) -> Self {
        let mut resources = Self { draft, resources: Vec::new(), by_uri: HashMap::new(), owners: HashMap::new() };
        let root = resources.add(String::new(), document);
        resources.index(document, root);
        resources
    }

    /// `outer` is the resource around `schema`.
    pub(super) fn locate(&self, schema: &'a Value, outer: usize) -> Located<'a> {
        Located { schema, resource: self.owners.get(&address(schema)).copied().unwrap_or(outer) }
    }

    pub(super) fn dynamic_anchors(&self, resource: usize) -> &[(&'a str, &'a Value)] {
        &self.resources[resource].dynamic_anchors
    }

    pub(super) fn resolve(&self, reference: &str, from: usize) -> Option<Located<'a>> {
        let (uri, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let index = if uri.is_empty() { from } else { *self.by_uri.get(&join(&self.resources[from].uri, uri))? };
        let resource = &self.resources[index];
        let schema = match fragment.chars().next() {
            None => resource.root,
            // Generators often put an `$id` on each part, and still point from the document's root.
            Some('/') if uri.is_empty() => {
                at_pointer(resource.root, fragment).or_else(|| at_pointer(self.resources[0].root, fragment))?
            }
            Some('/') => at_pointer(resource.root, fragment)?,
            Some(_) => resource.anchors.get(fragment)?,
        };
        Some(self.locate(schema, index))
    }

    fn add(&mut self, uri: String, root: &'a Value) -> usize {
        self.by_uri.entry(uri.clone()).or_insert(self.resources.len());
        self.resources.push(Resource { uri, root, anchors: HashMap::new(), dynamic_anchors: Vec::new() });
        self.resources.len() - 1
    }

    fn index(&mut self, schema: &'a Value, mut owner: usize) {
        if !schema.is_object() {
            return;
        }
        let id = if self.draft.has_only_reference(schema) { None } else { schema[self.draft.id_keyword()].as_str() };
        let (uri, fragment) = id.map_or(("", ""), |id| id.split_once('#').unwrap_or((id, "")));
        if !uri.is_empty() && self.resources[owner].uri.len() + uri.len() <= MAX_URI_BYTES {
            owner = self.add(join(&self.resources[owner].uri, uri), schema);
        }
        self.owners.insert(address(schema), owner);
        let resource = &mut self.resources[owner];
        // The recursive anchor of 2019-09 is a dynamic one without a name.
        let dynamic = if schema["$recursiveAnchor"] == true { Some("") } else { schema["$dynamicAnchor"].as_str() };
        resource.dynamic_anchors.extend(dynamic.map(|name| (name, schema)));
        for name in [Some(fragment), schema["$anchor"].as_str(), dynamic].into_iter().flatten() {
            resource.anchors.entry(name).or_insert(schema);
        }

        for (keyword, value) in members(schema) {
            match constraint(keyword) {
                Some(Holds::Schema | Holds::SchemaList) => {
                    elements(value).iter().chain([value]).for_each(|child| self.index(child, owner));
                }
                Some(Holds::SchemaMap | Holds::Object) => {
                    members(value).for_each(|(_, child)| self.index(child, owner))
                }
                _ => {}
            }
        }
    }
}
