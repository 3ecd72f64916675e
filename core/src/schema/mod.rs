//! A tool's input schema: shaping it for the API, and checking input against it.

mod actions;
mod arguments;
mod compare;
mod fault;
mod foreign;
#[cfg(feature = "gemini")]
pub(crate) mod gemini;
mod input;
mod input_schema;
mod keywords;
mod metaschema;
#[cfg(feature = "openai")]
pub(crate) mod openai;
mod origin;
#[cfg(feature = "openai")]
mod portable;
mod present;
mod shape;
mod strict;
#[allow(missing_docs, missing_debug_implementations, reason = "only the macro's output names it")]
mod syntax;
mod translate;
mod walk;

pub(crate) use self::actions::{Action, arguments_for_action, schema_for_actions};
pub(crate) use self::arguments::{Argument, Flattened, schema_for_arguments};
pub(crate) use self::compare::{changed_value, compare};
pub(crate) use self::fault::Fault;
pub(crate) use self::foreign::{checker_for, read_foreign};
#[cfg(any(feature = "gemini", feature = "openai"))]
pub(crate) use self::input::read_exactly;
pub(crate) use self::input::{Checker, Leniency, Problems, Step, steps_of};
pub use self::input::{is_lossy, repaired_object};
pub(crate) use self::input_schema::InputSchema;
pub(crate) use self::strict::{StrictCost, StrictLimits};
pub use self::syntax::Syntax;
pub(crate) use self::walk::{for_each_property, rewrite_descriptions};
