//! Reads a schema as the values to try. It may allow too much: the tool's own checker then judges each input.

use serde_json::{Map, Value, json};
use toolwright_core::internal::util::{elements, members};

use super::formats::samples;

/// The longest string and list, where a schema sets no limit and where it sets a larger one.
const USUAL_CHARS: usize = 10_000;
const MAX_CHARS: usize = 1_000_000;
const USUAL_ITEMS: usize = 100;
const MAX_ITEMS: usize = 10_000;
/// Lists within more lists than this stay short, since their lengths multiply.
const MAX_LONG_LISTS: usize = 3;
/// How often one reference is followed within itself.
const MAX_RECURSION: usize = 2;
const MAX_DEPTH: usize = 40;
const MAX_SCHEMAS: usize = 20_000;

pub(super) enum Shape {
    /// With none, no value fits.
    Values(Vec<Value>),
    /// Each value is `step` times a number of the range.
    Integer {
        least: i128,
        most: i128,
        step: i128,
    },
    Float {
        least: f64,
        most: f64,
    },
    Text {
        shortest: usize,
        longest: usize,
    },
    /// In the syntax that proptest generates from.
    Pattern(String),
    List {
        first: Vec<Shape>,
        item: Box<Shape>,
        shortest: usize,
        longest: usize,
        is_unique: bool,
    },
    Object(Vec<Field>),
    Either(Vec<Shape>),
}

pub(super) struct Field {
    pub(super) key: String,
    pub(super) shape: Shape,
    pub(super) is_required: bool,
}

struct Reader<'a> {
    root: &'a Value,
    references: Vec<String>,
    depth: usize,
    open_lists: usize,
    schemas_left: usize,
}

impl Shape {
    const NOTHING: Self = Self::Values(Vec::new());

    pub(super) fn of(schema: &Value) -> Self {
        Reader { root: schema, references: Vec::new(), depth: 0, open_lists: 0, schemas_left: MAX_SCHEMAS }.read(schema)
    }

    pub(super) fn is_nothing(&self) -> bool {
        matches!(self, Self::Values(values) if values.is_empty())
    }

    fn either(mut shapes: Vec<Self>) -> Self {
        shapes.retain(|shape| !shape.is_nothing());
        if shapes.len() > 1 { Self::Either(shapes) } else { shapes.pop().unwrap_or(Self::NOTHING) }
    }
}

impl Reader<'_> {
    fn read(&mut self, schema: &Value) -> Shape {
        if *schema == false || self.depth == MAX_DEPTH || self.schemas_left == 0 {
            return Shape::NOTHING;
        }
        self.schemas_left -= 1;
        self.depth += 1;
        let shape = self.combined(schema.as_object().cloned().unwrap_or_default());
        self.depth -= 1;
        shape
    }

    /// Takes away one keyword that brings in other schemas, and reads what they make with the rest.
    fn combined(&mut self, mut rest: Map<String, Value>) -> Shape {
        if let Some(Value::String(reference)) = rest.remove("$ref") {
            if self.references.iter().filter(|open| **open == reference).count() >= MAX_RECURSION {
                return Shape::NOTHING;
            }
            let target = self.root.pointer(reference.trim_start_matches('#')).unwrap_or(&Value::Null);
            self.references.push(reference);
            let shape = self.read(&merged(&rest.into(), target));
            self.references.pop();
            return shape;
        }
        if let Some(parts) = rest.remove("allOf") {
            return self.read(&elements(&parts).iter().fold(rest.into(), |whole, part| merged(&whole, part)));
        }
        if let Some(branches) = rest.remove("anyOf").or_else(|| rest.remove("oneOf")) {
            let rest = Value::from(rest);
            return Shape::either(elements(&branches).iter().map(|branch| self.read(&merged(&rest, branch))).collect());
        }
        self.plain(&rest.into())
    }

    fn plain(&mut self, schema: &Value) -> Shape {
        if let Some(value) = schema.get("const") {
            return Shape::Values(vec![value.clone()]);
        }
        if let Value::Array(values) = &schema["enum"] {
            return Shape::Values(values.clone());
        }
        let names: Vec<&str> = match &schema["type"] {
            Value::String(name) => vec![name],
            Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
            _ if schema.get("properties").is_some() => vec!["object"],
            _ if schema.get("items").is_some() => vec!["array"],
            _ => {
                let others = vec![json!(null), json!(true), json!([]), json!({}), json!([{ "a": [1.5] }])];
                return Shape::Either(vec![text(schema), integer(schema), Shape::Values(others)]);
            }
        };
        let mut shapes = Vec::new();
        for name in names {
            shapes.push(match name {
                "string" => text(schema),
                "integer" => integer(schema),
                "number" => float(schema),
                "boolean" => Shape::Values(vec![false.into(), true.into()]),
                "array" => self.list(schema),
                "object" => self.object(schema),
                _ => Shape::Values(vec![Value::Null]),
            });
        }
        Shape::either(shapes)
    }

    fn list(&mut self, schema: &Value) -> Shape {
        self.open_lists += 1;
        let first: Vec<Shape> = elements(&schema["prefixItems"]).iter().map(|item| self.read(item)).collect();
        let item = self.read(schema.get("items").or(schema.get("contains")).unwrap_or(&Value::Null));
        self.open_lists -= 1;
        let (shortest, mut longest) = lengths(&schema["minItems"], &schema["maxItems"], USUAL_ITEMS, MAX_ITEMS);
        if self.open_lists >= MAX_LONG_LISTS {
            longest = longest.min(shortest.max(first.len()).max(1));
        }
        if item.is_nothing() {
            longest = longest.min(first.len());
        }
        if shortest > longest || first.iter().any(Shape::is_nothing) {
            return Shape::NOTHING;
        }
        Shape::List { first, item: Box::new(item), shortest, longest, is_unique: schema["uniqueItems"] == true }
    }

    fn object(&mut self, schema: &Value) -> Shape {
        let required: Vec<&str> = elements(&schema["required"]).iter().filter_map(Value::as_str).collect();
        let others = &schema["additionalProperties"];
        let mut listed: Vec<(&str, &Value)> =
            members(&schema["properties"]).map(|(key, own)| (key.as_str(), own)).collect();
        let is_map = listed.is_empty() && (others.is_object() || *others == true);
        for key in required.iter().filter(|key| schema["properties"].get(key).is_none()) {
            listed.push((key, others));
        }
        if is_map {
            listed.extend(["key", "", "ключ"].map(|key| (key, others)));
        }
        for (pattern, own) in members(&schema["patternProperties"]) {
            // The keys of a map of numbers.
            if pattern.contains("\\d") {
                listed.push(("1", own));
            }
        }
        let mut fields = Vec::new();
        for (key, own) in listed {
            let (shape, is_required) = (self.read(own), required.contains(&key));
            match (shape.is_nothing(), is_required) {
                (true, true) => return Shape::NOTHING,
                (true, false) => {}
                (false, _) => fields.push(Field { key: key.to_owned(), shape, is_required }),
            }
        }
        Shape::Object(fields)
    }
}

/// Roughly what both allow: where both have a keyword, that of `more` stands.
fn merged(base: &Value, more: &Value) -> Value {
    if *base == false || *more == false {
        return false.into();
    }
    let mut whole = base.as_object().cloned().unwrap_or_default();
    for (keyword, value) in members(more) {
        match (keyword.as_str(), whole.get_mut(keyword)) {
            ("required" | "allOf", Some(Value::Array(list))) => list.extend_from_slice(elements(value)),
            ("properties", Some(Value::Object(properties))) => {
                for (key, own) in members(value) {
                    properties.insert(key.clone(), merged(properties.get(key).unwrap_or(&Value::Null), own));
                }
            }
            _ => {
                whole.insert(keyword.clone(), value.clone());
            }
        }
    }
    whole.into()
}

fn lengths(least: &Value, most: &Value, usual: usize, limit: usize) -> (usize, usize) {
    let count = |value: &Value| value.as_f64().map(|count| (count as usize).min(limit));
    let shortest = count(least).unwrap_or(0);
    (shortest, count(most).unwrap_or(usual.max(shortest)))
}

fn text(schema: &Value) -> Shape {
    if let Some(samples) = schema["format"].as_str().and_then(samples)
        && schema.get("pattern").is_none()
    {
        return Shape::Values(samples.iter().map(|sample| Value::from(*sample)).collect());
    }
    if let Some(pattern) = schema["pattern"].as_str().map(generating)
        && proptest::string::string_regex(&pattern).is_ok()
    {
        return Shape::Pattern(pattern);
    }
    let (shortest, longest) = lengths(&schema["minLength"], &schema["maxLength"], USUAL_CHARS, MAX_CHARS);
    if shortest > longest { Shape::NOTHING } else { Shape::Text { shortest, longest } }
}

/// proptest takes no anchors, and its `\d` and `\w` hold more than a schema's.
fn generating(pattern: &str) -> String {
    let (mut own, mut chars) = (String::new(), pattern.chars());
    while let Some(char) = chars.next() {
        match char {
            '\\' => match chars.next().unwrap_or('\\') {
                'd' => own.push_str("[0-9]"),
                'w' => own.push_str("[0-9A-Za-z_]"),
                's' => own.push_str("[ \\t]"),
                'b' | 'A' | 'z' => {}
                escaped => own.extend(['\\', escaped]),
            },
            '^' if own.ends_with('[') => own.push('^'),
            '^' | '$' => {}
            _ => own.push(char),
        }
    }
    own
}

fn integer(schema: &Value) -> Shape {
    let whole = |value: &Value, round: fn(f64) -> f64| {
        value.as_number().and_then(|number| number.as_i128().or(Some(round(number.as_f64()?) as i128)))
    };
    let mut least = whole(&schema["minimum"], f64::ceil).unwrap_or(i64::MIN.into()).max(i64::MIN.into());
    let usual = if least >= 0 { i128::from(u64::MAX) } else { i128::from(i64::MAX) };
    let mut most = whole(&schema["maximum"], f64::floor).unwrap_or(usual).min(u64::MAX.into());
    if let Some(below) = whole(&schema["exclusiveMinimum"], f64::floor) {
        least = least.max(below.saturating_add(1));
    }
    if let Some(above) = whole(&schema["exclusiveMaximum"], f64::ceil) {
        most = most.min(above.saturating_sub(1));
    }
    let step = whole(&schema["multipleOf"], f64::ceil).unwrap_or(1).max(1);
    let (least, most) = (-(-least).div_euclid(step), most.div_euclid(step));
    if least > most { Shape::NOTHING } else { Shape::Integer { least, most, step } }
}

fn float(schema: &Value) -> Shape {
    if schema.get("multipleOf").is_some() {
        return integer(schema);
    }
    let bound = |keyword: &str| schema[keyword].as_f64();
    let least = bound("exclusiveMinimum").map(f64::next_up).or(bound("minimum")).unwrap_or(f64::MIN);
    let most = bound("exclusiveMaximum").map(f64::next_down).or(bound("maximum")).unwrap_or(f64::MAX);
    if least > most { Shape::NOTHING } else { Shape::Float { least, most } }
}
