//! Servers on loopback that speak the other APIs, and refuse a request that breaks their rules. The simulation uses them too.

#![allow(dead_code, reason = "each suite uses a part")]

mod replies;
mod rules;

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use toolwright::{Client, Gemini, OpenAi};

pub const KEY: &str = "sk-test-0123456789";
pub const DIALECTS: [Dialect; 4] = [Dialect::DeepSeek, Dialect::Mistral, Dialect::Responses, Dialect::Gemini];

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

/// The first two are Chat Completions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    DeepSeek,
    Mistral,
    Responses,
    Gemini,
}

impl Dialect {
    pub fn model(self) -> &'static str {
        match self {
            Self::DeepSeek => "deepseek-reasoner",
            Self::Mistral => "mistral-large-latest",
            Self::Responses => "gpt-5.6",
            Self::Gemini => "gemini-3.5-flash",
        }
    }

    pub fn name(self) -> &'static str {
        ["DeepSeek", "Mistral", "Responses", "Gemini"][self as usize]
    }

    /// Each reply's reasoning starts with this.
    pub fn mark(self) -> String {
        format!("reasoning-of-{}", self.name())
    }
}

enum Scripted {
    /// In Claude's form.
    Reply(Value),
    Raw(u16, String),
}

#[derive(Default)]
struct Script {
    next: VecDeque<Scripted>,
    requests: Vec<Value>,
    replies: usize,
}

#[derive(Clone)]
pub struct Mock {
    pub dialect: Dialect,
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Mock {
    pub fn new(dialect: Dialect) -> Self {
        let listener = block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let mock = Self { dialect, url: format!("http://{}", listener.local_addr().unwrap()), script: Arc::default() };
        let app = axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(mock.clone());
        RUNTIME.spawn(async move { axum::serve(listener, app).await });
        mock
    }

    pub fn client(&self) -> Client {
        self.client_with_retries(0)
    }

    pub fn client_with_retries(&self, retries: u32) -> Client {
        let settings = Client::builder().max_retries(retries);
        match self.dialect {
            Dialect::Gemini => Gemini::new().api_key(KEY).base_url(&self.url).settings(settings).build().unwrap(),
            other => self.openai().chat_completions(other != Dialect::Responses).settings(settings).build().unwrap(),
        }
    }

    pub fn openai(&self) -> OpenAi {
        OpenAi::new().api_key(KEY).base_url(format!("{}/v1", self.url))
    }

    /// Adds a reply in Claude's form, which is sent in this API's, with reasoning.
    pub fn reply(&self, reply: Value) -> &Self {
        self.script.lock().unwrap().next.push_back(Scripted::Reply(reply));
        self
    }

    /// Adds a response that is sent as it is, whatever the request has.
    pub fn raw(&self, status: u16, body: impl ToString) -> &Self {
        self.script.lock().unwrap().next.push_back(Scripted::Raw(status, body.to_string()));
        self
    }

    /// Each request since the last call of this, as `{ "path", "headers", "body" }`.
    pub fn take_requests(&self) -> Vec<Value> {
        std::mem::take(&mut self.script.lock().unwrap().requests)
    }

    pub fn last_body(&self) -> Value {
        self.script.lock().unwrap().requests.last().unwrap()["body"].clone()
    }
}

pub fn events(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\r\n\r\n")).collect()
}

async fn answer(State(mock): State<Mock>, uri: Uri, headers: HeaderMap, body: String) -> (StatusCode, String) {
    let (body, mut script): (Value, _) = (body.parse().unwrap(), mock.script.lock().unwrap());
    let headers: serde_json::Map<_, _> =
        headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().into())).collect();
    script.requests.push(json!({ "path": uri.to_string(), "headers": headers, "body": body }));
    script.replies += 1;
    let refusal = |message: String| (StatusCode::FORBIDDEN, json!({ "error": { "message": message } }).to_string());
    match script.next.pop_front() {
        None => refusal("the script has no reply".into()),
        Some(Scripted::Raw(status, body)) => (StatusCode::from_u16(status).unwrap(), body),
        Some(Scripted::Reply(reply)) => match rules::check(mock.dialect, &body) {
            // No runner takes this status for something that it could mend.
            Err(rule) => refusal(format!("the request breaks a rule: {rule}")),
            Ok(()) => {
                let is_stream = body["stream"] == true || uri.query() == Some("alt=sse");
                (StatusCode::OK, replies::write(mock.dialect, &reply, script.replies, is_stream))
            }
        },
    }
}
