//! Advice on a tool's arguments.

use serde_json::Value;

use super::finding::{Advice, AdviceKind};
use super::words::has_phrase;
use crate::schema::for_each_property;
use crate::toolbox::entry::ToolInfo;
use crate::util::json::{elements, listed, members};

/// What follows is all that is allowed.
const LIST_STARTS: &str = "one of|either|valid values|possible values|allowed values|supported values|options";
/// The same, if the values are in quotes.
const QUOTED_LIST_STARTS: &str = "must be|can be|accepts|use";
/// The list is open, or the string holds several of its values.
const OPEN_LIST: &str = "e g|eg|example|examples|such as|like|etc|other|custom|comma|separated|including|common";
const QUOTES: &str = "\"'`";
const QUOTES_OR_COMMAS: &str = "\"'`,|";
const ANY_MARK: &str = "\"'`,| ";
const MAX_VALUES: usize = 12;
const OPTIONAL: &str = "if omitted|when omitted|if not provided|if not specified|if not given|if not set|if absent|\
                        leave empty|leave blank|may be omitted|can be omitted|may be left out|not required";

pub(super) fn check(tool: &ToolInfo<'_>, advice: &mut Vec<Advice>) {
    let mut report = |kind: AdviceKind, message: String| advice.push(Advice::new(kind, Some(tool.name()), message));
    let is_foreign = tool.entry.tool.is_foreign();
    let (mut undocumented, mut nested) = (Vec::new(), Vec::new());
    for_each_property(tool.input_schema(), &mut |path, schema| {
        // A tag has one value, which explains itself.
        if schema.get("description").is_none() && schema.get("const").is_none() && elements(&schema["enum"]).len() != 1
        {
            undocumented.push(format!("`{path}`"));
        }
        if let Some(values) = listed_values(schema) {
            let message = format!("`{path}` is any string, and its description lists {values}; make it an enum");
            report(AdviceKind::ListedValues, message);
        }
        if is_nested(schema) && !path.contains('.') && !shows_example(schema) {
            nested.push(format!("`{path}`"));
        }
    });
    if !undocumented.is_empty() {
        let repair = if is_foreign { "ask its author for one" } else { "put a doc comment on each field" };
        let message = format!("there is no description for {}; {repair}", listed(undocumented, 10));
        report(AdviceKind::UndocumentedFields, message);
    }
    if !nested.is_empty()
        && tool.entry.tool.examples.is_empty()
        && !shows_example(tool.input_schema())
        && !tool.description().contains('{')
    {
        let message = format!("its input is nested in {}, and it has no example; add an `example`", listed(nested, 10));
        report(AdviceKind::NoExample, message);
    }

    let mut check_required = |path: &str, object: &Value| {
        for key in elements(&object["required"]).iter().filter_map(Value::as_str) {
            if sounds_optional(object["properties"][key]["description"].as_str().unwrap_or_default()) {
                let message = format!(
                    "`{path}{key}` is required, and its description says that it is optional; make it an `Option`, \
                     give it a default, or correct the description"
                );
                report(AdviceKind::RequiredButOptional, message);
            }
        }
    };
    for schema in tool.entry.runnable().filter_map(|entry| entry.schema.as_ref()) {
        check_required("", schema);
        for_each_property(schema, &mut |path, property| {
            check_required(&format!("{path}."), property);
            check_required(&format!("{path}[]."), &property["items"]);
        });
    }
}

fn is_nested(schema: &Value) -> bool {
    // A point or a colour, which is only numbers, needs no example.
    let has_fields = |schema: &Value| {
        let is_number = |field: &Value| field["type"] == "number" || field["type"] == "integer";
        members(&schema["properties"]).nth(1).is_some()
            && !members(&schema["properties"]).all(|(_, field)| is_number(field))
    };
    let mut forms = elements(&schema["anyOf"]).iter().chain(elements(&schema["oneOf"]));
    has_fields(schema) || has_fields(&schema["items"]) || forms.any(has_fields)
}

fn shows_example(schema: &Value) -> bool {
    schema.get("examples").is_some() || schema["description"].as_str().is_some_and(|text| text.contains('{'))
}

fn sounds_optional(description: &str) -> bool {
    let text = description.trim().to_lowercase();
    let has_default =
        text.split(". ").any(|sentence| sentence.starts_with("defaults to") || sentence.starts_with("default:"));
    let is_marked = text.starts_with("optional")
        || text.contains("(optional)")
        || text.trim_end_matches('.').ends_with(" optional");
    has_default || is_marked && !text.contains("not optional") || has_phrase(description, OPTIONAL)
}

/// The values in words, if the schema takes any string and its description lists a few.
fn listed_values(schema: &Value) -> Option<String> {
    let is_string = schema["type"] == "string" || elements(&schema["type"]).iter().any(|name| name == "string");
    let description = schema["description"].as_str()?;
    let is_bound = ["enum", "const", "pattern", "format"].iter().any(|keyword| schema.get(keyword).is_some());
    if !is_string || is_bound || has_phrase(description, OPEN_LIST) {
        return None;
    }
    // A list stands after a colon or certain words, or in brackets in the first sentence.
    let lower = description.to_ascii_lowercase();
    let first_sentence = description.find(". ").unwrap_or(description.len());
    // Bare words, as in "name or ID", are often kinds of value, so the weaker the start, the more marks a list needs.
    let mut starts: Vec<(usize, &str)> = vec![(0, QUOTES)];
    starts.extend(description[..first_sentence].match_indices('(').map(|(place, _)| (place + 1, QUOTES_OR_COMMAS)));
    starts.extend(description.match_indices(':').map(|(place, _)| (place + 1, ANY_MARK)));
    for (phrases, marks) in [(LIST_STARTS, ANY_MARK), (QUOTED_LIST_STARTS, QUOTES)] {
        starts.extend(phrases.split('|').filter_map(|words| Some((lower.find(words)? + words.len(), marks))));
    }
    starts.into_iter().take(20).find_map(|(start, marks)| read_list(&description[start..], marks))
}

/// The list must have one of `marks`.
fn read_list(text: &str, marks: &str) -> Option<String> {
    let sentence = text.split(['(', ')', '\n', ';']).next()?.split(". ").next()?;
    if !sentence.contains(|char| marks.contains(char)) {
        return None;
    }
    let list = sentence.replace(", or ", ",").replace(" or ", ",");
    let mut values = Vec::new();
    for item in list.split([',', '|']) {
        let value = item.trim_end_matches([' ', '.']).trim_matches([' ', ':', '"', '\'', '`']);
        if value.is_empty() || !value.chars().all(|char| char.is_ascii_alphanumeric() || "_-".contains(char)) {
            return None;
        }
        values.push(format!("`{value}`"));
    }
    if (2..=MAX_VALUES).contains(&values.len()) { Some(listed(values, MAX_VALUES)) } else { None }
}
