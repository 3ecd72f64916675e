//! Serving on standard input and output.

use std::io;

use rmcp::service::ServerInitializeError;
use rmcp::{ServerHandler, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream, duplex};
use tokio::sync::Mutex;
use toolwright_core::serde::de::IgnoredAny;
use toolwright_core::serde_json;

const PIPE_BYTES: usize = 64 << 10;
/// rmcp's own limit. It answers a longer line itself.
const MAX_LINE_BYTES: u64 = 16 << 20;
const PARSE_ERROR: &[u8] =
    b"{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32700,\"message\":\"Parse error: send each message as one line of JSON\"}}\n";

/// The lines pass through here, because rmcp says nothing to one that is not JSON.
pub(crate) async fn serve(server: impl ServerHandler) -> io::Result<()> {
    let (input, output) = take_streams()?;
    let output = Mutex::new(output);
    let ((requests, server_input), (server_output, responses)) = (duplex(PIPE_BYTES), duplex(PIPE_BYTES));
    let session = async {
        match server.serve((server_input, server_output)).await {
            Ok(session) => session.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    };
    tokio::select! {
        biased;
        (ended, written) = async { tokio::join!(session, pass_responses(responses, &output)) } => ended.and(written),
        Err(error) = pass_requests(input, requests, &output) => Err(error),
    }
}

async fn pass_requests(
    input: impl AsyncRead + Unpin,
    mut server: DuplexStream,
    output: &Mutex<impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    let mut input = BufReader::new(input);
    let mut starts_line = true;
    loop {
        let mut piece = Vec::new();
        if (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut piece).await? == 0 {
            return Ok(());
        }
        let ends_line = piece.ends_with(b"\n");
        let text = piece.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&piece).trim_ascii();
        if starts_line && ends_line && !text.is_empty() && serde_json::from_slice::<IgnoredAny>(text).is_err() {
            write_line(output, PARSE_ERROR).await?;
        } else if server.write_all(&piece).await.is_err() {
            // The session has ended, and says why.
            return Ok(());
        }
        starts_line = ends_line;
    }
}

async fn pass_responses(server: DuplexStream, output: &Mutex<impl AsyncWrite + Unpin>) -> io::Result<()> {
    let mut server = BufReader::new(server);
    loop {
        let mut line = Vec::new();
        if server.read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        write_line(output, &line).await?;
    }
}

async fn write_line(output: &Mutex<impl AsyncWrite + Unpin>, line: &[u8]) -> io::Result<()> {
    let mut output = output.lock().await;
    output.write_all(line).await?;
    output.flush().await
}

/// Keeps the real streams for the protocol. The rest of the program, and its children, get nothing to read, and
/// write to standard error.
#[cfg(unix)]
fn take_streams() -> io::Result<(tokio::fs::File, tokio::fs::File)> {
    use std::fs::File;
    use std::os::fd::AsFd;

    let (input, output) = (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((File::from(input).into(), File::from(output).into()))
}

#[cfg(not(unix))]
fn take_streams() -> io::Result<(tokio::io::Stdin, tokio::io::Stdout)> {
    Ok((tokio::io::stdin(), tokio::io::stdout()))
}
