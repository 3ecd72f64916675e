//! Ids and metadata as the text of a column. Postgres takes no NUL in one.

use toolwright::StoreError;
use toolwright::serde_json::{Map, Value, json};
use toolwright::store::StoreErrorKind;

/// Escaped, this still fits an entry of a Postgres index.
const MAX_ID_BYTES: usize = 512;

pub(crate) fn id_column(id: &str) -> Result<String, StoreError> {
    if id.len() > MAX_ID_BYTES {
        let message =
            format!("a conversation's id has {} bytes, and the limit is {MAX_ID_BYTES}; use a shorter one", id.len());
        return Err(StoreError::new(StoreErrorKind::InvalidInput, message));
    }
    Ok(escape_id(id))
}

/// The escape is the character after NUL, so ids keep their order, and any usual one stays as it is.
pub(crate) fn escape_id(id: &str) -> String {
    id.replace('\u{1}', "\u{1}b").replace('\0', "\u{1}a")
}

pub(crate) fn unescape_id(column: &str) -> String {
    column.replace("\u{1}a", "\0").replace("\u{1}b", "\u{1}")
}

/// Each entry as `[key, value]`, in one spelling, so that equal entries have equal text.
pub(crate) fn labels(metadata: &Map<String, Value>) -> Vec<String> {
    let label = |(key, value): (&String, &Value)| {
        let mut label = json!([key, value]);
        label.sort_all_objects();
        label.to_string()
    };
    metadata.iter().map(label).collect()
}
