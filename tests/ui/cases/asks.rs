use toolwright::tool;

#[tool(allow(short_description), asks = "Where is my parcel?")]
fn not_a_list() {}

#[tool(allow(short_description), asks = [])]
fn empty() {}

#[tool(allow(short_description), not_for = ["I want a refund.", 7])]
fn not_a_text() {}

#[tool(allow(short_description), asks = [" "])]
fn blank() {}

#[tool(allow(short_description), asks = ["Where is it?", "Where is it?"])]
fn twice() {}

#[tool(allow(short_description), asks = ["Where is it?"], not_for = ["Where is it?"])]
fn in_both() {}

fn main() {}
