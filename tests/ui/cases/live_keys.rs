use toolwright::tool;

#[tool(blocking, allow(short_description))]
async fn crunch() {}

#[tool(external, allow(short_description))]
fn with_body() {}

#[tool(external, allow(short_description))]
fn with_result() -> String;

fn main() {}
