//! Client tools whose schemas Anthropic defines. We supply the entry, never a handler.

use serde_json::{Value, json};

use super::declaration::{Kind, erase};
use super::{Call, Tool};
use crate::content::Output;
use crate::util::error::BoxError;
use crate::util::json::type_of;

macro_rules! constructors {
    ($($(#[$doc:meta])* $name:ident => $entry:tt)*) => {$(
        $(#[$doc])*
        ///
        /// See [`Tool::anthropic`] for how `handler` is called, and for other versions and options.
        #[track_caller]
        pub fn $name<F, T>(handler: impl Fn(Value, Call) -> F + Send + Sync + 'static) -> Self
        where
            F: Future<Output = Result<T, BoxError>> + Send + 'static,
            T: Into<Output>,
        {
            Self::anthropic(json!($entry), handler)
        }
    )*};
}

impl Tool {
    /// A client tool or toolset whose schema Anthropic defines, from its entry in `tools`.
    ///
    /// `handler` gets the input as the model sent it, under the toolbox's approval, timeout and
    /// cap. In a toolset, [`Call::name`] is the member. These tools act on one shell, file system
    /// or screen, so their calls are [sequential](Self::sequential).
    ///
    /// ```
    /// use toolwright::{Tool, serde_json::json};
    ///
    /// let editor = Tool::anthropic(
    ///     json!({ "type": "text_editor_20250728", "name": "str_replace_based_edit_tool", "max_characters": 10_000 }),
    ///     |input, _call| async move { Ok(format!("{} is read-only", input["path"])) },
    /// )
    /// .approval();
    /// ```
    #[track_caller]
    pub fn anthropic<F, T>(entry: Value, handler: impl Fn(Value, Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, BoxError>> + Send + 'static,
        T: Into<Output>,
    {
        let name = toolset_name(&entry).or(entry["name"].as_str()).unwrap_or_default().to_owned();
        Self::from_kind(name, Kind::Anthropic { entry, handler: erase(handler) }).sequential()
    }

    constructors! {
        /// The `bash` tool.
        bash => { "type": "bash_20250124", "name": "bash" }
        /// The text editor tool, `str_replace_based_edit_tool`.
        text_editor => { "type": "text_editor_20250728", "name": "str_replace_based_edit_tool" }
        /// The `memory` tool.
        memory => { "type": "memory_20250818", "name": "memory" }
        /// The `computer` toolset.
        computer => { "type": "computer_toolset_20260801" }
        /// The `browser` toolset.
        browser => { "type": "browser_toolset_20260801" }
    }

    pub(crate) fn is_toolset(&self) -> bool {
        matches!(&self.kind, Kind::Anthropic { entry, .. } if toolset_name(entry).is_some())
    }
}

fn toolset_name(entry: &Value) -> Option<&str> {
    type_of(entry).split_once("_toolset_").map(|(name, _)| name)
}
