//! Where a generated closure gets the function's arguments.

use std::any::Any;
use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::Value;

use super::probe::Probe;
use super::shared::Borrowed;
use crate::schema::{Checker, Flattened, Problems, Step, steps_of};
use crate::tool::call::Call;
use crate::tool::receiver::Held;
use crate::tool::type_map::{AnyValue, TypeMap};
use crate::util::json::member;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's argument",
    label = "the model's input cannot become this type",
    note = "put `#[derive(serde::Deserialize, schemars::JsonSchema)]` on the type; for another crate's type, turn on \
            its `serde` feature and its feature in `schemars`, or make it from another with `#[arg(with = function)]`",
    note = "if the value comes from your program and not from the model, mark the argument `#[state]` or `#[context]`"
)]
pub trait Argument<'a>: Sized {
    fn schema(generator: &mut SchemaGenerator) -> Schema;
    fn parse(value: &'a Value) -> Option<Self>;
    fn parse_tracked(value: &'a Value) -> Result<Self, serde_path_to_error::Error<serde_json::Error>>;
}

#[diagnostic::do_not_recommend]
impl<'a, T: Deserialize<'a> + JsonSchema> Argument<'a> for T {
    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }

    fn parse(value: &'a Value) -> Option<Self> {
        T::deserialize(value).ok()
    }

    #[cold]
    fn parse_tracked(value: &'a Value) -> Result<Self, serde_path_to_error::Error<serde_json::Error>> {
        serde_path_to_error::deserialize(value)
    }
}

/// Each getter returns `None` only after it has refused the call, and the closure then returns.
pub struct Input<'a> {
    value: &'a Value,
    checker: &'a Checker,
    state: &'a TypeMap,
    call: &'a Call,
    receiver: Option<&'a AnyValue>,
    shares: Vec<(&'a str, Cow<'a, Value>)>,
    problems: Mutex<Problems>,
    is_refused: AtomicBool,
}

impl<'a> Input<'a> {
    #[inline]
    pub(crate) fn new(
        value: &'a Value,
        checker: &'a Checker,
        flattened: &'a [Flattened],
        state: &'a TypeMap,
        call: &'a Call,
        receiver: Option<&'a AnyValue>,
    ) -> Self {
        let mut shares = Vec::new();
        for part in flattened {
            shares.push((part.argument.as_str(), part.share(value)));
        }
        Self {
            value,
            checker,
            state,
            call,
            receiver,
            shares,
            problems: Mutex::default(),
            is_refused: AtomicBool::new(false),
        }
    }

    /// The closure then returns once it has read the arguments, as it does for input that is refused.
    pub(crate) fn for_parsing_only(self) -> Self {
        Self { is_refused: AtomicBool::new(true), ..self }
    }

    pub fn has(&self, key: &str) -> bool {
        self.member(key).is_some()
    }

    /// Not inlined, so that all tools share one copy for each type.
    #[inline(never)]
    pub fn argument<T: Argument<'a>>(&'a self, key: &str, _: Probe<T>) -> Option<T> {
        self.parse(Some(key), self.member(key).unwrap_or(&Value::Null))
    }

    pub fn flattened<T: Argument<'a>>(&'a self, argument: &str, _: Probe<T>) -> Option<T> {
        let share = self.shares.iter().find(|(name, _)| *name == argument).map_or(self.value, |(_, share)| share);
        self.parse(None, share)
    }

    pub fn state<T: Borrowed<'a>>(&'a self, _: Probe<T>) -> Option<T> {
        self.require(T::find(self.state, None))
    }

    pub fn context<T: Borrowed<'a>>(&'a self, _: Probe<T>) -> Option<T> {
        self.require(T::find(&self.call.context, Some(self.call)))
    }

    pub fn receiver<T: Any>(&'a self) -> Option<&'a T> {
        self.require(self.receiver.and_then(|receiver| receiver.downcast_ref()))
    }

    /// The value of a type whose calls may take turns with it. A call that is refused leaves it alone.
    pub fn held<T: Any>(&'a self) -> Option<Held<'a, T>> {
        if self.is_refused() {
            return None;
        }
        self.require(self.receiver.and_then(Held::new))
    }

    #[inline]
    pub fn is_refused(&self) -> bool {
        self.is_refused.load(Ordering::Relaxed)
    }

    pub(crate) fn take_problems(&self) -> Problems {
        std::mem::take(&mut self.problems.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn parse<T: Argument<'a>>(&self, key: Option<&str>, value: &'a Value) -> Option<T> {
        // Tracking the path is slow, so only a value that fails is read that way.
        T::parse(value).or_else(|| T::parse_tracked(value).map_err(|error| self.refuse(key, &error)).ok())
    }

    fn member(&self, key: &str) -> Option<&'a Value> {
        member(self.value.as_object()?, key)
    }

    /// The toolbox has made sure of state, context and receiver before the call.
    fn require<T>(&self, found: Option<T>) -> Option<T> {
        if found.is_none() {
            self.is_refused.store(true, Ordering::Relaxed);
        }
        found
    }

    #[cold]
    fn refuse(&self, key: Option<&str>, error: &serde_path_to_error::Error<serde_json::Error>) {
        let steps: Vec<Step<'_>> = key.map(Step::Key).into_iter().chain(steps_of(error.path())).collect();
        self.refuse_at(&steps, &error.inner().to_string());
    }

    pub(super) fn refuse_argument(&self, key: &str, reason: &str) {
        self.refuse_at(&[Step::Key(key)], reason);
    }

    fn refuse_at(&self, steps: &[Step<'_>], reason: &str) {
        let mut problems = self.problems.lock().unwrap_or_else(PoisonError::into_inner);
        self.checker.explain(self.value, steps, reason, &mut problems);
        self.is_refused.store(true, Ordering::Relaxed);
    }
}
