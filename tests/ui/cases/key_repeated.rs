use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(strict, strict)]
fn flag() {}

#[tool(allow(short_description, undocumented_arguments))]
fn in_arg(#[arg(minimum = 1)] #[arg(minimum = 2)] _count: u8) {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool]
#[tool(strict)]
fn attribute() {}

fn main() {}
