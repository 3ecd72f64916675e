//! Converts what a function returns. Method lookup picks the conversion: an inherent method of
//! [`Probe`] first, then a trait's on the value, then a trait's on a shared and on a mutable reference.

use std::error::Error;
use std::fmt::Display;
use std::ops::Deref;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::Value;

use super::probe::Probe;
use crate::content::Output;
use crate::util::error::{BoxError, DynError, Holder, error_text};
use crate::util::guard::BoxFuture;
use crate::util::marked_error::{Fatal, ForModel, is_fatal, text_for_model};

pub type Returned = Result<Output, Stopped>;

pub enum Stopped {
    /// The arguments could not be read; `Input` holds the reasons.
    Refused,
    Failed(BoxError),
}

pub const REFUSED: Returned = Err(Stopped::Refused);

// Rustc quotes the line of the bound in its error, which is the only way to show a repair there.
#[rustfmt::skip]
pub fn future_must_be_send<'a, F>(future: F) -> BoxFuture<'a, Returned>
where
    F: Future<Output = Returned> + 'a,
    F: Send, // drop the value before the `.await`, or use a `Send` type such as `Arc`
{
    Box::pin(future)
}

/// A return type `R`, as a value `T` or an error `E`.
pub struct Parts<R, T, E> {
    split: fn(R) -> Result<T, E>,
    pub value: Probe<T>,
    error: Probe<E>,
}

impl<R, T, E> Parts<R, T, E> {
    /// A new value, so that a method may borrow it mutably.
    pub fn error(&self) -> Probe<E> {
        self.error
    }

    pub fn convert(&self, returned: R, to_output: fn(T) -> Output, to_error: fn(E) -> BoxError) -> Returned {
        match (self.split)(returned) {
            Ok(value) => Ok(to_output(value)),
            Err(error) => Err(Stopped::Failed(to_error(error))),
        }
    }
}

/// `Result` is split off first, because it is `Serialize` too.
impl<T, E> Probe<Result<T, E>> {
    pub fn parts(self) -> Parts<Result<T, E>, T, E> {
        Parts { split: std::convert::identity, value: Probe::NEW, error: Probe::NEW }
    }
}

pub trait Infallible<T>: Sized {
    fn parts(self) -> Parts<T, T, std::convert::Infallible> {
        Parts { split: Ok, value: Probe::NEW, error: Probe::NEW }
    }
}

impl<T> Infallible<T> for Probe<T> {}

impl<T: Into<Output>> Probe<T> {
    pub fn to_output(self) -> fn(T) -> Output {
        T::into
    }

    pub fn output_schema(self) -> Value {
        Value::Null
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "this cannot be sent to the model",
    note = "put `#[derive(serde::Serialize)]` on the type, or return a `String` or an `Output`",
    note = "if it is a future, make the function `async` and `.await` it there"
)]
pub trait Sendable {
    fn into_json(self) -> Output;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Sendable for T {
    fn into_json(self) -> Output {
        Output::json(&self)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no schema for `output_schema`",
    label = "this is what the tool returns",
    note = "put `#[derive(schemars::JsonSchema)]` on the type, or remove `output_schema`"
)]
pub trait Described {
    fn schema() -> Value;
}

#[diagnostic::do_not_recommend]
impl<T: JsonSchema> Described for T {
    fn schema() -> Value {
        SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>().into()
    }
}

pub trait AsJson<T>: Sized {
    fn to_output(self) -> fn(T) -> Output
    where
        T: Sendable,
    {
        T::into_json
    }

    fn output_schema(self) -> Value
    where
        T: Described,
    {
        T::schema()
    }
}

impl<T> AsJson<T> for Probe<T> {}

/// An error that points at another, as `anyhow::Error` does.
impl<E: Deref<Target = DynError> + Send + Sync + 'static> Probe<E> {
    pub fn to_error(self) -> fn(E) -> BoxError {
        |error| Box::new(Holder(Box::new(error)))
    }
}

pub trait AsBoxError<E> {
    fn to_error(self) -> fn(E) -> BoxError;
}

impl<E: Into<BoxError>> AsBoxError<E> for Probe<E> {
    fn to_error(self) -> fn(E) -> BoxError {
        E::into
    }
}

/// An error that cannot cross threads is kept as its text, and its marks.
pub trait AsLocalError<E> {
    fn to_error(&self) -> fn(E) -> BoxError;
}

impl<E: Into<Box<dyn Error>>> AsLocalError<E> for Probe<E> {
    fn to_error(&self) -> fn(E) -> BoxError {
        |error| local_error(&*error.into())
    }
}

fn local_error(error: &dyn Error) -> BoxError {
    let mut kept: BoxError = error_text(error).into();
    if let Some(text) = text_for_model(error) {
        kept = Box::new(ForModel::new(text));
    }
    if is_fatal(error) { Box::new(Fatal::new(kept)) } else { kept }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's error",
    label = "the model needs this error as text",
    note = "implement `std::error::Error` for it (`thiserror` derives that), or map it to a `String`"
)]
pub trait Reportable {
    fn into_error(self) -> BoxError;
}

#[diagnostic::do_not_recommend]
impl<E: Display> Reportable for E {
    fn into_error(self) -> BoxError {
        self.to_string().into()
    }
}

pub trait AsDisplay<E> {
    fn to_error(&mut self) -> fn(E) -> BoxError
    where
        E: Reportable,
    {
        E::into_error
    }
}

impl<E> AsDisplay<E> for Probe<E> {}
