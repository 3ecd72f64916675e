//! A program with one tool, whose size `.ci/size` holds to a budget.

use std::task::{Context, Poll, Waker};

use toolwright_core::{BoxError, Toolbox, serde_json, tool};

/// Greet a person by name. Use it when someone arrives. It does not say goodbye.
#[tool]
async fn greet(
    /** Who arrived. */
    name: String,
) -> String {
    format!("Hello, {name}!")
}

fn main() -> Result<(), BoxError> {
    let toolbox = Toolbox::registered()?;
    let input = serde_json::from_str(&std::env::args().nth(1).unwrap_or(r#"{"name": "Ada"}"#.into()))?;
    let call = std::pin::pin!(toolbox.call("greet", &input));
    let Poll::Ready(result) = call.poll(&mut Context::from_waker(Waker::noop())) else {
        return Err("the tool waited".into());
    };
    if result.is_error() {
        return Err(result.text().into());
    }
    println!("{}\n{}", serde_json::json!(toolbox.definitions()), result.text());
    Ok(())
}
