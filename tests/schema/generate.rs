//! Random input: mostly what a schema asks for, with a chance of a slip at each place.

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub fn any_value(rng: &mut Rng, depth: u8) -> Value {
    let scalars = json!([
        null,
        true,
        0,
        1,
        -1,
        7,
        12.0,
        2.5,
        255,
        256,
        -32769,
        1e300,
        u64::MAX,
        i64::MIN,
        "",
        "a",
        "12",
        "007",
        "1e999",
        "true",
        "AZ",
        "CELSIUS",
        "celsius",
        "é😀",
        "[1]",
        "{}",
        "{",
        "null",
        "2026-01-31",
        "2026-01-31T09:30:00Z",
        "09:30:00",
        "https://example.com/",
        "127.0.0.1",
        "67e55044-10b1-426f-9247-bb680e5fe0c8",
    ]);
    let count = rng.usize(..4);
    match rng.u8(..if depth == 0 { 1 } else { 5 }) {
        3 => (0..count).map(|_| any_value(rng, depth - 1)).collect(),
        4 => (0..count)
            .map(|_| (rng.choice(["a", "kind", "value", "1", "name"]).unwrap(), any_value(rng, depth - 1)))
            .collect(),
        _ => rng.choice(scalars.as_array().unwrap()).unwrap().clone(),
    }
}

/// `slips` is the chance in 100.
pub fn instance(rng: &mut Rng, root: &Value, schema: &Value, slips: u8, depth: u8) -> Value {
    if depth == 0 || rng.u8(..100) < slips {
        return any_value(rng, 2);
    }
    let mut inner = |rng: &mut Rng, schema: &Value| instance(rng, root, schema, slips, depth - 1);
    let pick = |rng: &mut Rng, list: &Value| list.as_array().map(|list| rng.choice(list).unwrap().clone());
    if let Some(reference) = schema["$ref"].as_str() {
        return inner(rng, root.pointer(&reference[1..]).unwrap());
    }
    if let Some(branch) =
        pick(rng, &schema["anyOf"]).or_else(|| pick(rng, &schema["oneOf"])).or_else(|| pick(rng, &schema["allOf"]))
    {
        return inner(rng, &branch);
    }
    if let Some(literal) = schema.get("const").cloned().or_else(|| pick(rng, &schema["enum"])) {
        return literal;
    }
    match pick(rng, &schema["type"]).unwrap_or_else(|| schema["type"].clone()).as_str() {
        Some("object") => object(rng, schema, slips, &mut inner),
        Some("array") => match schema["prefixItems"].as_array() {
            Some(items) => items.iter().map(|item| inner(rng, item)).collect(),
            None => (0..rng.usize(..4)).map(|_| inner(rng, &schema["items"])).collect(),
        },
        Some("integer" | "number") => rng.i8(-1..11).into(),
        Some("boolean") => rng.bool().into(),
        Some("null") => Value::Null,
        Some("string") => std::iter::repeat_with(|| any_value(rng, 0)).find(Value::is_string).unwrap(),
        _ => any_value(rng, 2),
    }
}

fn object(rng: &mut Rng, schema: &Value, slips: u8, inner: &mut dyn FnMut(&mut Rng, &Value) -> Value) -> Value {
    let mut object = Map::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = schema["required"].as_array().is_some_and(|required| required.contains(&json!(key)));
        if if is_required { rng.u8(..100) >= slips } else { rng.bool() } {
            object.insert(key.clone(), inner(rng, property));
        }
    }
    let others = schema["patternProperties"]
        .as_object()
        .and_then(|patterns| patterns.values().next())
        .unwrap_or(&schema["additionalProperties"]);
    if others.is_object() && rng.bool() || rng.u8(..100) < slips {
        object.insert("7".into(), inner(rng, others));
    }
    object.into()
}
