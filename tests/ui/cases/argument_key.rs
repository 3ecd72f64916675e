use toolwright::tool;

#[tool(allow(short_description, undocumented_arguments))]
fn from_the_name(_größe: u8) {}

#[tool(allow(short_description, undocumented_arguments))]
fn from_rename(#[arg(rename = "max stops")] _stops: u8) {}

#[tool(allow(short_description, undocumented_arguments))]
fn twice(_city: String, #[arg(rename = "city")] _town: String) {}

fn main() {}
