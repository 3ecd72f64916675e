use toolwright::tool;

struct Pool;

#[tool(allow(short_description, undocumented_arguments))]
fn by_value(#[state] _db: Pool) {}

#[tool(allow(short_description, undocumented_arguments))]
fn not_sync(#[context] _count: &std::cell::Cell<u8>) {}

#[tool(allow(short_description, undocumented_arguments))]
fn with_arg(#[state] #[arg(rename = "pool")] _db: &Pool) {}

fn main() {}
