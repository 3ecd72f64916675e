//! All that a program gives to build a toolbox.

use serde_json::Value;

use crate::content::CacheTtl;
use crate::schema::StrictCost;
use crate::tool::{AsTask, Mark, Tools};
use crate::toolbox::advice::{AdviceKind, Advise};
use crate::toolbox::dispatch::{AroundHook, Ask};
use crate::toolbox::settings::Settings;
use crate::wire::anthropic::mcp_server::McpServer;

#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) tools: Tools,
    pub(crate) server_tools: Vec<Value>,
    pub(crate) mcp_servers: Vec<McpServer>,
    pub(crate) marks: Vec<(String, Mark)>,
    pub(crate) allows_unapproved_sending: bool,
    pub(crate) denied_advice: Vec<AdviceKind>,
    /// Set with the first of those, so that other programs do not link it.
    pub(crate) advise: Option<Advise>,
    pub(crate) cache: Option<CacheTtl>,
    pub(crate) sends_strict: bool,
    pub(crate) max_strict_tools: usize,
    pub(crate) max_optional_parameters: usize,
    pub(crate) max_union_parameters: usize,
    pub(crate) settings: Settings,
    pub(crate) around: Vec<AroundHook>,
    pub(crate) as_task: Option<AsTask>,
    pub(crate) ask: Option<Ask>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            tools: Tools::default(),
            server_tools: Vec::new(),
            mcp_servers: Vec::new(),
            marks: Vec::new(),
            allows_unapproved_sending: false,
            denied_advice: Vec::new(),
            advise: None,
            cache: None,
            sends_strict: true,
            max_strict_tools: StrictCost::MAX_TOOLS,
            max_optional_parameters: StrictCost::MAX.optional_parameters,
            max_union_parameters: StrictCost::MAX.unions,
            settings: Settings::default(),
            around: Vec::new(),
            as_task: None,
            ask: None,
        }
    }
}
