use toolwright::tool;

#[tool(allow(short_description, undocumented_arguments))]
fn pattern((x, y): (u8, u8)) -> u8 {
    x + y
}

#[tool(allow(short_description, undocumented_arguments))]
fn mutable(_text: &mut String) {}

#[tool(allow(short_description, undocumented_arguments))]
fn forever(_text: &'static str) {}

#[tool(allow(short_description, undocumented_arguments))]
fn type_parameter<T: ToString>(_value: T) {}

#[tool(allow(short_description, undocumented_arguments))]
fn const_parameter<const N: usize>() {}

#[tool(allow(short_description, undocumented_arguments))]
fn opaque(_value: impl ToString) {}

#[tool(allow(short_description, undocumented_arguments))]
unsafe fn contract() {}

fn main() {
    // The functions and their tools are still there.
    pattern((1, 2));
    type_parameter(1);
    let _ = toolwright::tools![pattern, mutable, forever, type_parameter, const_parameter, opaque, contract];
}
