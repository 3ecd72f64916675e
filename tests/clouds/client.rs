//! Runs one chat on the cloud that the arguments name, set up from the environment. `compare.py` drives it.

use toolwright::serde_json::json;
use toolwright::{Bedrock, BoxError, Client, Conversation, Foundry, Runner, Toolbox, Vertex, tool, tools};

/// Tell the time in UTC. Use it when the user asks for the time. It knows no dates.
#[tool]
fn get_time() -> &'static str {
    "09:30"
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [cloud, model, mode] = arguments.as_slice() else { return Err("give a cloud, a model and a mode".into()) };
    let settings = Client::builder().max_retries(1);
    let client = match cloud.as_str() {
        "mantle" => Bedrock::from_env().settings(settings).build()?,
        "invoke" => Bedrock::from_env().settings(settings).invoke_model(true).build()?,
        "invoke-profile" => Bedrock::from_env().settings(settings).invoke_model(true).profile("work").build()?,
        "vertex" => Vertex::from_env().settings(settings).access_token("made-up-token").build()?,
        "vertex-default" => Vertex::from_env().settings(settings).build()?,
        _ => Foundry::from_env().settings(settings).build()?,
    };
    let runner = Runner::new(client, Toolbox::new(tools![get_time])?, model).max_tokens(100).cache(false);
    let mut conversation = Conversation::new();
    conversation.push_user("What time is it?")?;
    match runner.beta("one").beta("two").stream(mode == "stream").run(&mut conversation).await {
        Ok(outcome) => println!("{}", json!({ "text": outcome.text() })),
        Err(error) => println!("{}", json!({ "error": format!("{error} {error:?}") })),
    }
    Ok(())
}
