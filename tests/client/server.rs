//! An HTTP server that plays a script, faults included.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use toolwright::{Client, ClientBuilder};

pub const KEY: &str = "sk-test-0123456789";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    /// Closes the connection in the middle of the body.
    Cut,
    Stall,
    /// Closes the connection without a response.
    HangUp,
}

#[derive(Clone, Default)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub byte_by_byte: bool,
    pub ending: Ending,
}

impl Response {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, body: body.to_string(), ..Self::default() }
    }

    pub fn stream(body: impl ToString) -> Self {
        Self::new(200, body).header("content-type", "text/event-stream")
    }

    pub fn events(events: &[Value]) -> Self {
        Self::stream(
            events
                .iter()
                .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
                .collect::<String>(),
        )
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    pub async fn start(responses: impl Into<Vec<Response>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (responses, requests) = (responses.into(), server.requests.clone());
        tokio::spawn(async move {
            for response in responses {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let request = read_request(&mut socket).await;
                requests.lock().unwrap().push(request);
                tokio::spawn(write_response(socket.into_inner(), response));
            }
        });
        server
    }

    pub fn client(&self) -> ClientBuilder {
        Client::builder().api_key(KEY).base_url(&self.url)
    }

    /// Each request as `{ "line", "headers", "body" }`.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> Value {
    let mut lines = (&mut *socket).lines();
    let mut request = json!({ "line": lines.next_line().await.unwrap(), "headers": {} });
    while let Some((name, value)) = lines.next_line().await.unwrap().unwrap().split_once(": ") {
        request["headers"][name] = value.into();
    }
    let mut body = vec![0; request["headers"]["content-length"].as_str().unwrap().parse().unwrap()];
    socket.read_exact(&mut body).await.unwrap();
    request["body"] = serde_json::from_slice(&body).unwrap();
    request
}

async fn write_response(mut socket: TcpStream, response: Response) -> std::io::Result<()> {
    if response.ending == Ending::HangUp {
        return Ok(());
    }
    let headers: String = response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut wire =
        format!("HTTP/1.1 {} X\r\nconnection: close\r\ntransfer-encoding: chunked\r\n{headers}\r\n", response.status)
            .into_bytes();
    // The client gets each HTTP chunk as a piece of its own.
    for chunk in response.body.as_bytes().chunks(if response.byte_by_byte { 1 } else { 1 << 16 }) {
        wire.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    socket.write_all(&wire).await?;
    match response.ending {
        Ending::Whole => socket.write_all(b"0\r\n\r\n").await,
        Ending::Stall => std::future::pending().await,
        Ending::Cut | Ending::HangUp => Ok(()),
    }
}
