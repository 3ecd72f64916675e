use toolwright::{tool, toolbox};

struct Orders;

/// Work with orders. Use it for any change to one. It cannot take payments.
#[toolbox(as_tool = "order", allow(undocumented_arguments))]
impl Orders {
    #[tool]
    fn cancel(&self, _id: u32, _action: bool) {}

    #[tool]
    fn show(&self, _id: Option<&str>) {}

    #[tool(name = "show")]
    fn list(&self) {}
}

struct Undescribed;

#[toolbox(as_tool = "un.described")]
impl Undescribed {
    #[tool]
    fn show(&self) {}
}

struct Plain;

#[toolbox(strict)]
impl Plain {
    #[tool(allow(short_description))]
    fn show(&self) {}
}

fn main() {
    let _ = (Orders.into_tools(), Undescribed.into_tools(), Plain.into_tools());
}
