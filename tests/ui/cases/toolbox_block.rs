use toolwright::{tool, toolbox};

struct Shop;

#[toolbox]
impl Shop {
    /// Look something up. Use it when the user asks for it. It changes nothing.
    #[tool]
    fn restock(self) {}
}

struct Empty;

#[toolbox]
impl Empty {}

fn main() {
    let _ = (Shop.into_tools(), Empty.into_tools());
}
