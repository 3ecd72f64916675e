use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(timeout = "30 seconds")]
fn unit() {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(timeout = "0s")]
fn zero() {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(timeout = 30)]
fn number() {}

fn main() {}
