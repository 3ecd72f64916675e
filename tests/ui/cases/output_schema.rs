use toolwright::tool;

#[derive(serde::Serialize)]
struct Report {
    stars: u8,
}

#[tool(output_schema, allow(short_description))]
fn rate() -> Report {
    Report { stars: 5 }
}

fn main() {}
