use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool]
fn search(query: &str) -> &str {
    query
}

#[doc = concat!("Look something up. Use it when the user asks for it. ", "It changes nothing.")]
#[tool]
fn included(query: &str) -> &str {
    query
}

fn main() {}
