//! Tries the rules that we have only from documents against a real API, and prints which held. It costs a few cents.
//!
//! ```sh
//! TOOLWRIGHT_REAL=claude:claude-sonnet-5-6 cargo test --all-features --test real_apis -- --ignored --nocapture
//! ```
//!
//! The API is `claude`, `responses`, `chat` or `gemini`, and several go with commas. Each client comes from `from_env`.

mod common;

use serde_json::{Value, json};
use toolwright::{
    BoxError, Client, Conversation, Event, Feature, Gemini, Image, OpenAi, Request, Runner, Stop, Thinking, Toolbox,
    Transport, tool, tools,
};

use crate::common::{GIF, Log, returning, text, tool_use};

/// Get the weather in a city. Use it for any question about the weather. It knows no past.
#[tool(strict)]
fn weather(
    /** The city. */
    #[arg(max_length = 40)]
    city: &str,
    /** Days ahead. */
    #[arg(maximum = 7)]
    days: Option<u8>,
) -> String {
    format!("Sunny in {city}, {} days from now.", days.unwrap_or(0))
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Report {
    is_sunny: bool,
}

const QUESTION: &str = "Use your tool to get today's weather in Rome, and answer in five words.";

struct Trial {
    client: Client,
    model: String,
    failed: Vec<String>,
}

impl Trial {
    fn runner(&self, toolbox: Toolbox) -> Runner<Client> {
        Runner::new(self.client.clone(), toolbox, &self.model).max_tokens(2000).max_iterations(5).token_budget(20_000)
    }

    fn report(&mut self, rule: &str, held: Result<(), BoxError>) {
        match held {
            Ok(()) => println!("  held:   {rule}"),
            Err(error) => {
                println!("  FAILED: {rule}: {error}");
                self.failed.push(format!("{}: {rule}", self.model));
            }
        }
    }

    /// One request, with these fields in place of the plain ones.
    async fn request(&mut self, rule: &str, is_taken: bool, fields: Value) {
        let mut body =
            json!({ "model": self.model, "max_tokens": 64, "messages": [{ "role": "user", "content": "Hi." }] });
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let held = match self.client.send(Request::new(&body, &[])).await {
            Ok(_) if !is_taken => Err("it was taken".into()),
            Err(error) if is_taken || error.status() != Some(400) => Err(error.into()),
            _ => Ok(()),
        };
        self.report(rule, held);
    }

    /// A turn that must make a call and finish. The runner would mend a refusal, so one counts as a failure.
    async fn turn(&mut self, rule: &str, runner: Runner<Client>, conversation: &mut Conversation) {
        let (log, earlier) = (Log::default(), conversation.calls().count());
        let seen = log.clone();
        let runner = runner.on_event(move |event| match event {
            Event::Unsupported { .. } | Event::Trimmed(_) => seen.push(json!(event).to_string()),
            Event::Retry { error, .. } if error.status() == Some(400) => seen.push(error.to_string()),
            _ => {}
        });
        conversation.push_user(QUESTION).unwrap();
        let held = match runner.run(conversation).await {
            Err(error) => Err(error.into()),
            Ok(_) if !log.events().is_empty() => Err(log.events().join("; ").into()),
            Ok(outcome) if outcome.stop() != &Stop::Finished => Err(format!("{:?}", outcome.stop()).into()),
            Ok(_) if conversation.calls().count() == earlier => Err("the model made no call".into()),
            Ok(_) => Ok(()),
        };
        self.report(rule, held);
    }

    async fn try_the_loop(&mut self) {
        let toolbox = Toolbox::new(tools![weather]).unwrap();
        let mut runner = self.runner(toolbox.clone());
        if self.client.profile(&self.model).has(Feature::AdaptiveThinking) {
            runner = runner.thinking(Thinking::Adaptive);
        }
        let mut chat = Conversation::new();
        self.turn("our strict schema is taken", runner.clone(), &mut chat).await;
        chat = serde_json::from_value(json!(chat)).unwrap();
        self.turn("saved reasoning goes back, in a stream", runner.clone().stream(true), &mut chat).await;
        self.turn("a chat goes on after its system prompt changes", runner.clone().system("Be brief."), &mut chat)
            .await;

        let mut foreign = Conversation::from_messages(vec![
            json!({ "role": "user", "content": "And Oslo?" }),
            json!({ "role": "assistant", "content": [tool_use("toolu_01", "weather", json!({ "city": "Oslo" }))] }),
            json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "toolu_01", "content": "Rain." }] }),
        ])
        .unwrap();
        self.turn("another model's calls are taken", runner.clone(), &mut foreign).await;

        let search = Toolbox::builder().tools(tools![weather].defer_loading()).local_search().build().unwrap();
        self.turn("a tool that a search has found can be called", self.runner(search), &mut Conversation::new()).await;
        let slow = Toolbox::new(returning("weather_today", "Sunny.").background()).unwrap();
        self.turn("a background tool is taken", self.runner(slow), &mut Conversation::new()).await;
        let map = Toolbox::new(returning("weather_map", Image::bytes(GIF))).unwrap();
        let (changing, mut chat) = (self.runner(map).send_tool_changes(true), Conversation::new());
        self.turn("an image in a result is taken", changing.clone(), &mut chat).await;
        self.turn("the tools can change", changing.toolbox(toolbox), &mut chat).await;

        let mut chat = Conversation::new();
        chat.push_user(QUESTION).unwrap();
        let typed = match runner.answer::<Report>(&mut chat).await {
            Ok(answer) if answer.value().is_sunny && answer.outcome().usage().output_tokens() > 0 => Ok(()),
            Ok(_) => Err("the answer is wrong, or has no usage".into()),
            Err(error) => Err(error.into()),
        };
        self.report("a typed answer works beside tools", typed);
    }

    async fn try_claudes_rules(&mut self) {
        let user = |content: Value| json!({ "messages": [{ "role": "user", "content": content }] });
        let tool = |schema: Value| json!([{ "name": "a", "strict": true, "input_schema": schema }]);
        let object = |number: Value| json!({ "type": "object", "properties": { "n": number }, "required": ["n"], "additionalProperties": false });
        let plain = tool(object(json!({ "type": "integer" })));
        let takes_forcing = self.client.profile(&self.model).has(Feature::ForcedToolChoice);
        for (rule, is_taken, fields) in [
            ("a plain request is taken", true, json!({})),
            ("`temperature` is refused", false, json!({ "temperature": 0.5 })),
            ("a blank text is refused", false, user(json!([text(" ")]))),
            (
                "a result without its call is refused",
                false,
                user(json!([{ "type": "tool_result", "tool_use_id": "a" }])),
            ),
            (
                "a bound is refused under `strict`",
                false,
                json!({ "tools": tool(object(json!({ "type": "integer", "minimum": 1 }))) }),
            ),
            ("an open object is refused under `strict`", false, json!({ "tools": tool(json!({ "type": "object" })) })),
            (
                "the profile knows whether a tool can be forced",
                takes_forcing,
                json!({ "tools": plain, "tool_choice": { "type": "any" } }),
            ),
        ] {
            self.request(rule, is_taken, fields).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs a key, and spends money"]
async fn the_documented_rules_hold() {
    let mut failed = Vec::new();
    for choice in std::env::var("TOOLWRIGHT_REAL").expect("set TOOLWRIGHT_REAL to API:MODEL").split(',') {
        let (api, model) = choice.split_once(':').expect("write API:MODEL");
        let client = match api {
            "claude" => Client::from_env(),
            "responses" | "chat" => OpenAi::from_env().chat_completions(api == "chat").build(),
            "gemini" => Gemini::from_env().build(),
            _ => panic!("the API is `claude`, `responses`, `chat` or `gemini`"),
        };
        println!("{choice}");
        let mut trial = Trial { client: client.unwrap(), model: model.to_owned(), failed };
        if api == "claude" {
            trial.try_claudes_rules().await;
        }
        trial.try_the_loop().await;
        failed = trial.failed;
    }
    assert!(failed.is_empty(), "{failed:#?}");
}
