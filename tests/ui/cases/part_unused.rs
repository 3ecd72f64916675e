#![deny(dead_code)]

use toolwright::{tool, toolbox};

struct Shop;

#[toolbox]
impl Shop {
    #[tool(allow(short_description))]
    fn browse(&self) {}
}

#[toolbox(part = admin)]
impl Shop {
    #[tool(allow(short_description))]
    pub fn restock(&self) {}
}

fn main() {
    Shop.restock();
    let _ = Shop.into_tools();
}
