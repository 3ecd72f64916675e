//! Someone else's schema. Input is checked against it as it stands, and the API gets a form that it accepts.

mod keys;
mod root;

use std::collections::HashMap;

use serde_json::{Value, json};

use super::fault::Fault;
use super::input::Checker;
use super::input_schema::{INEXACT, InputSchema};
use super::keywords::types;
use super::origin::Origin;
use super::translate::{Translation, translate};

/// For a schema of any value, and not only of an object.
pub(crate) fn checker_for(document: &Value) -> Option<Checker> {
    let Translation { schema, .. } = translate(document, Origin::Foreign).ok()?;
    Some(Checker::foreign(&schema, &HashMap::new(), &mut Vec::new()))
}

pub(crate) fn read_foreign(document: &Value, faults: &mut Vec<Fault>) -> Option<InputSchema> {
    let any = json!({});
    let document = if document.is_null() || document == true { &any } else { document };
    let Translation { mut schema, mut unchecked, .. } =
        translate(document, Origin::Foreign).map_err(|fault| faults.push(fault)).ok()?;
    let names = types(&schema);
    if !document.is_object() || !names.is_empty() && !names.contains(&"object") {
        faults.push(Fault::new(
            "",
            "a tool's input is an object, and this schema allows none; put its value in a property",
        ));
        return None;
    }
    schema["type"] = "object".into();

    let aliases = keys::find_aliases(&schema);
    let checker = Checker::foreign(&schema, &aliases, &mut unchecked);
    keys::rewrite_for_sending(&mut schema, &aliases);
    root::flatten(&mut schema);
    Some(InputSchema { full: schema, checker, unenforced: unchecked, origin: Origin::Foreign, sent_checker: INEXACT })
}
