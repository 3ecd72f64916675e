//! Serving on standard input and output.

use std::io;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use rmcp::ServerHandler;

pub(crate) async fn serve(server: impl ServerHandler) -> io::Result<()> {
    match server.serve((tokio::io::stdin(), take_stdout()?)).await {
        Ok(session) => session.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}

/// Keeps the real standard output for the protocol, and gives the rest of the program standard error.
#[cfg(unix)]
fn take_stdout() -> io::Result<tokio::fs::File> {
    let protocol = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(std::fs::File::from(protocol).into())
}

#[cfg(not(unix))]
fn take_stdout() -> io::Result<tokio::io::Stdout> {
    Ok(tokio::io::stdout())
}
