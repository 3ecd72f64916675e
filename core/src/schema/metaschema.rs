//! Checks that a schema is valid JSON Schema 2020-12.

use serde_json::Value;

use super::fault::Fault;
use super::keywords::{Holds, TYPES, constraint};
use super::walk::for_each_schema;
use crate::util::json::{elements, excerpt, members};

fn note(keyword: &str) -> Holds {
    match keyword {
        "title" | "description" | "contentEncoding" | "contentMediaType" => Holds::Text,
        "deprecated" | "readOnly" | "writeOnly" => Holds::Flag,
        "examples" => Holds::List,
        "contentSchema" => Holds::Schema,
        _ => Holds::Anything,
    }
}

/// Reports each keyword whose value the metaschema refuses.
pub(super) fn check_values(document: &Value, faults: &mut Vec<Fault>) {
    for_each_schema(document, "", &mut |schema, path| {
        for (keyword, value) in members(schema) {
            if let Err(expected) = check_keyword(keyword, value) {
                let value = excerpt(&value.to_string(), 40);
                faults.push(Fault::new(
                    path,
                    format!("in JSON Schema 2020-12, `{keyword}` is {expected}, not {value}; correct it"),
                ));
            }
        }
    });
}

/// `Err` says what the keyword holds.
pub(super) fn check_keyword(keyword: &str, value: &Value) -> Result<(), &'static str> {
    let is_schema = |value: &Value| value.is_object() || value.is_boolean();
    let is_type = |value: &Value| value.as_str().is_some_and(|name| TYPES.contains(&name));
    let items = elements(value);
    let (is_valid, expected) = match constraint(keyword).unwrap_or_else(|| note(keyword)) {
        Holds::Schema => (is_schema(value), "a schema"),
        Holds::SchemaList => (!items.is_empty() && items.iter().all(is_schema), "an array of one or more schemas"),
        Holds::SchemaMap => {
            (value.is_object() && members(value).all(|(_, item)| is_schema(item)), "an object of schemas")
        }
        Holds::Types => (
            is_type(value) || !items.is_empty() && is_name_list(value) && items.iter().all(is_type),
            "one or more of object, array, string, integer, number, boolean and null",
        ),
        Holds::Names => (is_name_list(value), "an array of distinct strings"),
        Holds::NameLists => {
            (value.is_object() && members(value).all(|(_, item)| is_name_list(item)), "an object of arrays of strings")
        }
        Holds::Count => {
            (value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0), "a whole number, zero or more")
        }
        Holds::Number => (value.is_number(), "a number"),
        Holds::Positive => (value.as_f64().is_some_and(|number| number > 0.0), "a number above zero"),
        Holds::Text => (value.is_string(), "a string"),
        Holds::Flag => (value.is_boolean(), "true or false"),
        Holds::List => (value.is_array(), "an array"),
        Holds::Object => (value.is_object(), "an object"),
        Holds::Anything => (true, ""),
    };
    if is_valid { Ok(()) } else { Err(expected) }
}

fn is_name_list(value: &Value) -> bool {
    let mut seen = std::collections::HashSet::new();
    value.is_array() && elements(value).iter().all(|name| name.as_str().is_some_and(|name| seen.insert(name)))
}
