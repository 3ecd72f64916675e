use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
#[tool]
async fn count() -> u8 {
    let shared = std::rc::Rc::new(1);
    std::future::ready(()).await;
    *shared
}

fn main() {}
