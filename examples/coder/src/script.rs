//! Stands in for Claude when there is no key.

use toolwright::ScriptedTransport;
use toolwright::serde_json::{Value, json};

pub const NOTICE: &str = "There is no ANTHROPIC_API_KEY, so the model is a script, and its tokens are made up. The tools are real.\n\
                          To any message it writes hello.sh and runs it. A message such as `$ sleep 60` has it run that.";
pub const REQUEST: &str = "Write a script that says hello, and run it.";

pub fn model() -> ScriptedTransport {
    ScriptedTransport::new().in_pieces(4).reply_with(|body| {
        let last = body["messages"].as_array().and_then(|messages| messages.last()).unwrap_or(&Value::Null);
        reply_to(&last["content"]).usage(body.to_string().len() as u64 / 4, 20)
    })
}

fn reply_to(content: &Value) -> ScriptedTransport {
    let (script, result) = (ScriptedTransport::new(), &content[0]);
    let run = |command: &str| json!({ "command": command });
    match content.as_str() {
        Some(message) if message.starts_with("$ ") => script.call("bash", run(&message[2..])),
        Some(_) => {
            let input = json!({ "command": "create", "path": "hello.sh", "file_text": "echo Hello, world\n" });
            script.call("str_replace_based_edit_tool", input)
        }
        None if result["is_error"] == true => script.text("That did not work, so I will leave it."),
        None if result["content"].as_str().is_some_and(|text| text.contains("`hello.sh`")) => {
            script.call("bash", run("sh hello.sh"))
        }
        None => script.text("It ran, and all is well."),
    }
}
