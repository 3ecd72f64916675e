use toolwright::{tool, toolbox};

struct Shop;

#[toolbox]
impl Shop {
    #[tool(allow(short_description))]
    fn browse(&self) {}
}

#[toolbox]
impl Shop {
    #[tool(allow(short_description))]
    fn restock(&self) {}
}

fn main() {}
