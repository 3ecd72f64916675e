use toolwright::tool;

#[tool(allow(short_description, undocumented_arguments))]
fn search(#[arg(default = "ten")] _limit: u32) {}

fn main() {}
