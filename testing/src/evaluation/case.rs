//! A request, and what it should lead to.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use toolwright::Toolbox;
use toolwright_core::internal::testing::functions;
use toolwright_core::internal::util::is_blank;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Case {
    pub(super) request: String,
    pub(super) expected: Expected,
    /// The right values of each argument. With `""` among them, it may be left out.
    pub(super) accepted: BTreeMap<String, Vec<Value>>,
    /// If there are any, only these tools are offered.
    pub(super) offered: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expected {
    Call(Choice),
    AnythingBut(Choice),
    NoCall,
}

/// A tool, or one of its actions.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Choice {
    pub(super) tool: String,
    pub(super) action: Option<String>,
}

/// A line of a file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    #[serde(default, rename = "id")]
    _id: Value,
    request: String,
    tool: Option<String>,
    not: Option<String>,
    action: Option<String>,
    #[serde(default)]
    accepted: BTreeMap<String, Vec<Value>>,
    #[serde(default)]
    tools: Vec<Value>,
}

impl Case {
    pub(super) fn declared_in(toolbox: &Toolbox) -> Vec<Self> {
        let mut cases = Vec::new();
        for function in functions(toolbox) {
            let choice = Choice { tool: function.name().to_owned(), action: function.action().map(str::to_owned) };
            let (call, other) = (Expected::Call(choice.clone()), Expected::AnythingBut(choice));
            for (requests, expected) in [(function.asks(), call), (function.not_for(), other)] {
                for request in requests {
                    let (request, expected) = (request.clone(), expected.clone());
                    cases.push(Self { request, expected, accepted: BTreeMap::new(), offered: Vec::new() });
                }
            }
        }
        cases
    }

    pub(super) fn read(line: &str) -> Result<Self, String> {
        let Row { request, tool, not, action, accepted, tools, .. } =
            serde_json::from_str(line).map_err(|error| error.to_string())?;
        let expected = match (tool, not) {
            _ if is_blank(&request) => return Err("its `request` is blank".into()),
            (Some(_), Some(_)) => return Err("it has both `tool` and `not`; keep one".into()),
            (Some(tool), None) => Expected::Call(Choice { tool: as_sent(&tool), action }),
            (None, Some(tool)) => Expected::AnythingBut(Choice { tool: as_sent(&tool), action }),
            (None, None) => Expected::NoCall,
        };
        let name = |tool: &Value| tool.get("name").unwrap_or(tool).as_str().map(as_sent);
        let offered =
            tools.iter().map(name).collect::<Option<_>>().ok_or("each of its `tools` is a name, or has a `name`")?;
        Ok(Self { request, expected, accepted, offered })
    }

    pub(super) fn choice(&self) -> Option<&Choice> {
        match &self.expected {
            Expected::Call(choice) | Expected::AnythingBut(choice) => Some(choice),
            Expected::NoCall => None,
        }
    }
}

/// A toolbox adapts a foreign name such as `math.sum` in this way.
fn as_sent(name: &str) -> String {
    name.replace(|char: char| !char.is_ascii_alphanumeric() && char != '-', "_")
}

impl Choice {
    pub(super) fn covers(&self, chosen: &Self) -> bool {
        self.tool == chosen.tool && (self.action.is_none() || self.action == chosen.action)
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.action {
            Some(action) => write!(formatter, "{} ({action})", self.tool),
            None => formatter.write_str(&self.tool),
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(choice) => write!(formatter, "{choice}"),
            Self::AnythingBut(choice) => write!(formatter, "not {choice}"),
            Self::NoCall => formatter.write_str("no tool"),
        }
    }
}
