//! Checks a call's input, whose keys may be aliases.

use std::borrow::Cow;
use std::pin::pin;
use std::task::{Context, Waker};

use serde_json::Value;

use super::invoke::start;
use crate::schema::{Leniency, Problems, repaired_object};
use crate::tool::support::Input;
use crate::tool::{Call, TypeMap};
use crate::toolbox::entry::Entry;

#[inline]
pub(crate) fn check_input<'a>(entry: &Entry, input: &'a Value, leniency: Leniency) -> Result<Cow<'a, Value>, Problems> {
    if entry.aliases.is_empty() && !entry.checker.may_have_serde_aliases() {
        entry.checker.check(input, leniency)
    } else {
        check_with_aliases(entry, input, leniency)
    }
}

fn check_with_aliases<'a>(entry: &Entry, input: &'a Value, leniency: Leniency) -> Result<Cow<'a, Value>, Problems> {
    // An alias must not pass as an unknown key, whose value nobody checks.
    if !entry.checker.has_open_struct()
        && entry.aliases.iter().all(|(alias, _)| input.get(alias).is_none())
        && let Ok(checked) = entry.checker.check(input, Leniency { unknown_keys: false, ..leniency })
    {
        return Ok(checked);
    }
    let object = if leniency.repairs && !input.is_object() { repaired_object(input) } else { None };
    let input = object.as_ref().unwrap_or(input);
    let renamed =
        entry.checker.without_aliases(input, &entry.aliases, leniency.repairs, &|input| has_duplicate(entry, input))?;
    Ok(Cow::Owned(entry.checker.check(&renamed, leniency)?.into_owned()))
}

/// Reads the arguments, which never waits, and does not call the function.
fn has_duplicate(entry: &Entry, value: &Value) -> bool {
    let (state, call) = (TypeMap::EMPTY, Call::new("", ""));
    let input = Input::new(value, &entry.checker, &[], &state, &call, None).for_parsing_only();
    let _ = pin!(start(entry, &input, value, &call)).poll(&mut Context::from_waker(Waker::noop()));
    input.take_problems().has_duplicate
}
