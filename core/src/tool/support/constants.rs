//! The expressions that users write in attributes: defaults, bounds and descriptions.

use std::any::Any;
use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Add;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::probe::Probe;

pub const fn text(text: &'static str) -> &'static str {
    text
}

#[diagnostic::on_unimplemented(
    message = "a bound must be a number, not `{Self}`",
    label = "write a number or a numeric constant"
)]
pub trait Number: Display + 'static {}

/// That is the primitive numbers, and decimals.
#[diagnostic::do_not_recommend]
impl<T: Display + Add<Output = T> + 'static> Number for T {}

pub fn number(number: impl Number) -> Value {
    let any: &dyn Any = &number;
    if let Some(float) = any.downcast_ref::<f64>().copied().or(any.downcast_ref::<f32>().map(|float| f64::from(*float)))
    {
        return float.into();
    }
    // Text that is no number is refused when the toolbox is built.
    let text = number.to_string();
    text.parse().map_or(Value::String(text), Value::Number)
}

/// Whether included docs can have an `# Arguments` entry for `name`. `build()` makes sure.
pub const fn may_list(docs: &str, name: &str) -> bool {
    let (mut rest, name) = (docs.as_bytes(), name.as_bytes());
    let mut matched = 0;
    while let [byte, tail @ ..] = rest {
        if matched == name.len() {
            break;
        }
        matched = if *byte == name[matched] { matched + 1 } else { (*byte == name[0]) as usize };
        rest = tail;
    }
    matched == name.len()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the default of an argument of type `{T}`",
    label = "write a value of type `{T}`"
)]
pub trait DefaultOf<T> {
    fn convert(self) -> T;
}

#[diagnostic::do_not_recommend]
impl<T> DefaultOf<T> for T {
    fn convert(self) -> T {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T> DefaultOf<Option<T>> for T {
    fn convert(self) -> Option<T> {
        Some(self)
    }
}

macro_rules! conversions {
    ($([$($parameter:tt)*] $from:ty => $to:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> DefaultOf<$to> for $from {
            fn convert(self) -> $to {
                self.into()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> DefaultOf<Option<$to>> for $from {
            fn convert(self) -> Option<$to> {
                Some(self.into())
            }
        }
    )*};
}

conversions! {
    [] i32 => f64;
    [] i16 => f32;
    [] &str => String;
    [] &str => PathBuf;
    ['a] &'a str => Cow<'a, str>;
    [T, const N: usize] [T; N] => Vec<T>;
    [T: Clone, const N: usize] &[T; N] => Vec<T>;
}

pub fn default_value<T>(_: Probe<T>, default: impl DefaultOf<T>) -> T {
    default.convert()
}

pub fn default_with<T, D: DefaultOf<T>>(_: Probe<T>, function: impl FnOnce() -> D) -> T {
    function().convert()
}

/// A bare `#[arg(default)]`.
pub fn type_default<T: Default>(_: Probe<T>) -> T {
    T::default()
}

impl<T: Serialize> Probe<T> {
    /// A default as the schema shows it.
    pub fn shown(self, default: T) -> Value {
        serde_json::to_value(default).unwrap_or_default()
    }
}

/// A default that cannot be serialized still applies, but the schema does not show it.
pub trait Unshown<T>: Sized {
    fn shown(self, _: T) -> Value {
        Value::Null
    }
}

impl<T> Unshown<T> for Probe<T> {}
