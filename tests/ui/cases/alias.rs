use toolwright::tool;

#[tool(allow(short_description, undocumented_arguments))]
fn list(#[arg(alias = "name")] folder: &str, name: &str) {
    let _ = (folder, name);
}

#[tool(allow(short_description, undocumented_arguments))]
fn open(#[arg(alias = dir)] _folder: &str) {}

fn main() {}
