//! The requests of long chats, as the second release sent them. Each fixture has a line for each request.

use std::sync::{Arc, Mutex};

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{Conversation, Request, Runner, Transport, TransportError};

use crate::api::{Api, Edits};
use crate::common::*;
use crate::pinned;

/// Keeps the fields and betas of each request, and the length and a checksum of its body.
struct Outline(Api, Arc<Mutex<Vec<Value>>>);

impl Transport for Outline {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let (mut fields, bytes) = (request.body().clone(), request.body().to_string());
        fields.as_object_mut().unwrap().retain(|key, _| key != "messages" && key != "tools");
        let checksum = bytes.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        self.1.lock().unwrap().push(format!("{} {checksum:08x} {:?} {fields}", bytes.len(), request.betas()).into());
        self.0.send(request).await
    }

    fn caches_by_default(&self) -> bool {
        true
    }
}

#[test]
fn each_model_gets_the_requests_that_it_got() {
    for (model, edits) in [
        ("claude-sonnet-5-6", Edits::Honours),
        ("claude-opus-4-8", Edits::Refuses),
        ("claude-haiku-4-5", Edits::Ignores),
        ("local", Edits::Ignores),
    ] {
        let (mut api, sent) = (Api::new(12_000, edits), Arc::default());
        api.thinks = model.contains("5-6");
        let tools = |other: &str| toolbox([returning("lookup", "x".repeat(6000)), returning(other, ()).background()]);
        let mut runner =
            Runner::new(Outline(api, Arc::clone(&sent)), tools("build"), model).system("Old.").send_tool_changes(true);
        let mut conversation = Conversation::new();
        for turn in 0..14 {
            match turn {
                3 => runner = runner.toolbox(tools("export")),
                5 => runner = runner.system("New."),
                _ => {}
            }
            conversation.push_user(format!("Where is order {turn}?")).unwrap();
            block_on(runner.run(&mut conversation)).unwrap();
        }
        pinned(&format!("../released-2/requests-{model}"), &json!(*sent.lock().unwrap()));
    }
}
