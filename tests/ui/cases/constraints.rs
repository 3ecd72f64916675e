use toolwright::tool;

#[tool(allow(short_description, undocumented_arguments))]
fn crossed(#[arg(minimum = 10, maximum = 1)] _count: u8, #[arg(min_length = 3, max_length = 2)] _code: String) {}

#[tool(allow(short_description, undocumented_arguments))]
fn no_regex(#[arg(pattern = "[a-z")] _code: String) {}

#[tool(allow(short_description, undocumented_arguments))]
fn foreign(#[serde(default)] _count: u8, #[schemars(length(min = 1))] _code: String) {}

#[tool(allow(short_description, undocumented_arguments))]
fn with_flatten(#[arg(flatten, default)] _range: std::ops::Range<u8>) {}

fn main() {}
