//! The list that the linker gathers of every `#[tool]` function.

use super::support::Spec;
use super::tools::{Tools, tools};

/// The name carries the major version: linkme refuses two slices of one name in a program.
#[linkme::distributed_slice]
pub static TOOLWRIGHT_0_1_REGISTRY: [&'static Spec];

/// Every [`#[tool]`](macro@crate::tool) function in the program, **those of its dependencies
/// included**. To choose what the model can call, use [`tools!`](crate::tools!).
///
/// A crate that the program never names is not linked; `use the_crate as _;` brings its tools in.
/// Methods are not registered, since they need a value. If nothing is found, `build()` fails.
///
/// Rustdoc links the doctests of a 2024-edition crate into one program, so they see each other's
/// tools; mark such a doctest `standalone_crate`.
///
/// Not available on WebAssembly.
pub fn registered() -> Tools {
    Tools { is_empty_registry: TOOLWRIGHT_0_1_REGISTRY.is_empty(), ..tools(&TOOLWRIGHT_0_1_REGISTRY) }
}
