//! All that a program gives to build a toolbox.

use serde_json::Value;

use crate::content::CacheTtl;
use crate::tool::Tools;
use crate::toolbox::settings::Settings;
use crate::wire::anthropic::mcp_server::McpServer;

#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) tools: Tools,
    pub(crate) server_tools: Vec<Value>,
    pub(crate) mcp_servers: Vec<McpServer>,
    pub(crate) cache: Option<CacheTtl>,
    pub(crate) sends_strict: bool,
    pub(crate) max_strict_tools: usize,
    pub(crate) max_optional_parameters: usize,
    pub(crate) max_union_parameters: usize,
    pub(crate) settings: Settings,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            tools: Tools::default(),
            server_tools: Vec::new(),
            mcp_servers: Vec::new(),
            cache: None,
            sends_strict: true,
            max_strict_tools: 20,
            max_optional_parameters: 24,
            max_union_parameters: 16,
            settings: Settings::default(),
        }
    }
}
