//! The keywords of older drafts, in the words of 2020-12.

use serde_json::Value;

use crate::schema::keywords::constraint;
use crate::util::json::members;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Draft {
    /// Drafts 3 and 4.
    Four,
    /// Drafts 6 and 7.
    Seven,
    Of2019,
    /// Also when `$schema` names none.
    Current,
}

/// A keyword and its value, both still those of the document.
pub(super) enum Entry<'a> {
    Keyword(&'a str, &'a Value),
    /// One member of `dependentRequired` or `dependentSchemas`.
    Dependency {
        keyword: &'static str,
        key: &'a str,
        value: &'a Value,
    },
}

impl Draft {
    pub(super) fn of(document: &Value) -> Self {
        let name = document["$schema"].as_str().unwrap_or_default();
        if name.contains("draft-03") || name.contains("draft-04") {
            Self::Four
        } else if name.contains("draft-0") {
            Self::Seven
        } else if name.contains("2019-09") {
            Self::Of2019
        } else {
            Self::Current
        }
    }

    pub(super) fn id_keyword(self) -> &'static str {
        if self == Self::Four { "id" } else { "$id" }
    }

    /// Before 2019-09, the constraints beside `$ref` do not count.
    pub(super) fn has_only_reference(self, schema: &Value) -> bool {
        matches!(self, Self::Four | Self::Seven) && schema["$ref"].is_string()
    }

    /// What `keyword` of `schema` is in 2020-12, or `None` if it is the same there.
    pub(super) fn upgraded<'a>(self, schema: &'a Value, keyword: &'a str) -> Option<Vec<Entry<'a>>> {
        let value = &schema[keyword];
        let renamed = |name: &'a str| Some(vec![Entry::Keyword(name, value)]);
        match keyword {
            "$ref" => None,
            _ if self.has_only_reference(schema) && constraint(keyword).is_some() => Some(Vec::new()),
            "id" if self == Self::Four => Some(Vec::new()),
            "items" if value.as_array().is_some_and(Vec::is_empty) => Some(Vec::new()),
            "items" if value.is_array() => renamed("prefixItems"),
            "additionalItems" if schema["items"].is_array() => renamed("items"),
            "additionalItems" => Some(Vec::new()),
            "minimum" if schema["exclusiveMinimum"] == true => renamed("exclusiveMinimum"),
            "maximum" if schema["exclusiveMaximum"] == true => renamed("exclusiveMaximum"),
            "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => Some(Vec::new()),
            "dependencies" => {
                let dependency = |(key, value): (&'a String, &'a Value)| {
                    let keyword = if value.is_array() { "dependentRequired" } else { "dependentSchemas" };
                    Entry::Dependency { keyword, key, value }
                };
                Some(members(value).map(dependency).collect())
            }
            _ => None,
        }
    }
}
