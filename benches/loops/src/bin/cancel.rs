//! How long a run takes to return after a cancel, while a model on loopback streams its answer.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use toolwright::{BoxError, Client, Control, Conversation, Runner, Stop, Toolbox};
use toolwright_bench::Samples;
use toolwright_bench_loops::MODEL;

/// A word every 100 ms, so a run that noticed a cancel only at the next word would show.
async fn talk(mut socket: TcpStream) -> std::io::Result<()> {
    let event = |data: Value| format!("data: {data}\n\n");
    let _request: usize = socket.read(&mut [0; 4096]).await?;
    let start = [
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n".to_owned(),
        event(json!({ "type": "message_start", "message": { "content": [], "usage": { "input_tokens": 9 } } })),
        event(json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } })),
    ];
    socket.write_all(start.concat().as_bytes()).await?;
    let word = json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "On " } });
    loop {
        socket.write_all(event(word.clone()).as_bytes()).await?;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let client = Client::builder().api_key("none").base_url(format!("http://{}", listener.local_addr()?)).build()?;
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(talk(socket));
        }
    });
    let runner = Runner::new(client, Toolbox::builder().build()?, MODEL).stream(true);
    let mut samples = Samples::default();
    for _ in 0..41 {
        let (control, mut conversation) = (Control::new(), Conversation::new());
        conversation.push_user("Go.")?;
        let runner = runner.clone().control(control.clone());
        let user = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(130));
            let now = Instant::now();
            control.cancel();
            now
        });
        let outcome = runner.run(&mut conversation).await?;
        let returned = Instant::now();
        assert!(outcome.stop() == &Stop::Cancelled && !outcome.text().is_empty());
        samples.push((returned - user.join().expect("it does not panic")).as_secs_f64() * 1e3);
    }
    println!("From the cancel to the run's return, ms: {samples}");
    Ok(())
}
