//! Makes the root of a schema the plain object that the API requires. It then accepts more than the original does,
//! which still checks the input.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use crate::schema::input::canonical;
use crate::schema::keywords::required_keys;
use crate::util::json::{Object, elements, excerpt, listed, members};

const COMBINATORS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];
/// Past this, the keys of further parts are not shown. They are still accepted.
const MAX_LEVELS: usize = 32;

struct Gatherer<'a> {
    definitions: &'a Value,
    /// Each key with the different schemas that the parts give it.
    properties: Object,
    seen: HashSet<(&'a str, String)>,
    /// The keys that each reference requires.
    required: HashMap<&'a str, BTreeSet<&'a str>>,
    /// For each union, what its branches require.
    choices: Vec<String>,
    /// Required keys are copied from part to part.
    copies_left: usize,
}

pub(super) fn flatten(root: &mut Value) {
    if !COMBINATORS.iter().any(|keyword| root.get(keyword).is_some()) {
        return;
    }
    let mut gatherer = Gatherer {
        definitions: &root["$defs"],
        properties: Object::new(),
        seen: HashSet::new(),
        required: HashMap::new(),
        choices: Vec::new(),
        copies_left: 1_000_000,
    };
    let required: Vec<Value> = gatherer.gather(root, 0).into_iter().map(Value::from).collect();
    let Gatherer { mut properties, choices, .. } = gatherer;
    for schemas in properties.values_mut() {
        *schemas = match elements(schemas) {
            [only] => only.clone(),
            _ => json!({ "anyOf": schemas }),
        };
    }
    let Value::Object(keywords) = root else { return };
    keywords.retain(|keyword, _| !COMBINATORS.contains(&keyword.as_str()) && keyword != "unevaluatedProperties");
    keywords.insert("properties".into(), properties.into());
    if !required.is_empty() {
        keywords.insert("required".into(), required.into());
    }
    if !choices.is_empty() {
        let own = keywords.get("description").and_then(Value::as_str).map(str::to_owned);
        keywords.insert("description".into(), own.into_iter().chain(choices).collect::<Vec<_>>().join("\n").into());
    }
}

impl<'a> Gatherer<'a> {
    /// Notes the properties of `schema` and its parts, and returns the keys that it always requires.
    fn gather(&mut self, schema: &'a Value, level: usize) -> BTreeSet<&'a str> {
        if level > MAX_LEVELS {
            return BTreeSet::new();
        }
        // A key that one branch forbids is shown as the others have it.
        for (key, property) in members(&schema["properties"]).filter(|(_, property)| *property != false) {
            if self.seen.insert((key, canonical(property)))
                && let Value::Array(schemas) = self.properties.entry(key).or_insert_with(|| json!([]))
            {
                schemas.push(property.clone());
            }
        }
        let mut required: BTreeSet<&str> = required_keys(schema).collect();
        if let Some(name) = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix("#/$defs/")) {
            if !self.required.contains_key(name) {
                self.required.insert(name, BTreeSet::new());
                let own = self.gather(&self.definitions[name], level + 1);
                self.required.insert(name, own);
            }
            if let Some(left) = self.copies_left.checked_sub(self.required[name].len()) {
                self.copies_left = left;
                required.extend(&self.required[name]);
            }
        }
        for part in elements(&schema["allOf"]) {
            required.extend(self.gather(part, level + 1));
        }
        for (keyword, how_many) in [("anyOf", "at least"), ("oneOf", "exactly")] {
            let branches = elements(&schema[keyword]);
            let sets: Vec<BTreeSet<&str>> = branches.iter().map(|branch| self.gather(branch, level + 1)).collect();
            let Some(first) = sets.first() else { continue };
            required.extend(first.iter().filter(|key| sets.iter().all(|set| set.contains(*key))));
            if sets.len() > 1 && self.choices.len() < 10 {
                let forms = branches.iter().zip(&sets).take(100).map(|(branch, keys)| self.form(branch, keys));
                self.choices.push(format!("The input must fit {how_many} one of: {}.", listed(forms, 100)));
            }
        }
        required
    }

    /// A branch in short, such as `{kind: "circle", radius, fill?}`.
    fn form(&self, branch: &Value, required: &BTreeSet<&str>) -> String {
        let name = branch["$ref"].as_str().and_then(|reference| reference.strip_prefix("#/$defs/"));
        let properties = &name.map_or(branch, |name| &self.definitions[name])["properties"];
        let with_tag = |key: &&str| match (properties[key].get("const"), elements(&properties[key]["enum"])) {
            (Some(tag), _) | (_, [tag]) => format!("{key}: {}", excerpt(&tag.to_string(), 80)),
            _ => excerpt(key, 64),
        };
        let optional =
            members(properties).filter(|(key, property)| !required.contains(key.as_str()) && *property != false);
        let keys = required.iter().map(with_tag).chain(optional.map(|(key, _)| format!("{key}?")));
        format!("{{{}}}", listed(keys.take(30), 30))
    }
}
