use toolwright::{tool, toolbox};

struct Shop;

#[toolbox(include(admn))]
impl Shop {
    #[tool(allow(short_description))]
    fn browse(&self) {}
}

#[toolbox(part = admin)]
impl Shop {
    #[tool(allow(short_description))]
    fn restock(&self) {}
}

#[toolbox(part = "billing")]
impl Shop {
    #[tool(allow(short_description))]
    fn bill(&self) {}
}

fn main() {
    let _ = Shop.into_tools();
}
