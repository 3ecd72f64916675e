use toolwright::tool;

struct Filter;
struct Report;

/// Too short.
#[tool(name = "bad name", strict, sequental)]
async fn search(
    _query: String,
    /// What to leave out.
    _filter: Filter,
    /// Anything else.
    _extra: serde_json::Value,
) -> Report {
    Report
}

fn main() {
    let _ = toolwright::tools![search];
    let _ = search(String::new(), Filter, serde_json::Value::Null);
}
