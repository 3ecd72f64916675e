use toolwright::{BoxTransport, Decision, ScriptedTransport};

use super::*;

const CLAUDE: &str = "claude-sonnet-4-5";

/// `None` is Claude.
#[derive(Clone)]
struct Side(Option<Mock>, ScriptedTransport);

impl Side {
    fn all() -> impl Iterator<Item = Self> {
        DIALECTS
            .map(Some)
            .into_iter()
            .chain([None])
            .map(|dialect| Self(dialect.map(Mock::new), ScriptedTransport::new()))
    }

    fn reply(&self, mut reply: Value) {
        let Some(mock) = &self.0 else {
            reply["content"]
                .as_array_mut()
                .unwrap()
                .insert(0, json!({ "type": "thinking", "thinking": "Hm.", "signature": "claudes" }));
            return drop(self.1.clone().reply(reply));
        };
        mock.reply(reply);
    }

    fn fail(&self) {
        match &self.0 {
            Some(mock) => drop(mock.raw(503, "")),
            None => drop(self.1.clone().error(TransportError::api(529, "Overloaded"))),
        }
    }

    fn transport(&self) -> (BoxTransport, &'static str) {
        match &self.0 {
            Some(mock) => (BoxTransport::new(mock.client()), mock.dialect.model()),
            None => (BoxTransport::new(self.1.clone()), CLAUDE),
        }
    }

    fn runner(&self) -> Runner<BoxTransport> {
        let tools = builder([returning("refund", "Paid.").approval(), returning("weather", "Sunny.")]);
        let (transport, model) = self.transport();
        Runner::new(transport, tools.approval(|_, _| async { Decision::Later }).build().unwrap(), model)
    }

    /// Also checks that Claude has got nothing of another API's, as the mocks do themselves.
    fn last_body(&self) -> String {
        let Some(mock) = &self.0 else {
            let sent = json!(self.1.requests()).to_string();
            assert!(!sent.contains("opaque") && !sent.contains("reasoning-of"), "{sent}");
            return self.1.requests().last().unwrap().to_string();
        };
        mock.last_body().to_string()
    }

    fn mark(&self) -> String {
        self.0.as_ref().map_or("claudes".to_owned(), |mock| mock.dialect.mark())
    }
}

fn pairs() -> impl Iterator<Item = (Side, Side)> {
    (0..5).flat_map(|one| {
        (0..5)
            .filter(move |other| *other != one)
            .map(move |other| (Side::all().nth(one).unwrap(), Side::all().nth(other).unwrap()))
    })
}

#[test]
fn a_chat_moves_while_it_waits_for_approval_and_comes_back() {
    for (one, other) in pairs() {
        let long_id = "call_".repeat(12);
        one.reply(reply(
            "tool_use",
            [tool_use(&long_id, "refund", json!({ "cents": 8 })), tool_use("b", "weather", json!({}))],
        ));
        let mut conversation = Conversation::new();
        assert_eq!(ask(&one.runner(), &mut conversation).unwrap().stop(), &Stop::AwaitingApproval);

        let mut conversation = reloaded(&conversation);
        conversation.paused_mut().unwrap().decide(&long_id, Decision::Allow).unwrap();
        conversation.queue_user("And quickly.").unwrap();
        other.reply(calls("c", "weather", json!({})));
        let one_step = other.runner().max_iterations(1);
        assert_eq!(block_on(one_step.run(&mut conversation)).unwrap().stop(), &Stop::IterationLimit);
        assert_has(other.last_body(), &["Paid.", "Sunny.", "And quickly."]);

        one.reply(says("Done."));
        assert_eq!(block_on(one.runner().run(&mut conversation)).unwrap().text(), "Done.");
        assert_has(one.last_body(), &[&one.mark(), "One moment."]);
    }
}

#[test]
fn a_fallback_of_any_api_takes_over_in_the_middle_of_a_turn() {
    for (one, other) in pairs() {
        let (transport, model) = other.transport();
        let (runner, mut conversation) = (one.runner().fallback(transport, model), Conversation::new());
        one.reply(calls("a", "weather", json!({})));
        one.fail();
        other.reply(calls("b", "weather", json!({ "n": 2 })));
        other.reply(says("Done."));
        assert_eq!(ask(&runner, &mut conversation).unwrap().text(), "Done.");
        assert_has(other.last_body(), &[&other.mark()]);
        one.reply(says("Back."));
        assert_eq!(ask(&runner, &mut conversation).unwrap().text(), "Back.");
        assert_has(one.last_body(), &[&one.mark(), "Done."]);
    }
}

#[test]
fn claude_starts_no_manual_thinking_in_another_models_turn() {
    let (mock, mut conversation) = (Mock::new(Dialect::Gemini), Conversation::new());
    mock.reply(calls("a", "weather", json!({})));
    ask(&runner(&mock, weather()).max_iterations(1), &mut conversation).unwrap();
    let script = ScriptedTransport::new().text("Done.").text("Again.");
    let claude = Runner::new(script.clone(), weather(), CLAUDE)
        .field("thinking", json!({ "type": "enabled", "budget_tokens": 1024 }));
    block_on(claude.run(&mut conversation)).unwrap();
    ask(&claude, &mut conversation).unwrap();
    assert_eq!(
        script.requests().iter().map(|request| request.get("thinking").is_some()).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn what_only_claude_has_written_is_left_out_or_becomes_text() {
    let search = json!({ "type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {} });
    let found = json!({ "type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [] });
    let messages = vec![
        json!({ "role": "assistant", "content": [{ "type": "compaction", "content": "So far: rain." }] }),
        json!({ "role": "user", "content": [{ "type": "text", "text": "Search.", "cache_control": { "type": "ephemeral" } }] }),
        json!({ "role": "system", "content": "Be kind." }),
        json!({ "role": "assistant", "content": [search, found, text("I found sun.")] }),
    ];
    each(weather(), |mock, runner| {
        mock.reply(says("Done."));
        ask(&runner, &mut Conversation::from_messages(messages.clone()).unwrap()).unwrap();
        assert_has(mock.last_body(), &["So far: rain.", "Be kind.", "I found sun."]);

        let waiting =
            vec![json!({ "role": "user", "content": "Search." }), json!({ "role": "assistant", "content": [search] })];
        let error = block_on(runner.run(&mut Conversation::from_messages(waiting).unwrap())).unwrap_err();
        assert_has(error, &["a call of one still waits", "`truncate`"]);
    });
}

#[test]
fn an_edit_reaches_every_api() {
    each(weather(), |mock, runner| {
        mock.reply(reply("tool_use", [text("Card 4111."), tool_use("a", "weather", json!({ "card": "4111" }))]))
            .reply(says("Done."));
        let mut conversation = Conversation::new();
        ask(&runner, &mut conversation).unwrap();
        conversation
            .edit(|messages| {
                *messages = serde_json::from_str(
                    &json!(messages).to_string().replace("Card 4111", "Card").replace("\"4111", "\""),
                )
                .unwrap()
            })
            .unwrap();
        // This leaves the stored items with a text too many.
        conversation
            .edit(|messages| messages[1]["content"].as_array_mut().unwrap().retain(|block| block["type"] != "text"))
            .unwrap();
        mock.reply(says("Done."));
        ask(&runner, &mut conversation).unwrap();
        assert!(!mock.last_body().to_string().contains("4111"));
    });
}

#[test]
fn a_saved_chat_with_each_apis_reasoning_opens() {
    let saved: Value = include_str!("../fixtures/conversation-reasoning.json").parse().unwrap();
    for (number, dialect) in DIALECTS.into_iter().enumerate() {
        let mock = Mock::new(dialect);
        mock.reply(says("Done."));
        ask(&runner(&mock, weather()), &mut serde_json::from_value(saved.clone()).unwrap()).unwrap();
        assert_has(
            mock.last_body(),
            &[&format!("{} 1.", dialect.mark()), &format!("{} 2.", dialect.mark()), &format!("Answer {number}.")],
        );
    }
}
