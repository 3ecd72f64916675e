//! What is wrong with an input, and where.

use std::fmt::Write;

use serde_json::Value;
use serde_path_to_error::Segment;

use crate::rules::names::is_property_key;
use crate::util::json::quoted;

const MAX_LISTED: usize = 10;

pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// The place where serde has failed.
pub(crate) fn steps_of(path: &serde_path_to_error::Path) -> impl Iterator<Item = Step<'_>> {
    path.iter().map_while(|segment| match segment {
        Segment::Seq { index } => Some(Step::Index(*index)),
        Segment::Map { key } | Segment::Enum { variant: key } => Some(Step::Key(key)),
        Segment::Unknown => None,
    })
}

impl Step<'_> {
    pub(super) fn of<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Key(key) => value.get(key),
            Self::Index(index) => value.get(index),
        }
    }
}

/// A place in the input, such as `filters.airlines[1]`.
#[derive(Default)]
pub(crate) struct Path {
    text: String,
    starts: Vec<usize>,
}

impl Path {
    pub(super) fn push(&mut self, step: &Step<'_>) {
        self.starts.push(self.text.len());
        let dot = if self.text.is_empty() { "" } else { "." };
        // Writing to a `String` cannot fail.
        let _ = match step {
            Step::Index(index) => write!(self.text, "[{index}]"),
            Step::Key(key) if is_property_key(key) => write!(self.text, "{dot}{key}"),
            Step::Key(key) => write!(self.text, "[{}]", quoted(key)),
        };
    }

    pub(super) fn pop(&mut self) {
        self.text.truncate(self.starts.pop().unwrap_or_default());
    }

    pub(super) fn depth(&self) -> usize {
        self.starts.len()
    }
}

/// The first few problems in words, and the count of all.
#[derive(Default)]
pub struct Problems {
    listed: Vec<String>,
    count: usize,
    /// Whether serde has met one field twice.
    pub(crate) has_duplicate: bool,
}

impl Problems {
    pub(super) fn one(problem: String) -> Self {
        Self { listed: vec![problem], count: 1, has_duplicate: false }
    }

    pub(super) fn too_many_ways() -> Self {
        Self::one(
            "the input fits the schema's alternatives in too many ways to check; send a less deeply nested one".into(),
        )
    }

    pub(super) fn add(&mut self, path: &Path, words: impl FnOnce() -> String) {
        if self.listed.len() < MAX_LISTED {
            self.listed.push(if path.text.is_empty() { words() } else { format!("{}: {}", path.text, words()) });
        }
        self.count += 1;
    }

    pub(super) fn append(&mut self, other: Self) {
        self.listed.extend(other.listed);
        self.listed.truncate(MAX_LISTED);
        self.count += other.count;
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// On one line, for a programmer.
    pub fn inline(&self) -> String {
        self.listed.join("; ")
    }

    /// As a list, for the model. It starts with a line break.
    pub fn as_list(&self) -> String {
        let more = (self.count > self.listed.len()).then(|| format!("and {} more", self.count - self.listed.len()));
        self.listed.iter().chain(&more).flat_map(|problem| ["\n- ", problem]).collect()
    }
}
