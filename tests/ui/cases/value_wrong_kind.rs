use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(name = 7, strict = "yes", allowed_callers = "direct", example = "Rome")]
fn keys() {}

#[tool(description = 5)]
fn description() {}

const NUMBER: u8 = 5;

#[tool(description = NUMBER)]
fn constant() {}

#[tool(allow(short_description, undocumented_arguments))]
fn in_arg(#[arg(minimum = "1", rename = count)] _a: u8, #[arg(max_length = -1, pattern)] _b: String) {}

fn main() {}
