//! A model that calls tools at random, behind the stand-in for the API.

use std::sync::LazyLock;

use serde_json::{Value, json};
use toolwright::{Client, Profile, Request, Transport, TransportError};

use crate::api::{ALL_EDITS, Api, asks_for_summary, blocks};
use crate::common::*;
use crate::mock::{self, DIALECTS, Mock};
use crate::world::{CHATS, World};

const WINDOW: u64 = 3000;
pub const TOKENS_PER_REPLY: u64 = 100;

/// One server for each other API. Only one request is under way at a time.
static OTHER_APIS: LazyLock<[(Mock, Client); 4]> =
    LazyLock::new(|| DIALECTS.map(Mock::new).map(|mock| (mock.clone(), mock.client())));

pub struct Model {
    world: World,
    worker: usize,
    api: Api,
    other_api: Option<&'static (Mock, Client)>,
}

impl Model {
    pub fn new(world: &World, worker: usize, tools: &'static [&'static str]) -> Self {
        let for_replies = world.clone();
        let edits = ALL_EDITS[world.random(..3) as usize];
        let mut api = Api::new(2 * WINDOW, edits)
            .answering(move |messages, _| random_reply(&for_replies, worker, tools, messages));
        let other_api = OTHER_APIS.get(world.random(..12) as usize);
        api.thinks = other_api.is_none();
        Self { world: world.clone(), worker, api, other_api }
    }

    /// The name of its model, which is `claudes` unless it is on another API.
    pub fn name(&self, claudes: &'static str) -> &'static str {
        self.other_api.map_or(claudes, |(mock, _)| mock.dialect.model())
    }

    /// On another API, the request and the reply pass through the real client, in no virtual time.
    fn translate(&self, request: Request<'_>, reply: Value) -> Result<Value, TransportError> {
        let Some((mock, client)) = self.other_api else {
            if request.body().to_string().contains("opaque_reasoning") {
                self.world.lock().fail("a request is invalid", "Claude gets another API's reasoning");
            }
            return Ok(reply);
        };
        self.world.lock().count(mock.dialect.name());
        mock.reply(reply);
        let sent = mock::block_on(client.send(Request::new(request.body(), request.betas())));
        mock.take_requests();
        sent.inspect_err(|error| self.world.lock().fail("a request is invalid", error.message()))
    }

    fn check_start(&self, body: &Value) {
        let mut state = self.world.lock();
        if state.workers[self.worker].is_cancelled {
            state.fail("a request starts after a cancel", "");
        }
        if state.has_spent_budget(self.worker) {
            state.fail("a request starts after the budget is spent", "");
        }
        let is_sent = body["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tool| tool["name"] == "rare" && tool["defer_loading"] != true);
        // A request for a summary has the start of the messages, and the tools of all.
        if !asks_for_summary(body) && is_sent != body["messages"].to_string().contains("you can call them: `rare`") {
            state.fail("the tools are not those that the messages load", "");
        }
        if is_sent {
            state.count("tool loaded by the runner");
        }
        let sent = body["messages"].to_string();
        if sent.contains("are left out") {
            state.count("preview");
        }
        if sent.contains("was being written to") || sent.contains("the id \\\"read") {
            state.fail("a result cannot be read", "");
        }
        if sent.contains("That is the end.]") {
            state.count("result read again");
        }
        let other = CHATS.into_iter().find(|chat| *chat != state.workers[self.worker].chat).unwrap();
        if sent.contains(&format!("From {other}")) {
            state.fail("one chat changes another", other);
        }
    }
}

impl Transport for Model {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        self.check_start(request.body());
        self.world.sleep_up_to(2).await;
        if self.world.strikes(12) {
            return Err(TransportError::api(529, "Overloaded"));
        }
        let mut reply = self.api.send(request).await.inspect_err(|error| {
            if !error.is_too_long() && !error.message().starts_with("context_management") {
                self.world.lock().fail("a request is invalid", error.message());
            }
        })?;
        request.emit_text("One ");
        self.world.sleep_up_to(2).await;
        if self.world.strikes(30) {
            return Err(TransportError::api(
                200,
                r#"{"error": {"type": "overloaded_error", "message": "Overloaded"}}"#,
            ));
        }
        if request.body()["output_config"].is_object() && reply["stop_reason"] == "end_turn" && !self.world.strikes(3) {
            reply["content"].as_array_mut().unwrap().push(text(r#"{"value": 7}"#));
        }
        reply["usage"] = json!({ "output_tokens": TOKENS_PER_REPLY });
        let reply = self.translate(request, reply)?;
        let mut state = self.world.lock();
        state.workers[self.worker].spent += TOKENS_PER_REPLY;
        // A limit on tokens or on requests may now end the run.
        if state.workers[self.worker].spent >= 3 * TOKENS_PER_REPLY {
            state.chat_of(self.worker).may_have_stopped = true;
        }
        Ok(reply)
    }

    fn profile(&self, model: &str) -> Profile {
        self.other_api.map_or_else(|| Profile::for_model(model), |(_, client)| client.profile(model))
    }
}

fn random_reply(world: &World, worker: usize, tools: &[&str], messages: &[Value]) -> Value {
    let mut state = world.lock();
    if state.is_calm || state.rng.u8(..10) < 3 {
        return reply("end_turn", [text("Done.")]);
    }
    if state.rng.u8(..25) == 0 {
        state.chat_of(worker).may_have_stopped = true;
        return if state.rng.bool() { reply("refusal", [text("No.")]) } else { reply("end_turn", []) };
    }
    let mut content = vec![text("Working.")];
    for _ in 0..state.rng.usize(1..4) {
        state.calls += 1;
        let (number, name) = (state.calls, *state.rng.choice(tools).unwrap());
        let input = match name {
            "clerk" | "runner" | "helper" => json!({ "task": format!("Pay with card 4111, number {number}.") }),
            "search_tools" => json!({ "query": "rare" }),
            "read_result" => {
                let results = messages.iter().flat_map(blocks).filter(|block| block["type"] == "tool_result");
                let result = state.rng.choice(results.collect::<Vec<_>>()).unwrap_or_default();
                json!({ "id": result["tool_use_id"].as_str().unwrap_or("none") })
            }
            _ => json!({ "n": number }),
        };
        content.push(tool_use(&format!("{name}_{number}"), name, input));
    }
    reply("tool_use", content)
}
