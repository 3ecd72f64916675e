//! JSON numbers, compared by value: `12` and `12.0` are the same number.

use std::cmp::Ordering;
use std::fmt::{self, Write};

use crate::util::sort::sort_by;
use serde_json::Value;

#[derive(Clone, Copy)]
pub(in crate::schema) enum Number {
    Whole(i128),
    Other(f64),
}

impl Number {
    pub(super) fn of(value: &Value) -> Option<Self> {
        let number = value.as_number()?;
        if let Some(whole) = number.as_i128() {
            return Some(Self::Whole(whole));
        }
        let float = number.as_f64()?;
        Some(if float.fract() == 0.0 && float.abs() < 1e30 { Self::Whole(float as i128) } else { Self::Other(float) })
    }

    pub(super) fn as_f64(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Other(float) => float,
        }
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(one), Self::Whole(other)) => one.cmp(&other),
            _ => self.as_f64().total_cmp(&other.as_f64()),
        }
    }

    pub(super) fn is_multiple_of(self, divisor: Self) -> bool {
        if let (Self::Whole(whole), Self::Whole(divisor)) = (self, divisor) {
            return whole.checked_rem(divisor) == Some(0);
        }
        // 0.3 is a multiple of 0.1 as written, though not in binary.
        let quotient = self.as_f64() / divisor.as_f64();
        (quotient - quotient.round()).abs() <= quotient.abs() * 4.0 * f64::EPSILON
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(whole) => whole.fmt(formatter),
            Self::Other(float) => Value::from(*float).fmt(formatter),
        }
    }
}

/// The integer that a number written as `12.0` is, where the float holds it exactly.
pub(super) fn exact_integer(value: &Value) -> Option<Value> {
    let float = value.as_f64().filter(|float| value.is_f64() && float.fract() == 0.0 && float.abs() < 2f64.powi(53))?;
    Some((float as i64).into())
}

/// The range of the Rust type that schemars names in `format`.
pub(in crate::schema) fn numeric_range(format: &str) -> Option<(Number, Number)> {
    let whole = |low: i128, high: i128| (Number::Whole(low), Number::Whole(high));
    let float = |limit: f64| (Number::Other(-limit), Number::Other(limit));
    Some(match format {
        "int8" => whole(i8::MIN.into(), i8::MAX.into()),
        "int16" => whole(i16::MIN.into(), i16::MAX.into()),
        "int32" => whole(i32::MIN.into(), i32::MAX.into()),
        "int64" => whole(i64::MIN.into(), i64::MAX.into()),
        "int" => whole(isize::MIN as i128, isize::MAX as i128),
        // A parsed JSON value holds no wider integer.
        "int128" => whole(i64::MIN.into(), u64::MAX.into()),
        "uint8" => whole(0, u8::MAX.into()),
        "uint16" => whole(0, u16::MAX.into()),
        "uint32" => whole(0, u32::MAX.into()),
        "uint64" | "uint128" => whole(0, u64::MAX.into()),
        "uint" => whole(0, usize::MAX as i128),
        "float" => float(f32::MAX.into()),
        "double" => float(f64::MAX),
        _ => return None,
    })
}

/// Equality as JSON Schema defines it. It goes no deeper than `one` does.
pub(super) fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::String(one), Value::String(other)) => one == other,
        (Value::Number(_), _) => {
            Number::of(one).zip(Number::of(other)).is_some_and(|(one, other)| one.compare(other).is_eq())
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, one)| other.get(key).is_some_and(|other| is_same(one, other)))
        }
        _ => one == other,
    }
}

/// A text that two values share only if they are equal.
pub(in crate::schema) fn canonical(value: &Value) -> String {
    fn write(value: &Value, text: &mut String) -> fmt::Result {
        match (value, Number::of(value)) {
            (_, Some(number)) => write!(text, "{number},"),
            (Value::Array(items), _) => {
                text.push('[');
                items.iter().try_for_each(|item| write(item, text))?;
                text.write_char(']')
            }
            (Value::Object(object), _) => {
                let mut members: Vec<String> =
                    object.iter().map(|(key, item)| format!("{key:?}{}", canonical(item))).collect();
                sort_by(&mut members, Ord::cmp);
                write!(text, "{{{}", members.concat())?;
                text.write_char('}')
            }
            _ => write!(text, "{value}"),
        }
    }
    let mut text = String::new();
    // Writing to a `String` cannot fail.
    let _ = write(value, &mut text);
    text
}
