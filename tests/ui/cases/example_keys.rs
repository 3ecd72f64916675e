use toolwright::tool;

#[tool(allow(short_description, undocumented_arguments), example = { "ctiy": "Rome" })]
fn unknown(_city: String, _days: Option<u8>) {}

#[tool(allow(short_description, undocumented_arguments), example = { "days": 3 })]
fn incomplete(_city: String, _days: Option<u8>) {}

fn main() {}
