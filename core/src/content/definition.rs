//! One entry of a request's tools, before it takes an API's form.

use serde_json::Value;

/// How long the API keeps the definitions cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheTtl {
    /// `5m`
    FiveMinutes,
    /// `1h`
    OneHour,
}

/// The server tool with which the model finds deferred tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ToolSearch {
    /// The model writes a regular expression.
    Regex,
    /// The model writes a query in words.
    Bm25,
}

pub(crate) struct Definition {
    /// What it is sorted and reported by. A toolset sends no name.
    pub(crate) name: String,
    pub(crate) kind: DefinitionKind,
    pub(crate) options: Options,
}

pub(crate) enum DefinitionKind {
    Function {
        description: String,
        schema: Value,
    },
    /// A tool that the API defines, as the program wrote its entry. It may set options of its own.
    Raw(Value),
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) strict: bool,
    pub(crate) defer_loading: bool,
    pub(crate) eager_input_streaming: bool,
    pub(crate) callers: Vec<String>,
    pub(crate) examples: Vec<Value>,
    pub(crate) cache: Option<CacheTtl>,
}

impl Definition {
    pub(crate) fn raw(name: &str, entry: &Value) -> Self {
        Self { name: name.to_owned(), kind: DefinitionKind::Raw(entry.clone()), options: Options::default() }
    }
}
