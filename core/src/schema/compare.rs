//! Says how one schema differs from another, and whether input that the old one took may now be refused.

use serde_json::Value;

use super::keywords::{constraint, required_set, types};
use super::walk::{child_path, path_under};
use crate::util::json::{elements, excerpt, members};
use crate::util::sort::sort_by;

pub(crate) struct Difference {
    pub(crate) words: String,
    pub(crate) may_refuse_old_input: bool,
}

pub(crate) fn compare(old: &Value, new: &Value) -> Vec<Difference> {
    let mut differences = Vec::new();
    compare_at(old, new, "", &mut differences);
    differences
}

/// Two values of one field, for a message.
pub(crate) fn changed_value(field: &str, old: &Value, new: &Value) -> String {
    let shown = |value: &Value| excerpt(&value.to_string(), 80);
    match (old, new) {
        (Value::Null, _) => format!("`{field}` is new: {}", shown(new)),
        (_, Value::Null) => format!("`{field}` is gone, and was {}", shown(old)),
        (Value::String(old), Value::String(new)) => {
            let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
            let from_change = |text: &str| match same.checked_sub(20) {
                Some(skipped @ 1..) => shown(&format!("…{}", text.chars().skip(skipped).collect::<String>()).into()),
                _ => shown(&text.into()),
            };
            format!("`{field}` was {}, and is now {}", from_change(old), from_change(new))
        }
        _ => format!("`{field}` was {}, and is now {}", shown(old), shown(new)),
    }
}

fn note(differences: &mut Vec<Difference>, path: &str, words: &str, may_refuse_old_input: bool) {
    let words = if path.is_empty() { words.to_owned() } else { format!("at `{path}`, {words}") };
    differences.push(Difference { words, may_refuse_old_input });
}

fn compare_at(old: &Value, new: &Value, path: &str, differences: &mut Vec<Difference>) {
    if !old.is_object() || !new.is_object() {
        if old != new {
            note(differences, path, &changed_value("schema", old, new), old != false && new != true);
        }
        return;
    }
    compare_properties(old, new, path, differences);
    for (keyword, _) in members(old).chain(members(new).filter(|(keyword, _)| old.get(keyword).is_none())) {
        let (before, after) = (&old[keyword], &new[keyword]);
        match keyword.as_str() {
            "properties" | "required" => {}
            "items" | "additionalProperties" | "propertyNames" if before.is_object() && after.is_object() => {
                compare_at(before, after, &path_under(path, keyword, ""), differences);
            }
            "anyOf" | "oneOf" if before.is_array() && after.is_array() => {
                compare_branches(elements(before), elements(after), path, differences);
            }
            "prefixItems" if elements(before).len() == elements(after).len() => {
                for (index, (before, after)) in elements(before).iter().zip(elements(after)).enumerate() {
                    compare_at(before, after, &path_under(path, keyword, &index.to_string()), differences);
                }
            }
            "$defs" => {
                // A type that comes or goes shows where it is used.
                for (name, definition) in members(before).filter(|(name, _)| after.get(name).is_some()) {
                    compare_at(definition, &after[name], name, differences);
                }
            }
            _ if old.get(keyword) == new.get(keyword) => {}
            _ => note(differences, path, &changed_value(keyword, before, after), narrows(keyword, old, new)),
        }
    }
}

fn compare_properties(old: &Value, new: &Value, path: &str, differences: &mut Vec<Difference>) {
    let (was_required, is_required) = (required_set(old), required_set(new));
    let (before, after) = (&old["properties"], &new["properties"]);
    for (key, property) in members(before) {
        match after.get(key) {
            Some(now) => compare_at(property, now, &child_path(path, key), differences),
            None => note(differences, &child_path(path, key), "the argument is gone", property != false),
        }
    }
    for (key, _) in members(after).filter(|(key, _)| before.get(key).is_none() && !is_required.contains(key.as_str())) {
        note(
            differences,
            &child_path(path, key),
            "there is a new optional argument",
            old["additionalProperties"].is_object(),
        );
    }
    let mut changed: Vec<&&str> = was_required.symmetric_difference(&is_required).collect();
    sort_by(&mut changed, Ord::cmp);
    for key in changed {
        let words = match (is_required.contains(*key), before.get(key).is_some(), after.get(key).is_some()) {
            (true, false, _) => "there is a new required argument",
            (true, true, _) => "the argument is now required",
            (false, true, false) => continue,
            (false, ..) => "the argument is now optional",
        };
        note(differences, &child_path(path, key), words, is_required.contains(*key));
    }
    let in_order = |one: &Value, other: &Value| -> Vec<String> {
        members(one).filter(|(key, _)| other.get(key).is_some()).map(|(key, _)| key.clone()).collect()
    };
    if was_required == is_required && in_order(before, after) != in_order(after, before) {
        note(differences, path, "the arguments are in another order", false);
    }
}

/// Branches are paired by their tags, or else by their types and keys.
fn compare_branches(old: &[Value], new: &[Value], path: &str, differences: &mut Vec<Difference>) {
    let label = |branch: &Value| {
        let tag = members(&branch["properties"]).find_map(|(_, property)| property.get("const"));
        let first_key = || members(&branch["properties"]).next().map(|(key, _)| format!("`{key}`"));
        tag.map(Value::to_string).or_else(first_key).unwrap_or_else(|| types(branch).join(" or "))
    };
    let earlier = differences.len();
    let mut unpaired: Vec<&Value> = new.iter().collect();
    for branch in old {
        let same = unpaired.iter().position(|other| *other == branch);
        match same.or_else(|| unpaired.iter().position(|other| label(other) == label(branch))) {
            Some(place) => compare_at(branch, unpaired.remove(place), path, differences),
            None => note(differences, path, &format!("the form {} is gone", label(branch)), true),
        }
    }
    for branch in unpaired {
        note(differences, path, &format!("there is a new form {}", label(branch)), false);
    }
    if differences.len() == earlier && old != new {
        note(differences, path, "the forms are in another order", false);
    }
}

/// Whether the new value of a keyword may refuse what the old one took.
fn narrows(keyword: &str, old: &Value, new: &Value) -> bool {
    let (Some(after), Some(_)) = (new.get(keyword), constraint(keyword)) else { return false };
    let Some(before) = old.get(keyword) else { return after != true || keyword == "uniqueItems" || keyword == "const" };
    match keyword {
        "type" => {
            let allows = |name: &str| types(new).contains(&name) || name == "integer" && types(new).contains(&"number");
            !types(old).into_iter().all(allows)
        }
        "enum" => !elements(before).iter().all(|value| elements(after).contains(value)),
        _ if keyword.starts_with("min") || keyword == "exclusiveMinimum" => after.as_f64() > before.as_f64(),
        _ if keyword.starts_with("max") || keyword == "exclusiveMaximum" => after.as_f64() < before.as_f64(),
        "additionalProperties" | "items" => before != false && after != true,
        _ => true,
    }
}
