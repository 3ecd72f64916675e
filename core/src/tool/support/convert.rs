//! `#[arg(with = function)]`: the model sends the function's parameter, and the tool gets what it returns.

use std::fmt::Display;

use schemars::{Schema, SchemaGenerator};

use super::input::{Argument, Input};
use super::probe::Probe;

#[diagnostic::on_unimplemented(
    message = "the function in `with` returns `{Self}`, and the argument is `{T}`",
    label = "give a function that returns `{T}`, or a `Result` of it whose error is `Display`"
)]
pub trait Converted<T> {
    fn into_result(self) -> Result<T, String>;
}

#[diagnostic::do_not_recommend]
impl<T> Converted<T> for T {
    fn into_result(self) -> Result<T, String> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T> Converted<Option<T>> for T {
    fn into_result(self) -> Result<Option<T>, String> {
        Ok(Some(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T, E: Display> Converted<T> for Result<T, E> {
    fn into_result(self) -> Result<T, String> {
        self.map_err(|error| error.to_string())
    }
}

#[diagnostic::do_not_recommend]
impl<T, E: Display> Converted<Option<T>> for Result<T, E> {
    fn into_result(self) -> Result<Option<T>, String> {
        self.map(Some).map_err(|error| error.to_string())
    }
}

pub fn convert<'a, T, Sent: Argument<'a>, Returned: Converted<T>>(
    input: &'a Input<'a>,
    key: &str,
    _: Probe<T>,
    function: impl FnOnce(Sent) -> Returned,
) -> Option<T> {
    let sent = input.argument(key, Probe::<Sent>::NEW)?;
    function(sent).into_result().map_err(|reason| input.refuse_argument(key, &reason)).ok()
}

pub fn schema_of_parameter<'a, Sent: Argument<'a>, Returned>(
    generator: &mut SchemaGenerator,
    _: impl FnOnce(Sent) -> Returned,
) -> Schema {
    Sent::schema(generator)
}

impl<T> Probe<Option<T>> {
    /// The argument when its key is left out.
    pub fn absent(self) -> Option<Option<T>> {
        Some(None)
    }
}

/// Only an `Option` is asked.
pub trait NeverAbsent<T>: Sized {
    fn absent(self) -> Option<T> {
        None
    }
}

impl<T> NeverAbsent<T> for Probe<T> {}
