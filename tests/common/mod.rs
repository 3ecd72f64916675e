//! Helpers that the test suites share.

#![allow(dead_code, reason = "each suite uses some of them")]

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::{
    BoxError, Output, Request, ScriptedTransport, Tool, ToolResult, Toolbox, ToolboxBuilder, Tools, Transport,
    TransportError, check_messages,
};

/// Declares tools without the docs that the test is not about.
#[macro_export]
macro_rules! bare {
    ($($(#[tool($($keys:tt)*)])? fn $name:ident $arguments:tt $(-> $returned:ty)? $body:block)*) => {$(
        #[toolwright::tool(allow(short_description, undocumented_arguments), $($($keys)*)?)]
        async fn $name $arguments $(-> $returned)? $body
    )*};
}

/// A 1x1 GIF.
pub const GIF: &[u8] = b"GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;";

/// A GIF whose header gives this size.
pub fn gif(width: u16, height: u16) -> Vec<u8> {
    [&GIF[..6], &width.to_le_bytes(), &height.to_le_bytes(), &GIF[10..]].concat()
}

pub fn toolbox(tools: impl Into<Tools>) -> Toolbox {
    Toolbox::new(tools).unwrap()
}

pub fn builder(tools: impl Into<Tools>) -> ToolboxBuilder {
    Toolbox::builder().tools(tools)
}

pub fn definition(tools: impl Into<Tools>) -> Value {
    toolbox(tools).definitions()[0].clone()
}

pub fn schema(tools: impl Into<Tools>) -> Value {
    definition(tools)["input_schema"].clone()
}

/// Calls the first tool of a toolbox.
pub fn call_in(toolbox: &Toolbox, input: Value) -> ToolResult {
    pollster::block_on(toolbox.call(toolbox.tools().next().unwrap().name(), &input))
}

pub fn call(tools: impl Into<Tools>, input: Value) -> ToolResult {
    call_in(&toolbox(tools), input)
}

#[track_caller]
pub fn ok(tools: impl Into<Tools>, input: Value) -> String {
    let result = call(tools, input);
    assert!(!result.is_error(), "{}", result.text());
    result.text().to_owned()
}

/// The problems that an invalid input has, one to a line.
#[track_caller]
pub fn problems(tools: impl Into<Tools>, input: Value) -> String {
    let result = call(tools, input);
    assert_eq!(result.failure(), Some(toolwright::Failure::InvalidInput), "{}", result.text());
    result.text().split("\n- ").skip(1).collect::<Vec<_>>().join("\n")
}

#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// A tool with this schema that returns its input.
#[track_caller]
pub fn echo(schema: Value) -> Tool {
    Tool::new("echo", "", schema, |input, _| async { Ok(input) })
        .allow_short_description()
        .allow_undocumented_arguments()
}

/// Someone else's tool with this schema, which returns its input.
#[track_caller]
pub fn foreign(schema: Value) -> Tool {
    Tool::foreign("echo", "", schema, |input, _| async { Ok(input) })
}

/// A schema for `{"value": ..}`.
pub fn holding(value: Value) -> Value {
    json!({ "type": "object", "properties": { "value": value }, "required": ["value"] })
}

/// Checks the API's rules for a definition without `strict`.
#[track_caller]
pub fn assert_api_accepts(definition: &Value) {
    fn is_word(text: &str, longest: usize, marks: &str) -> bool {
        (1..=longest).contains(&text.len())
            && text.chars().all(|char| char.is_ascii_alphanumeric() || marks.contains(char))
    }
    fn visit(schema: &Value, root: &Value) {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => assert!(root.pointer(&reference[1..]).is_some(), "{root}"),
                ("properties" | "$defs" | "patternProperties" | "dependentSchemas", Value::Object(children)) => {
                    assert!(keyword != "properties" || children.keys().all(|key| is_word(key, 64, "_.-")), "{root}");
                    children.values().for_each(|child| visit(child, root));
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(children)) => {
                    children.iter().for_each(|child| visit(child, root));
                }
                ("items" | "additionalProperties" | "not" | "if" | "then" | "else" | "contains", _) => {
                    visit(value, root)
                }
                _ => assert!(!keyword.starts_with("$toolwright"), "{root}"),
            }
        }
    }
    let schema = &definition["input_schema"];
    assert!(is_word(definition["name"].as_str().unwrap(), 128, "_-"), "{definition}");
    assert!(schema["type"] == "object" && jsonschema::draft202012::meta::is_valid(schema), "{definition}");
    assert!(["oneOf", "anyOf", "allOf"].iter().all(|union| schema.get(union).is_none()), "{definition}");
    visit(schema, schema);
}

/// A tool that takes any object.
#[track_caller]
pub fn tool_of<F, T>(name: &str, run: impl Fn(Value) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<T, BoxError>> + Send + 'static,
    T: Into<Output>,
{
    Tool::new(name, "", json!({ "type": "object" }), move |input, _| run(input)).allow_short_description()
}

#[track_caller]
pub fn returning(name: &str, output: impl Into<Output>) -> Tool {
    let output = output.into();
    tool_of(name, move |_| std::future::ready(Ok(output.clone())))
}

#[track_caller]
pub fn hanging(name: &str) -> Tool {
    tool_of(name, |_| std::future::pending::<Result<(), BoxError>>())
}

pub fn tool_use(id: &str, name: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": id, "name": name, "input": input })
}

pub fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn reply(stop_reason: &str, content: impl Into<Vec<Value>>) -> Value {
    json!({ "role": "assistant", "content": content.into(), "stop_reason": stop_reason })
}

/// A reply that calls these tools without input, under the ids `1`, `2` and so on.
pub fn calling(names: &[&str]) -> Value {
    reply("tool_use", (1..).zip(names).map(|(id, name)| tool_use(&id.to_string(), name, json!({}))).collect::<Vec<_>>())
}

/// The results for a reply, once the message check has accepted them.
#[track_caller]
pub fn answer(toolbox: &Toolbox, reply: &Value) -> Vec<ToolResult> {
    let message = pollster::block_on(toolbox.respond(reply)).unwrap().unwrap();
    check_messages(&[json!({ "role": "user", "content": "Go." }), reply.clone(), json!(message)]).unwrap();
    message.results().to_vec()
}

/// Events in the order that they happened.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, event: impl Into<String>) {
        self.0.lock().unwrap().push(event.into());
    }

    pub fn events(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// A tool that logs its name when it runs.
    #[track_caller]
    pub fn tool(&self, name: &'static str) -> Tool {
        let log = self.clone();
        tool_of(name, move |_| {
            log.push(name);
            async move { Ok(format!("{name} ran")) }
        })
    }
}

/// Polls a future until it can go no further by itself, then drops it.
pub fn drop_when_stuck(future: impl Future) {
    let mut future = std::pin::pin!(future);
    for _ in 0..100 {
        assert!(future.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop())).is_pending());
    }
}

/// A scripted transport that keeps the betas of each request as well as its body.
#[derive(Clone)]
pub struct Spy {
    script: ScriptedTransport,
    sent: Arc<Mutex<Vec<Value>>>,
}

impl Spy {
    pub fn new(script: ScriptedTransport) -> Self {
        Self { script, sent: Arc::default() }
    }

    /// Each request as `{ "betas", "body" }`.
    pub fn sent(&self) -> Vec<Value> {
        self.sent.lock().unwrap().clone()
    }
}

impl Transport for Spy {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        self.sent.lock().unwrap().push(json!({ "betas": request.betas(), "body": request.body() }));
        self.script.send(request).await
    }
}

/// Asks for the weather in Rome. A small model makes a call only when forced to, and after a worked example.
pub fn after_a_worked_example() -> toolwright::Conversation {
    let mut conversation = toolwright::Conversation::from_messages(vec![
        json!({ "role": "user", "content": "What is the weather in Paris?" }),
        json!({ "role": "assistant", "content": [tool_use("toolu_0", "get_weather", json!({ "city": "Paris" }))] }),
        json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "toolu_0", "content": "It is raining in Paris." }] }),
        json!({ "role": "assistant", "content": "It is raining in Paris." }),
    ])
    .unwrap();
    conversation.push_user("What is the weather in Rome?").unwrap();
    conversation
}
