use toolwright::{tool, toolbox};

struct Shop;

impl Shop {
    /// Look something up. Use it when the user asks for it. It changes nothing.
    #[tool]
    fn list(&self, /** The page. */ _page: u8) {}
}

#[tool]
struct NotAFunction;

#[tool]
impl NotAFunction {}

#[toolbox]
fn not_a_block() {}

fn main() {
    Shop.list(1);
    let _ = NotAFunction;
    not_a_block();
}
