//! What was expected and what came, in JSON's words.

use serde_json::Value;

use super::node::{Count, Limit, Node, ObjectRules, Types, leaves};
use super::number::Number;
use super::text::LossKind;
use super::validator::first_repeat;
use crate::rules::names::nearest;
use crate::schema::keywords::TYPES;
use crate::util::json::{excerpt, listed, quoted};

const MAX_CHOICES: usize = 20;

pub(super) fn mismatch(nodes: &[Node], node: &Node, value: &Value) -> String {
    let mut expected = expected(nodes, node);
    let mut sent = describe_value(value);
    for limit in &node.limits {
        match (limit, value, Number::of(value)) {
            (Limit::Fits(low, high), _, Some(number)) if node.types.admit(value) => {
                let is_outside = number.compare(*low).is_lt() || number.compare(*high).is_gt();
                if is_outside && breaks_no_bound(node, number) {
                    expected += &format!(" within {low} to {high}");
                }
            }
            (Limit::Length(_), Value::String(text), _) => {
                sent += &format!(" ({})", counted(text.chars().count(), "character"))
            }
            (Limit::Unique, Value::Array(items), _) => {
                sent.extend(first_repeat(items).map(|index| format!(" in which [{index}] repeats an earlier one")))
            }
            (Limit::BothForms, _, Some(_)) if node.limits.iter().any(|limit| matches!(limit, Limit::Pattern(_))) => {
                expected += " (send a string to keep zeros at the end)"
            }
            _ => {}
        }
    }
    if let Some(text) = value.as_str().filter(|text| !node.types.admit(value) && text.starts_with(['{', '[']))
        && let Err(error) = text.parse::<Value>()
    {
        sent += &format!(", which is not valid JSON ({error})");
    }
    expected_but_got(&expected, &sent)
}

/// Whether the bounds in the schema allow a number, so that they cannot explain its refusal.
fn breaks_no_bound(node: &Node, number: Number) -> bool {
    node.limits.iter().all(|limit| match limit {
        Limit::Minimum(low) => number.compare(*low).is_ge(),
        Limit::Maximum(high) => number.compare(*high).is_le(),
        _ => true,
    })
}

pub(super) fn expected_but_got(expected: &str, sent: &str) -> String {
    format!("expected {expected}, got {sent}")
}

pub(super) fn lost(kind: LossKind) -> String {
    match kind {
        LossKind::Repeated => "this key came twice, with different values; send it once".into(),
        LossKind::RoundedWhole | LossKind::RoundedFraction => {
            "this number has more digits than can be passed on exactly; send it as a string if one is allowed here, or \
             round it to 15 digits"
                .into()
        }
    }
}

pub(super) fn missing(expected: &str) -> String {
    format!("required but missing; expected {expected}")
}

pub(super) fn unknown_key(nodes: &[Node], rules: &ObjectRules, key: &str) -> String {
    let allowed = rules.properties.iter().filter(|property| nodes[property.node].types != Types::NONE);
    let keys = allowed.map(|property| rules.shown(&property.key));
    match (nearest(key, keys.clone()).first(), rules.patterns.first()) {
        (Some(meant), _) => format!("unknown key; did you mean {}?", quoted(meant)),
        (None, Some((pattern, _))) => format!("unknown key; keys must match {}", excerpt(&pattern.text, 200)),
        (None, None) if rules.properties.is_empty() => "unknown key; this object takes no keys".into(),
        (None, None) => format!("unknown key; the keys are {}", listed(keys.map(quoted), MAX_CHOICES)),
    }
}

pub(super) fn one_of(values: &[&Value]) -> String {
    let choices = listed(values.iter().map(|value| excerpt(&value.to_string(), 80)), MAX_CHOICES);
    if values.len() == 1 { choices } else { format!("one of {choices}") }
}

pub(super) fn expected(nodes: &[Node], node: &Node) -> String {
    if node.branches.is_empty() {
        return expected_of_leaf(nodes, node, true);
    }
    let mut forms: Vec<String> = Vec::new();
    for id in leaves(nodes, node).into_iter().take(MAX_CHOICES) {
        let form = expected_of_leaf(nodes, &nodes[id], true);
        if !forms.contains(&form) {
            forms.push(form);
        }
    }
    forms.join(" or ")
}

/// `nests` is false inside another schema's words, which ends the recursion.
fn expected_of_leaf(nodes: &[Node], node: &Node, nests: bool) -> String {
    if let Some(literals) = node.literals.as_ref().filter(|literals| !literals.values.is_empty()) {
        return one_of(&literals.values.iter().collect::<Vec<_>>());
    }
    let is_shown =
        |name: &&str| node.types.has(Types::named(name)) && !(*name == "integer" && node.types.has(Types::FLOAT));
    let names: Vec<String> = TYPES.into_iter().filter(is_shown).map(with_article).collect();
    let mut text = match node.types {
        Types::NONE => return "nothing in this place".into(),
        Types::ANY if node.object.is_some() => "an object".into(),
        Types::ANY => "a value".into(),
        _ => names.join(" or "),
    };
    let mut clauses: Vec<String> =
        node.format.iter().map(|format| format!("in the format {}", format_example(format))).collect();
    let inner = |id: &usize| match &nodes[*id] {
        node if nests && node.branches.is_empty() => expected_of_leaf(nodes, node, false),
        union if nests => {
            let forms = leaves(nodes, union).into_iter().take(MAX_CHOICES);
            forms.map(|id| expected_of_leaf(nodes, &nodes[id], false)).collect::<Vec<_>>().join(" or ")
        }
        _ => "its schema".into(),
    };
    let minimum = node.limits.iter().find_map(|limit| if let Limit::Minimum(low) = limit { Some(low) } else { None });
    let has_maximum = node.limits.iter().any(|limit| matches!(limit, Limit::Maximum(_)));
    clauses.extend(node.limits.iter().take(MAX_CHOICES).filter_map(|limit| {
        Some(match limit {
            Limit::Fits(..) | Limit::BothForms | Limit::Unchecked => return None,
            Limit::If { .. } | Limit::WithKey(..) | Limit::Unevaluated(..) => return None,
            Limit::Contains(id, count) => {
                format!("that holds {} among its items, in a total {}", inner(id), range(*count, "place"))
            }
            Limit::Minimum(_) if has_maximum => return None,
            Limit::Minimum(low) => format!("of at least {low}"),
            Limit::Maximum(high) => {
                minimum.map_or_else(|| format!("of at most {high}"), |low| format!("from {low} to {high}"))
            }
            Limit::Above(bound) => format!("above {bound}"),
            Limit::Below(bound) => format!("below {bound}"),
            Limit::MultipleOf(divisor) => format!("that is a multiple of {divisor}"),
            Limit::Length(count) => range(*count, "character"),
            Limit::Items(count) => range(*count, "item"),
            Limit::Keys(count) => range(*count, "key"),
            Limit::Pattern(pattern) => format!("matching {}", excerpt(&pattern.text, 200)),
            Limit::Unique => "without repeats".into(),
            Limit::KeyNames(id) => format!("whose keys are each {}", inner(id)),
            Limit::Not(id) => format!("other than {}", inner(id)),
            Limit::Also(id) => format!("that is also {}", inner(id)),
        })
    }));
    if let Some(rules) = node.object.as_ref().filter(|rules| !rules.required.is_empty()) {
        let key = |key: &String| match rules.tags.iter().find(|(tagged, _)| tagged == key) {
            Some((_, tag)) => format!("{}: {}", quoted(rules.shown(key)), excerpt(&tag.to_string(), 80)),
            None => quoted(rules.shown(key)),
        };
        clauses.push(format!("with {}", listed(rules.required.iter().take(1000).map(key), 6)));
    }
    if !clauses.is_empty() {
        text = format!("{text} {}", clauses.join(", "));
    }
    text
}

pub(super) fn describe_value(value: &Value) -> String {
    match value {
        Value::String(text) => format!("the string {}", quoted(text)),
        Value::Number(number) => format!("the number {}", excerpt(&number.to_string(), 40)),
        Value::Array(items) => format!("an array of {}", counted(items.len(), "item")),
        Value::Object(object) if object.is_empty() => "an empty object".into(),
        Value::Object(object) => format!("an object with {}", listed(object.keys().map(|key| quoted(key)), 4)),
        Value::Bool(_) | Value::Null => value.to_string(),
    }
}

/// For a value that `node` accepts and its type's parser refuses with `error`.
pub(super) fn unparsed(nodes: &[Node], node: Option<&Node>, value: &Value, is_map_entry: bool, error: &str) -> String {
    let reason = parser_reason(error).map(|reason| format!(" ({})", excerpt(&reason, 200))).unwrap_or_default();
    match node {
        // Serde gives a map's key and its value the same path.
        _ if is_map_entry => format!("this key or its value, {}, cannot be used here{reason}", describe_value(value)),
        Some(node) if node.format.is_some() && value.is_string() => mismatch(nodes, node, value) + &reason,
        Some(node) if value.is_f64() && node.types == Types::INTEGER => {
            expected_but_got("an integer in plain digits, without a point or an exponent", &describe_value(value))
        }
        _ => format!("{} cannot be used here{reason}", describe_value(value)),
    }
}

/// The part of a parser's error that a model can use: not serde's stock phrases, which name Rust types.
fn parser_reason(error: &str) -> Option<String> {
    if !["invalid type", "invalid value", "invalid length"].iter().any(|stock| error.starts_with(stock)) {
        let reason = error.replacen("unknown variant", "unknown value", 1).replacen(" field `", " key `", 1);
        return (!error.starts_with("data did not match")).then_some(reason);
    }
    let expected = &error[error.rfind(", expected ")? + 2..];
    let is_rust = |word: &str| {
        let bits = word.strip_prefix(['i', 'u', 'f']).unwrap_or_default();
        matches!(word, "struct" | "enum" | "tuple" | "variant" | "borrowed")
            || matches!(bits, "8" | "16" | "32" | "64" | "128" | "size")
    };
    (!expected.split(' ').any(is_rust)).then(|| expected.to_owned())
}

/// A format's name, with an example where the name is schemars' own or is easily misread.
fn format_example(format: &str) -> String {
    let example = match format {
        "date" => "2026-01-31",
        "date-time" => "2026-01-31T09:30:00Z",
        "partial-date-time" => "2026-01-31T09:30:00",
        "partial-time" => "09:30:00",
        _ => return excerpt(format, 64),
    };
    format!("{format}, such as \"{example}\"")
}

fn with_article(name: &str) -> String {
    match name {
        "null" => name.to_owned(),
        "object" | "array" | "integer" => format!("an {name}"),
        _ => format!("a {name}"),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn range(Count { least, most }: Count, noun: &str) -> String {
    match (least, most) {
        _ if least == most => format!("of exactly {}", counted(most, noun)),
        (_, usize::MAX) => format!("of at least {}", counted(least, noun)),
        (0, _) => format!("of at most {}", counted(most, noun)),
        _ => format!("of {least} to {}", counted(most, noun)),
    }
}
