//! A tool as it is declared, before a toolbox checks it.

mod call;
mod declaration;
#[cfg(not(target_family = "wasm"))]
mod registry;
pub mod support;
mod tools;
mod type_map;

pub use self::call::Call;
pub(crate) use self::declaration::Kind;
pub use self::declaration::Tool;
#[cfg(not(target_family = "wasm"))]
pub use self::registry::registered;
pub use self::tools::{IntoTools, Tools};
pub(crate) use self::type_map::TypeMap;
