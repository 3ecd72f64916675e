//! A tool's input schema: shaping it for the API, and checking input against it.

mod arguments;
mod input;
mod keywords;
mod present;
mod shape;
mod strict;
mod walk;

use serde_json::Value;

pub(crate) use self::arguments::{Argument, Flattened};
pub(crate) use self::input::{Checker, Leniency, Problems, Step};
use self::shape::{Origin, Shaper};
pub(crate) use self::strict::StrictCost;
pub(crate) use self::walk::for_each_property;

/// Something in a schema that the API would refuse or that we cannot enforce.
#[derive(Debug, PartialEq)]
pub(crate) struct Fault {
    /// Where in the input, such as `filters.airlines[]`; empty for the root.
    pub(crate) path: String,
    pub(crate) message: String,
}

impl Fault {
    fn new(path: &str, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), message: message.into() }
    }
}

#[derive(Debug)]
pub(crate) struct InputSchema {
    /// Every constraint, in the form that a tool without `strict` sends.
    pub(crate) full: Value,
    pub(crate) checker: Checker,
    /// What `checker` passes over.
    pub(crate) unenforced: Vec<Fault>,
}

impl InputSchema {
    /// A schema that the program wrote or loaded.
    pub(crate) fn from_json(schema: &Value, faults: &mut Vec<Fault>) -> Option<Self> {
        let mut shaper = Shaper::new(schema, Origin::Written, faults)?;
        let root = shaper.shape(schema, "");
        Self::from_shaped(shaper.finish(root), Origin::Written, faults)
    }

    fn from_shaped(mut root: Value, origin: Origin, faults: &mut Vec<Fault>) -> Option<Self> {
        present::require_object(&mut root, faults)?;
        let mut unenforced = Vec::new();
        let checker = Checker::new(&root, origin, &mut unenforced);
        present::present(&mut root, faults);
        Some(Self { full: root, checker, unenforced })
    }

    pub(crate) fn is_recursive(&self) -> bool {
        let mut found = false;
        walk::for_each_schema(&self.full, "", &mut |schema, _| found |= schema.get("$ref").is_some());
        found
    }

    /// The schema in the subset that strict mode accepts.
    pub(crate) fn strict(&self, faults: &mut Vec<Fault>) -> (Value, StrictCost) {
        strict::rewrite(&self.full, faults)
    }
}
