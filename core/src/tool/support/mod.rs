//! What the macros' output names. Not public API: it may change in any release.

#![allow(missing_docs, missing_debug_implementations, reason = "users never name these")]

mod constants;
mod convert;
mod input;
mod probe;
mod returns;
mod shared;
mod spec;
mod storage;

pub use core::option::Option::{None, Some};

#[cfg(not(target_family = "wasm"))]
pub use linkme;
pub use serde_json::{Value, json};

pub use self::constants::{default_value, default_with, may_list, number, text, type_default};
pub use self::convert::{convert, schema_of_parameter};
pub use self::input::Input;
pub use self::probe::{Probe, checked, differ};
pub use self::returns::{REFUSED, Returned, Stopped, future_must_be_send};
pub(crate) use self::shared::Wanted;
pub use self::spec::{
    Block, DEFAULT_WITH, Declared, Doc, Extras, Flags, OneToolboxBlockWithoutPart, Parameter, Property, PropertyExtras,
    Spec,
};
pub use self::storage::Storage;
pub use super::linked::{AsTask, Blocking, Links, Strict};
pub use super::receiver::{lend, lend_mut};
#[cfg(not(target_family = "wasm"))]
pub use super::registry::TOOLWRIGHT_0_1_REGISTRY;
pub use super::tools::{tools, tools_of};
pub use crate::__toolwright_register as register;
pub use crate::rules::description::is_short;
pub use crate::rules::docs::clean;
pub use crate::rules::names::is_tool_name;
pub use crate::schema::Syntax;
pub use crate::util::timeout::Timeout;

/// What a [`Probe`] offers for the types that have no inherent member of that name.
pub mod fallbacks {
    pub use super::constants::Unshown as _;
    pub use super::convert::NeverAbsent as _;
    pub use super::probe::{AnyType as _, Owned as _};
    pub use super::returns::{AsBoxError as _, AsDisplay as _, AsJson as _, AsLocalError as _, Infallible as _};
}

/// Calling linkme through a macro of ours keeps its `unsafe` out of the user's lints.
#[cfg(not(target_family = "wasm"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __toolwright_register {
    ($tool:ty) => {
        #[$crate::__private::linkme::distributed_slice($crate::__private::TOOLWRIGHT_0_1_REGISTRY)]
        #[linkme(crate = $crate::__private::linkme)]
        static __TW_REGISTERED: &$crate::__private::Spec = <$tool as $crate::__private::Declared>::SPEC;
    };
}

#[cfg(target_family = "wasm")]
#[doc(hidden)]
#[macro_export]
macro_rules! __toolwright_register {
    ($tool:ty) => {};
}
