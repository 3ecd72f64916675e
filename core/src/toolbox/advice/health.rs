//! Finds what looks like health data in a strict schema.

use serde_json::Value;

use super::finding::{Advice, AdviceKind};
use super::words::has_phrase;
use crate::schema::for_each_property;
use crate::toolbox::entry::ToolInfo;
use crate::util::json::{elements, listed, quoted};
use crate::util::sort::sorted_set;

const HEALTH: &str = "patient|patients|diagnosis|diagnoses|icd|icd10|mrn|medical record|medical history|medication|\
                      medications|prescription|dosage|allergy|allergies|symptom|symptoms|blood type|blood pressure|\
                      lab result|lab results|pregnant|pregnancy|hiv|diabetes|diabetic|hypertension|asthma|oncology|\
                      chemotherapy|hepatitis|schizophrenia|bipolar|insulin|metformin|psychiatric|mental health";

pub(super) fn check(tool: &ToolInfo<'_>, advice: &mut Vec<Advice>) {
    if tool.entry.tool.strict.is_none() {
        return;
    }
    let mut found: Vec<String> = Vec::new();
    for_each_property(tool.input_schema(), &mut |path, schema| {
        if has_phrase(path.rsplit('.').next().unwrap_or(path), HEALTH) {
            found.push(format!("`{path}`"));
        }
        find_values(schema, &mut found);
    });
    if !found.is_empty() {
        let message = format!(
            "its strict schema has {}, which looks like health data, and the API caches such a schema apart from \
             messages; keep what is about a person out of its names and values, or remove `strict`",
            listed(sorted_set(found), 10)
        );
        advice.push(Advice::new(AdviceKind::HealthData, Some(tool.name()), message));
    }
}

fn find_values(schema: &Value, found: &mut Vec<String>) {
    for value in elements(&schema["enum"]).iter().chain([&schema["const"], &schema["pattern"]]) {
        if let Some(text) = value.as_str().filter(|text| has_phrase(text, HEALTH)) {
            found.push(quoted(text));
        }
    }
    for form in elements(&schema["anyOf"]).iter().chain(elements(&schema["oneOf"])).chain(schema.get("items")) {
        find_values(form, found);
    }
}
