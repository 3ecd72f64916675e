use std::sync::Arc;

use serde_json::{Value, json};
use toolwright::{
    BoxTransport, Feature, Profile, Request, ScriptedTransport, ThinkingPolicy, ToolChoice, Transport, TransportError,
    TrimKind,
};

use crate::api::{Api, Edits};
use crate::common::*;
use crate::{Chat, MODEL, lookup};

#[derive(Clone)]
struct Small(Api);

impl Transport for Small {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        self.0.send(request).await
    }

    fn profile(&self, model: &str) -> Profile {
        let profile = Profile::for_model(model);
        if model == "small" { profile.with_context_window(8000) } else { profile }
    }
}

#[test]
fn a_transport_gives_the_window_also_through_a_box_and_after_a_change_of_model() {
    let api = Api::new(8000, Edits::Ignores);
    let transport = BoxTransport::new(Arc::new(Small(api.clone())));
    let mut chat = Chat::new(&transport, MODEL, lookup(4000)).with(|runner| runner.field("model", "small"));
    chat.turns(12);
    assert_eq!((api.stats().refusals.len(), chat.kinds()), (0, vec![(TrimKind::Cleared, false)]));
}

#[test]
fn the_programs_profile_decides_what_is_sent() {
    let thought = json!({ "type": "thinking", "thinking": "Hm.", "signature": "s" });
    let script = ScriptedTransport::new().reply(reply("end_turn", [thought, text("A.")])).text("B.");
    let profile = Profile::for_model(MODEL)
        .with(Feature::ForcedToolChoice)
        .without(Feature::StrictTools)
        .without(Feature::Cache)
        .with_thinking(ThinkingPolicy::DropAll);
    Chat::new(&script, MODEL, echo(holding(json!({ "type": "string" }))).strict())
        .with(|runner| runner.profile(MODEL, profile).cache(true).tool_choice(ToolChoice::any()))
        .turns(2);
    let sent = script.requests()[1].to_string();
    assert!(["strict", "cache_control", "signature"].iter().all(|key| !sent.contains(key)), "{sent}");
    assert_has(sent, &[r#""tool_choice":{"type":"any"}"#]);
}

#[test]
fn the_old_beta_for_a_large_window_changes_nothing() {
    let mut chat = Chat::new(&Api::new(200_000, Edits::Ignores), "claude-sonnet-4-5", lookup(90_000))
        .with(|runner| runner.beta("context-1m-2025-08-07"));
    chat.turns(8);
    assert!(!chat.kinds().is_empty());
}
