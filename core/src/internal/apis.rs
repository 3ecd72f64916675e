//! A schema as another API takes it.

use serde_json::Value;

use crate::schema::Fault;
#[cfg(feature = "openai")]
use crate::schema::openai::{Strict, loose};
pub use crate::wire::other::Restore;

/// `Some` if the schema is in OpenAI's strict form. It takes out the `null`s that only this form needs.
#[cfg(feature = "openai")]
pub fn openai_schema(schema: &Value, is_strict: bool) -> (Value, Option<Restore>) {
    let mut faults: Vec<Fault> = Vec::new();
    match is_strict.then(|| Strict::new(schema, false, &mut faults)) {
        Some(strict) if faults.is_empty() => {
            (strict.to_sent(), Some(Box::new(move |input| strict.remove_nulls(input))))
        }
        _ => (loose(schema), None),
    }
}

/// The schemas of one request, which share a limit. `Err` has the place of one that Gemini cannot express, and why.
#[cfg(feature = "gemini")]
pub fn gemini_schemas<'a>(schemas: impl Iterator<Item = &'a Value>) -> Result<Vec<Value>, (usize, String)> {
    let mut sent = Vec::new();
    for schema in schemas {
        let mut faults: Vec<Fault> = Vec::new();
        let rewritten = crate::schema::gemini::rewrite(schema, &mut faults);
        if let Some(fault) = faults.pop() {
            return Err((sent.len(), fault.message));
        }
        sent.push(rewritten);
    }
    crate::schema::gemini::fit_item_counts(sent.iter_mut().collect());
    Ok(sent)
}
