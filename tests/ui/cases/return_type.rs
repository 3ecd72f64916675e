use toolwright::tool;

struct Report;

#[derive(Debug)]
struct Oops;

#[tool(allow(short_description, undocumented_arguments))]
async fn value() -> Report {
    Report
}

#[tool(allow(short_description, undocumented_arguments))]
async fn in_result() -> std::io::Result<Report> {
    Ok(Report)
}

#[tool(allow(short_description, undocumented_arguments))]
async fn error() -> Result<String, Oops> {
    Err(Oops)
}

fn main() {}
