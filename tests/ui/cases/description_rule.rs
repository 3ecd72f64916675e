use toolwright::tool;

#[tool]
fn missing() {}

#[tool(description = "Adds. Is fast. Is safe.")]
fn three_sentences_but_few_bytes() {}

/// Converts units, e.g. miles, i.e. lengths, as in v1.2 of the table. Rounds 3.5 up to four.
#[tool]
fn dots_that_end_no_sentence() {}

/// Looks a thing up, which is all that the model will be told.
///
/// # Errors
///
/// This part is for rustdoc. It is not sent. So it does not count.
#[tool]
fn padded_by_rustdoc_sections() {}

const SHORT: &str = "Too short.";

#[tool(description = SHORT)]
fn constant() {}

#[tool(description = concat!("Too ", "short."))]
fn concatenated() {}

#[doc = concat!("Too ", "short.")]
#[tool]
fn included() {}

fn main() {}
