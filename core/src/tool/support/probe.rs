//! Asks rustc about an argument's type, so that aliases work.
//!
//! An inherent member of [`Probe`] shadows a trait's member of the same name, but only for the
//! types that its `impl` covers. The trait is the answer for all the others.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

use super::shared::{Wanted, wanted};
use crate::schema::Syntax;

pub type SchemaFn = fn(&mut SchemaGenerator) -> Schema;
/// The type that a tool needs as state or context. `None` if it can do without.
pub type TypeFn = fn() -> Option<Wanted>;

pub struct Probe<T: ?Sized>(PhantomData<fn(&T)>);

impl<T: ?Sized> Probe<T> {
    pub const NEW: Self = Self(PhantomData);

    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

impl<T: ?Sized> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Probe<T> {}

/// A type that cannot be an argument gets `SCHEMA` and `SHARED` from here without complaint, so
/// that its only error is the one from [`Input`](super::Input).
pub trait AnyType {
    const SCHEMA: SchemaFn = |_| false.into();
    const SHARED: TypeFn = || None;
    const SYNTAX: Option<&'static Syntax> = Some(Syntax::FULL);
    const JSON_TYPE: u8 = 0;
    const IS_OPTION: bool = false;
    const IS_FREE_FORM: bool = false;
}

impl<T: ?Sized> AnyType for Probe<T> {}

impl<T: JsonSchema> Probe<T> {
    pub const SCHEMA: SchemaFn = SchemaGenerator::subschema_for::<T>;
}

impl<T: ?Sized + 'static> Probe<&T> {
    pub const SHARED: TypeFn = wanted::<T>;
}

impl<T: Plain> Probe<T> {
    pub const SYNTAX: Option<&'static Syntax> = None;
}

/// The standard library's types whose schemas hold no pattern and no description.
pub trait Plain {}

impl<T: Plain + ?Sized> Plain for &T {}
impl<T: Plain> Plain for Option<T> {}
impl<T: Plain> Plain for Vec<T> {}
impl<T: Plain> Plain for [T] {}

impl<T: JsonType> Probe<T> {
    pub const JSON_TYPE: u8 = T::NUMBER;
}

/// The commonest types, numbered by what they are in JSON. Zero is for all others.
pub trait JsonType {
    const NUMBER: u8;
}

macro_rules! json_types {
    ($($number:expr => [$($ty:ty),*];)*) => {$($(
        impl JsonType for $ty { const NUMBER: u8 = $number; }
        impl Plain for $ty {}
    )*)*};
}

json_types! {
    1 => [str, String, char];
    2 => [u8, u16, u32, u64, usize, i8, i16, i32, i64, isize];
    3 => [f32, f64];
    4 => [bool];
}

impl<T> JsonType for [T] {
    const NUMBER: u8 = 5;
}

impl<T> JsonType for Vec<T> {
    const NUMBER: u8 = 5;
}

impl<T: JsonType + ?Sized> JsonType for &T {
    const NUMBER: u8 = T::NUMBER;
}

impl<T: JsonType> JsonType for Option<T> {
    const NUMBER: u8 = T::NUMBER;
}

/// Whether two types are known to be different in JSON.
pub const fn differ(one: u8, other: u8) -> bool {
    one != 0 && other != 0 && one != other
}

impl<T> Probe<Option<T>> {
    pub const IS_OPTION: bool = true;
}

impl<T> Probe<&Option<T>> {
    pub const IS_OPTION: bool = true;
}

impl<T: FreeForm> Probe<T> {
    pub const IS_FREE_FORM: bool = true;
}

/// Maps and any-JSON values, which strict mode cannot express.
pub trait FreeForm {}

impl FreeForm for Value {}
impl FreeForm for serde_json::Map<String, Value> {}
impl<K, V> FreeForm for BTreeMap<K, V> {}
impl<K, V, S> FreeForm for HashMap<K, V, S> {}
impl<T: FreeForm + ?Sized> FreeForm for &T {}
impl<T: FreeForm + ?Sized> FreeForm for Box<T> {}
impl<T: FreeForm> FreeForm for Option<T> {}
impl<T: FreeForm> FreeForm for Vec<T> {}
impl<T: FreeForm> FreeForm for [T] {}

/// An argument that is deserialized as its own type. `&str` is one: it borrows from the input.
pub trait Owned<T> {
    /// The type that holds the argument during the call.
    const STORAGE: Probe<T> = Probe::NEW;

    #[inline(never)]
    fn lend(storage: &mut Option<T>) -> T {
        checked(storage.take())
    }
}

impl<T> Owned<T> for Probe<T> {}

impl<'a, T> Probe<&'a T> {
    pub const STORAGE: Probe<T> = Probe::NEW;

    pub fn lend(storage: &'a mut Option<T>) -> &'a T {
        checked(storage.as_ref())
    }
}

impl<'a, T> Probe<&'a [T]> {
    pub const STORAGE: Probe<Vec<T>> = Probe::NEW;

    pub fn lend(storage: &'a mut Option<Vec<T>>) -> &'a [T] {
        checked(storage.as_deref())
    }
}

impl<'a, T> Probe<Option<&'a T>> {
    pub const STORAGE: Probe<Option<T>> = Probe::NEW;

    pub fn lend(storage: &'a mut Option<Option<T>>) -> Option<&'a T> {
        checked(storage.as_ref()).as_ref()
    }
}

impl<'a, T> Probe<Option<&'a [T]>> {
    pub const STORAGE: Probe<Option<Vec<T>>> = Probe::NEW;

    pub fn lend(storage: &'a mut Option<Option<Vec<T>>>) -> Option<&'a [T]> {
        checked(storage.as_ref()).as_deref()
    }
}

/// A value from `Input`, after the closure has seen that the call was not refused.
pub fn checked<T>(value: Option<T>) -> T {
    value.expect("a refused call returns before it uses its arguments")
}
