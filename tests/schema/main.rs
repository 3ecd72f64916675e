//! The schemas that are sent, and the checks on input.

#[path = "../common/mod.rs"]
mod common;

mod build_errors;
mod definitions;
mod generate;
mod input;
mod properties;
mod strict_rules;
mod zoo;
