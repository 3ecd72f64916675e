use super::*;

#[test]
fn a_repeated_call_is_noted() {
    each(weather(), |mock, runner| {
        mock.reply(calls("a", "weather", json!({}))).reply(calls("b", "weather", json!({}))).reply(says("Done."));
        ask(&runner, &mut Conversation::new()).unwrap();
        assert_eq!(mock.last_body().to_string().matches("just made this same call").count(), 1);
    });
}

#[test]
fn calls_in_text_run_only_on_request_and_only_if_that_is_all_they_can_be() {
    let call = r#"{"name": "weather", "arguments": {"city": "Rome"}}"#;
    let cases = [
        (call.to_owned(), 1),
        (format!("```json\n{}\n```", call.replace("arguments", "parameters")), 1),
        (format!("Let me look.\n<tool_call>\n{call}\n</tool_call>\n<tool_call>{call}</tool_call>"), 2),
        (format!("<tool_call>[{call}, {call}]"), 2),
        (format!("You could call {call}"), 0),
        (format!("<tool_call>{call}</tool_call> is an example."), 0),
        (call.replace("weather", "Ada"), 0),
        (r#"{"name": "weather"}"#.to_owned(), 0),
        ("[]".to_owned(), 0),
    ];
    let mock = Mock::new(Dialect::DeepSeek);
    let clients = [false, true].map(|is_on| mock.openai().chat_completions(true).calls_in_text(is_on).build().unwrap());
    for (words, count) in cases {
        for (client, count) in clients.iter().zip([0, count]) {
            mock.reply(says(&words));
            let reply =
                send(client, "deepseek-chat", json!({ "tools": weather().definitions(), "stream": true })).unwrap();
            let blocks = reply["content"].as_array().unwrap();
            assert_eq!(blocks.iter().filter(|block| block["input"]["city"] == "Rome").count(), count, "{words}");
            assert_eq!(blocks.iter().any(|block| block["text"] == words), count == 0);
        }
    }
}
