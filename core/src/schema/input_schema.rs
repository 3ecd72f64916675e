//! A schema as it is sent, with its checker.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;

use super::fault::Fault;
use super::input::{Checker, Leniency, Problems};
use super::origin::Origin;
use super::shape::Shaper;
use super::strict::StrictCost;
use super::syntax::Syntax;
use super::translate::translate;
use super::{present, strict, walk};

pub(crate) struct InputSchema {
    /// What a tool without `strict` sends.
    pub(crate) full: Value,
    pub(crate) checker: Checker,
    /// What `checker` passes over.
    pub(crate) unenforced: Vec<Fault>,
    pub(super) origin: Origin,
    /// Makes a checker from `full`. `None` if `checker` was made from that, so that they accept the same.
    pub(super) sent_checker: Option<fn(&Value) -> Checker>,
}

pub(super) const INEXACT: Option<fn(&Value) -> Checker> =
    Some(|full| Checker::foreign(full, &HashMap::new(), &mut Vec::new()));

impl InputSchema {
    /// A schema that the program wrote or loaded.
    pub(crate) fn from_json(document: &Value, faults: &mut Vec<Fault>) -> Option<Self> {
        let mut translation = translate(document, Origin::Written).map_err(|fault| faults.push(fault)).ok()?;
        let source = if translation.was_current { document } else { &translation.schema };
        let mut shaper = Shaper::new(source, Origin::Written, Syntax::PLAIN, faults)?;
        let root = shaper.shape(source, "");
        let (root, is_exact) = (shaper.finish(root), shaper.is_exact);
        let mut schema = Self::from_shaped(root, Origin::Written, Syntax::FULL, faults)?;
        if !is_exact {
            translation.schema["type"] = "object".into();
            schema.checker = Checker::new(&translation.schema, Origin::Written, Syntax::FULL, &mut schema.unenforced);
            schema.sent_checker = INEXACT;
        }
        Some(schema)
    }

    pub(super) fn from_shaped(
        mut root: Value,
        origin: Origin,
        syntax: &Syntax,
        faults: &mut Vec<Fault>,
    ) -> Option<Self> {
        present::require_object(&mut root, faults)?;
        let mut unenforced = Vec::new();
        let checker = Checker::new(&root, origin, syntax, &mut unenforced);
        present::present(&mut root, faults);
        Some(Self { full: root, checker, unenforced, origin, sent_checker: None })
    }

    /// The API checks an example against what it was sent.
    pub(crate) fn check_example(&self, example: &Value) -> Result<(), Problems> {
        let leniency = Leniency { repairs: false, unknown_keys: false };
        self.checker.check(example, leniency)?;
        if let Some(checker_for) = self.sent_checker {
            checker_for(&self.full).check(example, leniency)?;
        }
        Ok(())
    }

    pub(crate) fn is_recursive(&self) -> bool {
        let mut faults = Vec::new();
        let mut found = false;
        walk::for_each_schema(&self.plain(&mut faults), "", &mut |schema, _| found |= schema.get("$ref").is_some());
        found || !faults.is_empty()
    }

    /// The schema in the subset that strict mode accepts.
    pub(crate) fn strict(&self, faults: &mut Vec<Fault>) -> (Value, StrictCost) {
        strict::rewrite(&self.plain(faults), faults)
    }

    fn plain(&self, faults: &mut Vec<Fault>) -> Cow<'_, Value> {
        plain(&self.full, self.origin == Origin::Foreign, faults)
    }
}

/// With only recursive references left. Someone else's schema is sent with all of them.
pub(super) fn plain<'a>(full: &'a Value, is_foreign: bool, faults: &mut Vec<Fault>) -> Cow<'a, Value> {
    if !is_foreign {
        return Cow::Borrowed(full);
    }
    let Some(mut shaper) = Shaper::new(full, Origin::Written, Syntax::PLAIN, faults) else {
        return Cow::Borrowed(full);
    };
    let root = shaper.shape(full, "");
    let mut root = shaper.finish(root);
    present::present(&mut root, faults);
    Cow::Owned(root)
}
