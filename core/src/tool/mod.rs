//! A tool as it is declared, before a toolbox checks it.

mod agent;
mod builtin;
mod builtin_schemas;
mod call;
mod declaration;
#[allow(missing_docs, missing_debug_implementations, reason = "only the macro's output names it")]
mod linked;
mod mark;
mod receiver;
#[cfg(not(target_family = "wasm"))]
mod registry;
pub mod support;
mod tools;
mod type_map;

pub(crate) use self::agent::Agent;
pub use self::agent::{Link, Start};
pub use self::builtin::{BashInput, MemoryInput, TextEditorInput};
pub(crate) use self::call::ProgressHook;
pub use self::call::{Call, ChatKey, input_as};
pub use self::declaration::Tool;
pub(crate) use self::declaration::ToolKind;
pub(crate) use self::linked::{AsTask, Blocking, Links, Strict};
pub use self::mark::Mark;
#[cfg(not(target_family = "wasm"))]
pub use self::registry::registered;
pub use self::tools::{IntoTools, Tools};
pub(crate) use self::type_map::TypeMap;
