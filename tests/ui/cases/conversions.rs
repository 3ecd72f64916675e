use std::time::Duration;

use toolwright::tool;

struct Code;

fn from_code(_: Code) -> u8 {
    0
}

#[tool(allow(short_description, undocumented_arguments))]
fn wrong_result(#[arg(with = Duration::from_secs)] _code: Code) {}

#[tool(allow(short_description, undocumented_arguments))]
fn wrong_parameter(#[arg(with = from_code)] _number: u8) {}

#[tool(allow(short_description, undocumented_arguments))]
fn quoted(#[arg(with = "parse")] _code: Code) {}

#[tool(allow(short_description, undocumented_arguments))]
fn wrong_default(#[arg(default_with = String::new)] _number: u8) {}

#[tool(allow(short_description, undocumented_arguments))]
fn two_defaults(#[arg(default = 1, default_with = u8::default)] _number: u8) {}

fn main() {}
