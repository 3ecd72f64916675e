//! The schemas that are sent, and the checks on input.

#[path = "../common/mod.rs"]
mod common;

mod bounds;
mod build_errors;
mod corpora;
mod definitions;
mod foreign;
mod generate;
mod growth;
mod input;
mod keywords;
mod properties;
mod repairs;
mod strict_rules;
mod zoo;
