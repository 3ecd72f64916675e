//! Reads what only some schemas have: patterns, and the rustdoc and aliases of derived types.
//!
//! The readers are pointers, so a program whose arguments are all plain links none.

use regex_lite::Regex;

use super::input::serde_aliases::{RenameAliases, rename_aliases};
use crate::rules::docs::clean;

pub(super) type Matcher = Box<dyn Fn(&str) -> bool + Send + Sync>;

pub struct Syntax {
    /// The number is how many large patterns the schema may still have.
    pub(super) pattern: fn(&str, &mut usize) -> Result<Matcher, String>,
    pub(super) rustdoc: fn(&str) -> String,
    pub(super) rename_aliases: Option<RenameAliases>,
}

impl Syntax {
    /// For a schema that can have none of them.
    pub(crate) const PLAIN: &Self =
        &Self { pattern: |_, _| Err("no pattern can stand here".into()), rustdoc: str::to_owned, rename_aliases: None };

    pub const FULL: &Self = &Self {
        pattern: |pattern, _| Regex::new(pattern).map(matcher).map_err(|error| error.to_string()),
        rustdoc: |docs| clean(docs).text,
        rename_aliases: Some(rename_aliases),
    };
}

pub(super) fn matcher(regex: Regex) -> Matcher {
    Box::new(move |text| regex.is_match(text))
}
