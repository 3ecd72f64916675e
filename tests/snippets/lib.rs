//! Has rustdoc compile and run every Rust snippet in the README and in `docs/`.

#![cfg(doctest)]

#[cfg(feature = "client")]
#[doc = include_str!("../../README.md")]
mod readme {}

#[cfg(all(feature = "client", feature = "other-apis"))]
#[doc = include_str!("../../docs/tutorial.md")]
mod tutorial {}

#[doc = include_str!("../../docs/schemas.md")]
mod schemas {}

#[doc = include_str!("../../docs/search.md")]
mod search {}

#[doc = include_str!("../../docs/turns.md")]
mod turns {}

#[doc = include_str!("../../docs/long-chats.md")]
mod long_chats {}

#[doc = include_str!("../../docs/large-results.md")]
mod large_results {}

#[doc = include_str!("../../docs/recovery.md")]
mod recovery {}

#[doc = include_str!("../../docs/models.md")]
mod models {}

#[doc = include_str!("../../docs/live.md")]
mod live {}

#[doc = include_str!("../../docs/control.md")]
mod control {}

#[doc = include_str!("../../docs/sub-agents.md")]
mod sub_agents {}

#[doc = include_str!("../../docs/production.md")]
mod production {}

#[doc = include_str!("../../docs/safety.md")]
mod safety {}

#[cfg(feature = "mcp")]
#[doc = include_str!("../../docs/recipes.md")]
mod recipes {}

#[cfg(feature = "client")]
#[doc = include_str!("../../docs/runner.md")]
mod runner {}

#[cfg(all(feature = "client", feature = "other-apis"))]
#[doc = include_str!("../../docs/other-apis.md")]
mod other_apis {}

#[cfg(all(feature = "clouds", feature = "other-apis"))]
#[doc = include_str!("../../docs/platforms.md")]
mod platforms {}
