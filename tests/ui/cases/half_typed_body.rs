use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool]
fn search(/** The words. */ query: &str) -> usize {
    let _words = query.;
    0
}

fn main() {
    let _ = toolwright::tools![search];
    search("still here");
}
