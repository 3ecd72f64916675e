use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(stirct)]
fn misspelt() {}

#[tool(descripton = "Look something up. Use it when the user asks for it. It changes nothing.")]
fn misspelt_description() {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(colour = "red")]
fn unheard_of() {}

#[tool(allow(short_descriptions))]
fn misspelt_waiver() {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(allowed_callers(drect))]
fn misspelt_caller() {}

#[tool(allow(short_description, undocumented_arguments))]
fn in_arg(#[arg(max = 3)] _count: u8) {}

#[tool("Look something up. Use it when the user asks for it. It changes nothing.")]
fn no_key() {}

fn main() {}
