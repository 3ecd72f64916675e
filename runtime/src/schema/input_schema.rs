//! A schema that has been shaped, with its checker.

use serde_json::Value;

use super::fault::Fault;
use super::input::Checker;
use super::shape::{Origin, Shaper};
use super::strict::StrictCost;
use super::{present, strict, walk};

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

    pub(super) fn from_shaped(mut root: Value, origin: Origin, faults: &mut Vec<Fault>) -> Option<Self> {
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
