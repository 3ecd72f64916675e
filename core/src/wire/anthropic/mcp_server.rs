//! A remote server for the API's MCP connector.

use std::fmt;

use serde_json::{Value, json};

pub(crate) const MCP_BETA: &str = "mcp-client-2026-11-21";

/// A remote MCP server whose tools the API calls itself.
///
/// One declaration gives the entry in [`mcp_servers`](crate::Toolbox::mcp_servers), the
/// `mcp_toolset` in the definitions, and the [beta](crate::Toolbox::betas).
///
/// ```
/// use toolwright::{McpServer, Toolbox};
///
/// let wiki = McpServer::new("wiki", "https://wiki.example.com/mcp").only(["search", "read_page"]);
/// let toolbox = Toolbox::builder().mcp_server(wiki).build()?;
/// assert_eq!(toolbox.definitions()[0]["mcp_server_name"], "wiki");
/// # Ok::<(), toolwright::BuildError>(())
/// ```
///
/// To call a server from your own program, or to be one, take `Remote` or `Server` of the crate `toolwright-mcp`.
#[derive(Clone)]
#[must_use]
pub struct McpServer {
    pub(crate) server: Value,
    pub(crate) toolset: Value,
}

impl McpServer {
    /// `url` must be https.
    pub fn new(name: &str, url: &str) -> Self {
        Self {
            server: json!({ "type": "url", "url": url, "name": name }),
            toolset: json!({ "type": "mcp_toolset", "mcp_server_name": name }),
        }
    }

    /// Sets the token that the API sends to the server.
    pub fn authorization_token(mut self, token: impl Into<String>) -> Self {
        self.server["authorization_token"] = token.into().into();
        self
    }

    /// Enables these tools of the server, and no others.
    pub fn only(mut self, tools: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.config(&["default_config"])["enabled"] = false.into();
        for tool in tools {
            self.config(&["configs", tool.as_ref()])["enabled"] = true.into();
        }
        self
    }

    /// Hides the server's tools from the model until a search loads them.
    pub fn defer_loading(mut self) -> Self {
        self.config(&["default_config"])["defer_loading"] = true.into();
        self
    }

    /// Sets any other field of the `mcp_toolset` entry, such as `configs` or `tools`.
    pub fn toolset_field(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.toolset[key] = value.into();
        self
    }

    pub(crate) fn name(&self) -> &str {
        server_name(&self.server)
    }

    pub(crate) fn is_https(&self) -> bool {
        self.server["url"].as_str().is_some_and(|url| url.starts_with("https://"))
    }

    /// The object at this path in the toolset entry, made if need be.
    fn config(&mut self, path: &[&str]) -> &mut Value {
        path.iter().fold(&mut self.toolset, |parent, key| crate::util::json::object_at(parent, key))
    }
}

/// Of an entry in `mcp_servers`.
pub(crate) fn server_name(server: &Value) -> &str {
    server["name"].as_str().unwrap_or_default()
}

/// Only the name: the token is a secret, and the URL may hold one.
impl fmt::Debug for McpServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("McpServer").field("name", &self.name()).finish_non_exhaustive()
    }
}
