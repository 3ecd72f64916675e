//! Builds the checker's nodes from a schema whose references all point at its root or into its `$defs`.

use std::collections::HashMap;

use serde_json::Value;

use super::loops::find_loops;
use super::node::{Count, Id, Limit, Literals, Node, ObjectRules, Others, Pattern, Property, Types};
use super::number::{Number, is_same, numeric_range};
use super::patterns::MAX_LARGE_PATTERNS;
use super::shortcuts::{shortcut, tag};
use crate::schema::fault::Fault;
use crate::schema::keywords::{UNCHECKED, constraint, literals, required_keys, required_set, type_name, types};
use crate::schema::origin::Origin;
use crate::schema::syntax::Syntax;
use crate::schema::walk::path_under;
use crate::util::json::{elements, field, members, object, quoted};

/// The keywords that stand for other schemas of the same value.
const ALTERNATIVES: [&str; 3] = ["$ref", "anyOf", "oneOf"];
/// Beside one of these, `properties` need not list every key.
const MORE_KEYS: [&str; 8] =
    ["$ref", "anyOf", "oneOf", "allOf", "if", "dependentRequired", "dependentSchemas", "unevaluatedProperties"];

struct Compiler<'a> {
    nodes: Vec<Node>,
    references: HashMap<String, Id>,
    origin: Origin,
    syntax: &'a Syntax,
    aliases: &'a HashMap<String, String>,
    large_patterns_left: usize,
    unenforced: &'a mut Vec<Fault>,
}

/// The first node is the root.
pub(super) fn compile(
    root: &Value,
    origin: Origin,
    syntax: &Syntax,
    aliases: &HashMap<String, String>,
    unenforced: &mut Vec<Fault>,
) -> Vec<Node> {
    let mut targets: Vec<(&str, &Value)> = vec![("", root)];
    let mut references = HashMap::from([("#".to_owned(), 0)]);
    for (name, schema) in members(&root["$defs"]) {
        references.insert(format!("#/$defs/{name}"), targets.len());
        targets.push((name, schema));
    }
    let nodes = targets.iter().map(|_| Node::default()).collect();
    let mut compiler =
        Compiler { nodes, references, origin, syntax, aliases, large_patterns_left: MAX_LARGE_PATTERNS, unenforced };
    for (id, (path, schema)) in targets.iter().enumerate() {
        compiler.nodes[id] = compiler.node(schema, path);
    }
    for id in find_loops(&compiler.nodes, targets.len()) {
        let message = match origin {
            Origin::Foreign => "this type holds itself with no array or object between",
            _ => {
                "this type holds itself with no array or object between, so reading it would never end; nest it in one"
            }
        };
        compiler.unenforced.push(Fault::new(targets[id].0, message));
        let types = compiler.nodes[id].types;
        compiler.nodes[id] = Node { types, limits: vec![Limit::Unchecked], ..Node::default() };
    }
    finish(compiler.nodes, targets.len())
}

/// What can be told only when every node is there.
fn finish(mut nodes: Vec<Node>, targets: usize) -> Vec<Node> {
    for id in 0..nodes.len() {
        nodes[id].tag = tag(&nodes, &nodes[id].branches).map(Box::new);
        if let [target] = nodes[id].branches[..]
            && target < targets
        {
            nodes[target].is_shared = true;
        }
    }
    for node in &mut nodes {
        node.shortcut = shortcut(node);
    }
    nodes
}

impl Compiler<'_> {
    fn add(&mut self, schema: &Value, path: &str) -> Id {
        let node = self.node(schema, path);
        self.push(node)
    }

    fn push(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// A node with branches has nothing else, so those beside other constraints get a node of their own.
    fn node(&mut self, schema: &Value, path: &str) -> Node {
        let is_constraint = |keyword: &&String| constraint(keyword).is_some() && *keyword != "$defs";
        let constraints: Vec<&String> = members(schema).map(|(keyword, _)| keyword).filter(is_constraint).collect();
        if let [only] = constraints[..]
            && (ALTERNATIVES.contains(&only.as_str()) || only == "allOf" && elements(&schema[only]).len() == 1)
        {
            return self.alternatives(only, &schema[only], path);
        }

        let mut node = Node { types: allowed_types(schema), literals: allowed_values(schema), ..Node::default() };
        for keyword in constraints {
            self.keyword(&mut node, schema, keyword, path);
        }
        node.limits.extend(count(schema, "minLength", "maxLength").map(Limit::Length));
        node.limits.extend(count(schema, "minItems", "maxItems").map(Limit::Items));
        node.limits.extend(count(schema, "minProperties", "maxProperties").map(Limit::Keys));
        if has_any(schema, &["properties", "required", "patternProperties", "additionalProperties"]) {
            let rules = self.object(schema, path);
            if rules.patterns.len() < members(&schema["patternProperties"]).count() {
                // Any key may be one that the missing pattern allows.
                node.limits.push(Limit::Unchecked);
                node.object = Some(Box::new(ObjectRules { others: Others::Allowed, ..rules }));
            } else {
                node.object = Some(Box::new(rules));
            }
        }
        // These are last, since they ask what the others have described.
        for (keyword, container) in [("unevaluatedProperties", Types::OBJECT), ("unevaluatedItems", Types::ARRAY)] {
            if let Some(rest) = schema.get(keyword) {
                node.limits.push(Limit::Unevaluated(container, self.add(rest, path)));
                node.is_shared = true;
            }
        }
        let has_bounds = has_any(schema, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]);
        let limits_numbers = node.types.has(Types::INTEGER) && has_any(schema, &["pattern", "minLength", "maxLength"]);
        if self.origin == Origin::Derived && node.types.has(Types::STRING) && (has_bounds || limits_numbers) {
            node.limits.push(Limit::BothForms);
        }
        node
    }

    fn alternatives(&mut self, keyword: &str, value: &Value, path: &str) -> Node {
        let mut node = Node { is_exclusive: keyword == "oneOf", ..Node::default() };
        match value {
            Value::String(reference) => node.branches.extend(self.references.get(reference)),
            _ => node.branches = elements(value).iter().map(|branch| self.add(branch, path)).collect(),
        }
        node
    }

    fn keyword(&mut self, node: &mut Node, schema: &Value, keyword: &str, path: &str) {
        let value = &schema[keyword];
        let text = value.as_str().unwrap_or_default();
        let limits = &mut node.limits;
        match keyword {
            "$ref" | "anyOf" | "oneOf" => {
                let alternatives = self.alternatives(keyword, value, path);
                limits.push(Limit::Also(self.push(alternatives)));
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
                let Some(number) = Number::of(value) else { return };
                limits.push(match keyword {
                    "minimum" => Limit::Minimum(number),
                    "maximum" => Limit::Maximum(number),
                    "exclusiveMinimum" => Limit::Above(number),
                    "exclusiveMaximum" => Limit::Below(number),
                    _ => Limit::MultipleOf(number),
                });
            }
            "pattern" => limits.push(self.pattern(text, path).map_or(Limit::Unchecked, Limit::Pattern)),
            "uniqueItems" if value == true => limits.push(Limit::Unique),
            "propertyNames" => limits.push(Limit::KeyNames(self.add(value, path))),
            "not" => limits.push(Limit::Not(self.add(value, path))),
            "allOf" => {
                for part in elements(value) {
                    limits.push(Limit::Also(self.add(part, path)));
                }
            }
            "if" => {
                let [then, otherwise] = ["then", "else"].map(|arm| Some(self.add(schema.get(arm)?, path)));
                limits.push(Limit::If { condition: self.add(value, path), then, otherwise });
            }
            "contains" => {
                let least = schema["minContains"].as_f64().map_or(1, |least| least as usize);
                let most = schema["maxContains"].as_f64().map_or(usize::MAX, |most| most as usize);
                limits.push(Limit::Contains(self.add(value, &path_under(path, "items", "")), Count { least, most }));
            }
            "dependentRequired" => {
                for (key, others) in members(value) {
                    limits.push(Limit::WithKey(key.clone(), self.add(&object([("required", others.clone())]), path)));
                }
            }
            "dependentSchemas" => {
                for (key, dependent) in members(value) {
                    limits.push(Limit::WithKey(key.clone(), self.add(dependent, path)));
                }
            }
            "items" => node.items = Some(self.add(value, &path_under(path, keyword, ""))),
            "prefixItems" => {
                for (index, item) in elements(value).iter().enumerate() {
                    node.prefix_items.push(self.add(item, &path_under(path, keyword, &index.to_string())));
                }
            }
            "format" => match numeric_range(text) {
                Some((low, high)) if self.origin == Origin::Derived => limits.push(Limit::Fits(low, high)),
                Some(_) => {}
                None => node.format = Some(text.to_owned()),
            },
            UNCHECKED => limits.push(Limit::Unchecked),
            "dependencies" | "additionalItems" => self.cannot_enforce(
                path,
                &format!("`{keyword}`, which is from an older draft"),
                "name that draft in `$schema`",
            ),
            "$dynamicRef" | "$recursiveRef" => self.cannot_enforce(path, &format!("`{keyword}`"), "use `$ref`"),
            // The rest are read together with their neighbours.
            _ => {}
        }
    }

    fn object(&mut self, schema: &Value, path: &str) -> ObjectRules {
        let required = required_set(schema);
        let mut rules = ObjectRules::default();
        for (key, property) in members(&schema["properties"]) {
            let node = self.add(property, &path_under(path, "properties", key));
            let is_required = required.contains(key.as_str());
            if is_required && let Some([only]) = literals(property) {
                rules.tags.push((key.clone(), only.clone()));
            }
            rules.index.insert(key.clone(), rules.properties.len());
            rules.properties.push(Property { key: key.clone(), node, is_required });
        }
        for key in required_keys(schema) {
            rules.required.push(key.to_owned());
            if !rules.index.contains_key(key) {
                rules.required_only.insert(key.to_owned());
            }
        }
        for key in rules.index.keys().chain(&rules.required_only) {
            if let Some(alias) = self.aliases.get(key) {
                rules.aliases.insert(key.clone(), alias.clone());
                rules.originals.insert(alias.clone(), key.clone());
            }
        }
        let path = path_under(path, "additionalProperties", "");
        for (pattern, values) in members(&schema["patternProperties"]) {
            let values = self.add(values, &path);
            rules.patterns.extend(self.pattern(pattern, &path).map(|pattern| (pattern, values)));
        }
        let lists_all_keys = schema.get("properties").is_some() && !has_any(schema, &MORE_KEYS);
        rules.others = match schema.get("additionalProperties") {
            Some(Value::Bool(false)) => Others::Refused,
            Some(values) => Others::Checked(self.add(values, &path)),
            None if lists_all_keys && self.origin != Origin::Foreign => Others::Unknown,
            None => Others::Allowed,
        };
        rules
    }

    fn pattern(&mut self, text: &str, path: &str) -> Option<Pattern> {
        match (self.syntax.pattern)(text, &mut self.large_patterns_left) {
            Ok(is_match) => Some(Pattern { text: text.to_owned(), is_match }),
            Err(error) => {
                let what = format!("the pattern {}: {error}", quoted(text));
                self.cannot_enforce(path, &what, "write it in the syntax of the `regex-lite` crate");
                None
            }
        }
    }

    fn cannot_enforce(&mut self, path: &str, what: &str, repair: &str) {
        let message = match self.origin {
            Origin::Foreign => format!("toolwright cannot enforce {what}"),
            _ => format!(
                "toolwright cannot enforce {what}; {repair}, or check this tool's input yourself and mark it \
                 `unchecked_input`"
            ),
        };
        self.unenforced.push(Fault::new(path, message));
    }
}

fn has_any(schema: &Value, keywords: &[&str]) -> bool {
    members(schema).any(|(keyword, _)| keywords.contains(&keyword.as_str()))
}

fn allowed_values(schema: &Value) -> Option<Literals> {
    let mut values = literals(schema)?.to_vec();
    if let (Some(only), Some(listed)) = (schema.get("const"), schema.get("enum")) {
        values.retain(|_| elements(listed).iter().any(|other| is_same(only, other)));
    }
    Some(Literals::new(values))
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
    let [least, most] = [least, most].map(|keyword| field(schema, keyword).as_f64().map(|count| count as usize));
    least.or(most).map(|_| Count { least: least.unwrap_or(0), most: most.unwrap_or(usize::MAX) })
}
