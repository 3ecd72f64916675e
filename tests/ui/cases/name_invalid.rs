use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(name = "get weather")]
fn spaces() {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(name = "")]
fn empty() {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(name = "a23456789_123456789_123456789_123456789_123456789_123456789_123456789_123456789_123456789_123456789_123456789_123456789_123456789")]
fn long() {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool]
async fn météo() {}

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool(name = concat!("a", ".b"))]
fn constant() {}

fn main() {}
