//! [`Remote`]: the public face of this folder.

use std::collections::HashSet;
use std::fmt;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::CallToolRequestParams;
use toolwright_core::serde_json::Value;
use toolwright_core::{BoxError, Call, Output, Tool, Toolbox, Tools};

use super::config::RemoteConfig;
use super::content::from_mcp;
use super::error::RemoteError;
use super::incoming::FAULT;
use super::supervisor::Supervisor;

/// An MCP server whose tools your agent uses. Needs the feature `client`, and tokio.
///
/// ```no_run
/// use toolwright::Toolbox;
/// use toolwright_mcp::Remote;
///
/// # async fn build() -> Result<(), toolwright::BoxError> {
/// let mut command = std::process::Command::new("npx");
/// command.args(["-y", "@modelcontextprotocol/server-filesystem", "notes"]);
/// let remote = Remote::spawn(command).await?;
///
/// let tools = remote.tools().await?.filter(|tool| tool.name().starts_with("read_")).prefix("files_");
/// let toolbox = Toolbox::new(tools)?;
/// # Ok(()) }
/// ```
///
/// It clones cheaply, and each of its tools holds a clone. When the last is dropped, the child and all
/// that it started are ended. A server that dies or hangs gives error results, and is started again for
/// the next call. No call that may have run is sent twice.
///
/// To serve your own tools, take [`Server`](crate::Server). To have Claude's API call a server by itself, take
/// [`McpServer`](toolwright_core::McpServer).
#[derive(Clone)]
#[doc(alias = "McpClient")]
pub struct Remote {
    supervisor: Arc<Supervisor>,
    left_out: Arc<Mutex<Vec<RemoteError>>>,
}

impl Remote {
    /// Starts a server as a child process, with the default settings. The child inherits your
    /// environment, API keys included, unless `command` clears it.
    ///
    /// # Errors
    ///
    /// As [`connect`](Self::connect).
    pub async fn spawn(command: Command) -> Result<Self, RemoteError> {
        Self::connect(RemoteConfig::command(command)).await
    }

    /// Starts or reaches a server, and opens a session.
    ///
    /// # Errors
    ///
    /// If the settings have a mistake, or the server does not answer in time.
    pub async fn connect(config: RemoteConfig) -> Result<Self, RemoteError> {
        let supervisor = Arc::new(Supervisor::new(config)?);
        supervisor.connect().await?;
        Ok(Self { supervisor, left_out: Arc::default() })
    }

    /// The tools that the server has now, each a [`Tool::foreign`]. One that cannot be used is
    /// [left out](Self::left_out).
    ///
    /// The server's hints, such as `readOnlyHint`, are ignored. You say which tools need approval.
    ///
    /// # Errors
    ///
    /// If the server does not list them.
    pub async fn tools(&self) -> Result<Tools, RemoteError> {
        let (mut tools, mut left_out, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        for listing in self.supervisor.list_tools().await? {
            let name = listing["name"].as_str().unwrap_or_default();
            let tool = match name {
                "" => Err("it has no name".to_owned()),
                _ if names.contains(name) => Err("an earlier tool has the same name".to_owned()),
                _ => match listing[FAULT].as_str() {
                    Some(fault) => Err(fault.to_owned()),
                    None => self.tool(name, &listing),
                },
            };
            match tool {
                Ok(tool) => {
                    names.insert(name.to_owned());
                    tools.push(tool);
                }
                Err(reason) => {
                    let name: String = name.chars().take(128).collect();
                    let message = format!("the tool {name:?} is left out, and only the server can fix it: {reason}");
                    left_out.push(RemoteError::of_server(self.name(), &message));
                }
            }
        }
        *self.left_out.lock().unwrap_or_else(PoisonError::into_inner) = left_out;
        Ok(tools.into())
    }

    /// The tools that the latest [`tools`](Self::tools) left out, each with its reason.
    pub fn left_out(&self) -> Vec<RemoteError> {
        self.left_out.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Waits until the tools may differ from those that [`tools`](Self::tools) last gave: the server
    /// has said so, its listing has expired, or it or its session has been started again.
    /// A toolbox never changes, so build a new one then.
    pub async fn tools_changed(&self) {
        // It fails only when the sender is gone, and `self` holds that.
        let _ = self.supervisor.hooks.changed.subscribe().wait_for(|changed| *changed).await;
    }

    /// As [`RemoteConfig::name`].
    pub fn name(&self) -> &str {
        &self.supervisor.name
    }

    /// Ends the session, and gives a child three seconds to exit, and two more after `SIGTERM`.
    /// Later calls give errors.
    pub async fn close(&self) {
        self.supervisor.close().await;
    }

    fn tool(&self, name: &str, listing: &Value) -> Result<Tool, String> {
        let description = listing["description"].as_str().or(listing["title"].as_str()).unwrap_or_default();
        let supervisor = self.supervisor.clone();
        let handler = move |input: Value, call: Call| call_tool(supervisor.clone(), call, input);
        let tool = Tool::foreign(name, description, listing["inputSchema"].clone(), handler);
        match Toolbox::new(tool.clone()) {
            Ok(_) => Ok(tool),
            Err(error) => Err(error.problems().iter().map(|problem| problem.message()).collect::<Vec<_>>().join("; ")),
        }
    }
}

async fn call_tool(supervisor: Arc<Supervisor>, call: Call, input: Value) -> Result<Output, BoxError> {
    let mut request = CallToolRequestParams::new(call.name().to_owned());
    if let Value::Object(arguments) = input {
        request.arguments = Some(arguments);
    }
    #[cfg(feature = "opentelemetry")]
    crate::trace::pass_on(&mut request);
    Ok(from_mcp(&supervisor.call(request, &call).await?).map_err(|text| supervisor.redacted(&text))?)
}

impl fmt::Debug for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Remote").field("name", &self.name()).finish_non_exhaustive()
    }
}
