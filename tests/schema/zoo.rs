//! Types in every shape that serde has.

#![allow(dead_code, reason = "the fields are read only through `Debug`")]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::{NonZeroI16, NonZeroU32};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toolwright::{Tool, tool, tools};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Debug, Deserialize, JsonSchema)] $item)*};
}

types! {
    /// A unit of temperature.
    #[serde(rename_all = "lowercase")]
    pub enum Unit {
        /// Water freezes
        /// at zero.
        Celsius,
        /// As in the [US](https://example.com).
        Fahrenheit,
        Kelvin,
    }
    #[serde(rename_all = "camelCase")]
    pub struct Filters {
        #[serde(default)]
        pub max_stops: u8,
        #[schemars(length(max = 3), inner(regex(pattern = "^[A-Z]{2}$")))]
        pub airlines: Vec<String>,
        #[serde(skip)]
        pub cache: u8,
        #[schemars(range(min = 0.5, max = 10))]
        pub budget: Option<f64>,
    }
    #[serde(deny_unknown_fields)]
    pub struct Closed { a: bool, b: Option<Unit> }
    pub struct Newtype(#[schemars(length(min = 2, max = 4))] String);
    pub struct Pair(u8, String);
    pub struct Marker;
    pub enum External { Nothing, /** Documented. */ Other, One(u8), Two(u8, bool), Named { a: i8 } }
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Internal { /** No shape. */ Dot, Circle { radius: u8 }, Filtered(Filters), Shut(Closed) }
    #[serde(tag = "t", content = "c")]
    pub enum Adjacent { Nothing, Text(String), Both(u8, u8), Named { a: Option<bool> } }
    #[serde(untagged)]
    pub enum Untagged { Count(u8), List(Vec<bool>), Named { name: String }, Unit(Unit) }
    pub struct FlatStruct { id: u8, #[serde(flatten)] filters: Filters }
    pub struct FlatEnum { id: u8, #[serde(flatten)] shape: Internal }
    #[serde(tag = "mode")]
    pub enum Mode { Fast, Slow { wait: u8 } }
    pub struct FlatTwo { #[serde(flatten)] value: Adjacent, #[serde(flatten)] mode: Mode }
    pub struct FlatOptional { id: u8, #[serde(flatten)] mode: Option<Mode> }
    pub struct FlatMap { id: u8, #[serde(flatten)] rest: BTreeMap<String, bool> }
    pub struct FlatMapAndEnum { #[serde(flatten)] mode: Mode, #[serde(flatten)] rest: BTreeMap<String, Value> }
    /// A node.
    pub struct Tree { label: u8, /** Those below. */ #[serde(default)] children: Vec<Tree>, /** The next one. */ next: Option<Box<Tree>> }
    #[serde(tag = "op")]
    pub enum Expression { Number { value: i8 }, Sum(Box<Sum>), Not { inner: Box<Expression> } }
    pub struct Sum { left: Expression, right: Expression }
    pub struct Météo<T> { today: T, then: Option<Box<Météo<T>>> }
    pub struct Keywords { title: String, format: Option<u8>, r#type: bool, properties: Option<bool>, default: Option<u8> }
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub enum Side { Left, Right }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    /// Strict mode can express it, and the schema says all that the parser asks.
    Exact,
    /// Strict mode can express it, but the parser asks more than the schema says.
    Parsed,
    NotStrict,
}

macro_rules! zoo {
    ($($fit:ident $ty:ty;)*) => {
        /// For each type: its name, its fit, and a tool that takes it as `value` and gives its `Debug`.
        pub fn zoo() -> Vec<(&'static str, Fit, Tool)> {
            vec![$({
                #[tool(allow(short_description, undocumented_arguments))]
                fn take(value: $ty) -> String {
                    format!("{value:?}")
                }
                (stringify!($ty), Fit::$fit, tools![take].into_iter().next().unwrap())
            }),*]
        }
    };
}

zoo! {
    Exact bool; Exact u8; Exact i16; Parsed u32; Parsed i64; Parsed f32; Exact f64; Exact char; Exact String;
    Parsed NonZeroU32; Exact NonZeroI16; Exact Option<Unit>; Exact Vec<Option<Unit>>; Exact Vec<Option<Closed>>;
    Exact [u8; 2]; Exact (u8, String, bool); Exact BTreeSet<u8>; Exact Vec<Vec<i8>>; Exact Result<u8, String>;
    Exact Unit; Exact Filters; Exact Closed; Exact Newtype; Exact Pair; Exact Marker; Exact Keywords;
    Exact External; Exact Internal; Exact Adjacent; Exact Untagged; Exact Option<Internal>;
    Exact FlatStruct; Exact FlatEnum; Exact FlatTwo; Exact FlatOptional; Exact BTreeMap<Side, u8>;
    Parsed chrono::NaiveDate; Parsed chrono::DateTime<chrono::Utc>; Parsed chrono::NaiveTime; Parsed uuid::Uuid;
    Parsed url::Url; Parsed std::net::IpAddr; Parsed std::time::Duration;
    NotStrict Value; NotStrict Vec<Value>; NotStrict HashMap<String, u8>; NotStrict BTreeMap<u8, Unit>;
    NotStrict FlatMap; NotStrict FlatMapAndEnum; NotStrict Tree; NotStrict Expression; NotStrict Météo<u8>;
}
