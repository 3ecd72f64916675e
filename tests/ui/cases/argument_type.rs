use toolwright::tool;

struct Neither;

#[derive(serde::Deserialize)]
struct NoSchema;

#[derive(schemars::JsonSchema)]
struct NoDeserialize;

#[tool(allow(short_description, undocumented_arguments))]
async fn neither(_filter: Neither) {}

#[tool(allow(short_description, undocumented_arguments))]
async fn no_schema(_filter: &NoSchema) {}

#[tool(allow(short_description, undocumented_arguments))]
async fn no_deserialize(_filters: Option<Vec<NoDeserialize>>) {}

fn main() {}
