use toolwright::tool;

type Labels = std::collections::HashMap<String, String>;

#[tool(strict, allow(short_description, undocumented_arguments))]
fn map(_labels: Option<Labels>) {}

#[tool(strict, allow(short_description, undocumented_arguments))]
fn any_json(_data: &serde_json::Value) {}

#[tool(strict, allow(short_description, undocumented_arguments))]
fn pattern(#[arg(pattern = r"\bword\b")] _a: String, #[arg(pattern = "^a{1,5000}$")] _b: String) {}

#[tool(strict, allowed_callers(code_execution_20260120), allow(short_description, undocumented_arguments))]
fn caller() {}

fn main() {}
