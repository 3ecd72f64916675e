//! Builds the checker's nodes from a schema in plain form.

use regex_lite::Regex;
use serde_json::Value;

use super::node::{Count, Id, Limit, Node, ObjectRules, Others, Property, Types};
use super::number::{Number, is_same, numeric_range};
use super::shortcuts::{shortcut, tag};
use crate::schema::fault::Fault;
use crate::schema::keywords::{constraint, is_required, literals, type_name, types, union_of};
use crate::schema::shape::Origin;
use crate::schema::walk::path_under;
use crate::util::json::{elements, members, quoted};

const OPT_OUT: &str = "or check this tool's input yourself and mark it `unchecked_input`";

struct Compiler<'a> {
    nodes: Vec<Node>,
    /// The root, then the recursive types, each at the index of its node.
    references: Vec<String>,
    origin: Origin,
    unenforced: &'a mut Vec<Fault>,
}

/// The first node is the root.
pub(super) fn compile(root: &Value, origin: Origin, unenforced: &mut Vec<Fault>) -> Vec<Node> {
    let definitions = members(&root["$defs"]).map(|(name, schema)| (format!("#/$defs/{name}"), name.as_str(), schema));
    let targets: Vec<(String, &str, &Value)> = [("#".to_owned(), "", root)].into_iter().chain(definitions).collect();
    let mut compiler = Compiler {
        nodes: targets.iter().map(|_| Node::default()).collect(),
        references: targets.iter().map(|(reference, ..)| reference.clone()).collect(),
        origin,
        unenforced,
    };
    for (id, (_, path, schema)) in targets.iter().enumerate() {
        compiler.nodes[id] = compiler.node(schema, path);
    }
    for (id, (_, path, _)) in targets.iter().enumerate() {
        if compiler.loops_in_place(id) {
            compiler.unenforced.push(Fault::new(
                path,
                "this type holds itself with no array or object between, so reading it would never end; nest it in one",
            ));
            compiler.nodes[id] = Node::default();
        }
    }
    compiler.nodes
}

impl Compiler<'_> {
    fn add(&mut self, schema: &Value, path: &str) -> Id {
        let node = self.node(schema, path);
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn node(&mut self, schema: &Value, path: &str) -> Node {
        let mut node = Node { types: allowed_types(schema), ..Node::default() };
        let listed = |value: &&Value| {
            schema.get("enum").is_none_or(|values| elements(values).iter().any(|other| is_same(value, other)))
        };
        node.literals = literals(schema).map(|values| values.iter().filter(listed).cloned().collect());
        if let Some((keyword, branches)) = union_of(schema) {
            node.branches = branches.iter().map(|branch| self.add(branch, path)).collect();
            node.is_exclusive = keyword == "oneOf";
            node.tag = tag(&self.nodes, &node.branches).map(Box::new);
        }
        for (keyword, value) in members(schema) {
            self.keyword(&mut node, keyword, value, path);
        }
        node.limits.extend(count(schema, "minLength", "maxLength").map(Limit::Length));
        node.limits.extend(count(schema, "minItems", "maxItems").map(Limit::Items));
        node.limits.extend(count(schema, "minProperties", "maxProperties").map(Limit::Keys));
        if ["properties", "required", "patternProperties", "additionalProperties"]
            .iter()
            .any(|keyword| schema.get(keyword).is_some())
        {
            node.object = Some(Box::new(self.object(schema, path)));
        }
        node.shortcut = shortcut(&node);
        node
    }

    fn keyword(&mut self, node: &mut Node, keyword: &str, value: &Value, path: &str) {
        let (number, text) = (Number::of(value), value.as_str().unwrap_or_default());
        let limits = &mut node.limits;
        match keyword {
            "$ref" => node.branches.extend(self.references.iter().position(|reference| reference == text)),
            "minimum" => limits.extend(number.map(Limit::Minimum)),
            "maximum" => limits.extend(number.map(Limit::Maximum)),
            "exclusiveMinimum" => limits.extend(number.map(Limit::Above)),
            "exclusiveMaximum" => limits.extend(number.map(Limit::Below)),
            "multipleOf" => limits.extend(number.map(Limit::MultipleOf)),
            "pattern" => limits.extend(self.regex(text, path).map(Limit::Pattern)),
            "uniqueItems" => {
                if value == true {
                    limits.push(Limit::Unique);
                }
            }
            "propertyNames" => limits.push(Limit::KeyNames(self.add(value, path))),
            "not" => limits.push(Limit::Not(self.add(value, path))),
            "allOf" => limits.extend(elements(value).iter().map(|part| Limit::Also(self.add(part, path)))),
            "items" => node.items = Some(self.add(value, &path_under(path, keyword, ""))),
            "prefixItems" => {
                let item =
                    |(index, item): (usize, &Value)| self.add(item, &path_under(path, keyword, &index.to_string()));
                node.prefix_items = elements(value).iter().enumerate().map(item).collect();
            }
            "format" => match numeric_range(text) {
                Some((low, high)) if self.origin == Origin::Derived => limits.push(Limit::Fits(low, high)),
                Some(_) => {}
                None => node.format = Some(text.to_owned()),
            },
            // Read together with their neighbours, in `node` and `object`.
            "type"
            | "enum"
            | "const"
            | "anyOf"
            | "oneOf"
            | "$defs"
            | "minLength"
            | "maxLength"
            | "minItems"
            | "maxItems"
            | "minProperties"
            | "maxProperties"
            | "properties"
            | "required"
            | "patternProperties"
            | "additionalProperties" => {}
            _ if constraint(keyword).is_none() => {}
            _ => self
                .unenforced
                .push(Fault::new(path, format!("toolwright cannot enforce `{keyword}`; remove it, {OPT_OUT}"))),
        }
    }

    fn object(&mut self, schema: &Value, path: &str) -> ObjectRules {
        let required = elements(&schema["required"]).iter().filter_map(Value::as_str).map(str::to_owned).collect();
        let mut rules = ObjectRules { required, ..ObjectRules::default() };
        for (key, property) in members(&schema["properties"]) {
            let (node, is_required) =
                (self.add(property, &path_under(path, "properties", key)), is_required(schema, key));
            if is_required && let Some([only]) = literals(property) {
                rules.tags.push((key.clone(), only.clone()));
            }
            rules.index.insert(key.clone(), rules.properties.len());
            rules.properties.push(Property { key: key.clone(), node, is_required });
        }
        let path = path_under(path, "additionalProperties", "");
        for (pattern, values) in members(&schema["patternProperties"]) {
            let values = self.add(values, &path);
            rules.patterns.extend(self.regex(pattern, &path).map(|pattern| (pattern, values)));
        }
        rules.others = match schema.get("additionalProperties") {
            Some(Value::Bool(false)) => Others::Refused,
            Some(values) => Others::Checked(self.add(values, &path)),
            None if schema.get("properties").is_some() && schema.get("allOf").is_none() => Others::Unknown,
            None => Others::Allowed,
        };
        rules
    }

    fn regex(&mut self, pattern: &str, path: &str) -> Option<Regex> {
        let report = |error| {
            let message = format!(
                "toolwright cannot enforce the pattern {}: {error}; write it in the syntax of the `regex-lite` crate, \
                 {OPT_OUT}",
                quoted(pattern)
            );
            self.unenforced.push(Fault::new(path, message));
        };
        Regex::new(pattern).map_err(report).ok()
    }

    /// Whether a node applies itself again to the same value.
    fn loops_in_place(&self, start: Id) -> bool {
        let mut reached = vec![false; self.nodes.len()];
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            let conjuncts = self.nodes[id].limits.iter().filter_map(|limit| match limit {
                Limit::Not(id) | Limit::Also(id) => Some(id),
                _ => None,
            });
            let next = self.nodes[id].branches.iter().chain(conjuncts);
            pending.extend(next.filter(|next| !std::mem::replace(&mut reached[**next], true)));
        }
        reached[start]
    }
}

fn allowed_types(schema: &Value) -> Types {
    let mut names = types(schema);
    match literals(schema) {
        _ if schema == false => {}
        Some(values) if names.is_empty() => names.extend(values.iter().map(|value| -> &str { type_name(value) })),
        None if names.is_empty() => return Types::ANY,
        _ => {}
    }
    names.into_iter().map(Types::named).fold(Types::NONE, Types::with)
}

fn count(schema: &Value, least: &str, most: &str) -> Option<Count> {
    let [least, most] = [least, most].map(|keyword| schema[keyword].as_f64().map(|count| count as usize));
    least.or(most).map(|_| Count { least: least.unwrap_or(0), most: most.unwrap_or(usize::MAX) })
}
