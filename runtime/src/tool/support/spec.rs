//! The static table that `#[tool]` writes for each function.

use serde_json::Value;

use super::input::Input;
use super::probe::{SchemaFn, TypeFn};
use super::returns::{REFUSED, Returned};
use crate::rules::docs::clean;
use crate::schema::Argument;
use crate::util::guard::BoxFuture;
use crate::util::json::Object;

pub type ValueFn = fn() -> Value;

pub struct Spec {
    pub name: &'static str,
    pub description: Doc,
    /// Docs that the macro could not read, and that may hold an `# Arguments` list.
    pub included_docs: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub flags: Flags,
    /// Zero for none.
    pub timeout_ms: u64,
    pub callers: &'static [&'static str],
    pub examples: &'static [ValueFn],
    pub parameters: &'static [Parameter],
    pub run: for<'a> fn(&'a Input<'a>) -> BoxFuture<'a, Returned>,
}

pub enum Doc {
    Text(&'static str),
    /// Rustdoc that is still to be cleaned.
    Markdown(&'static str),
}

pub enum Parameter {
    Property(Property),
    Flattened(&'static str, SchemaFn),
    State(TypeFn),
    Context(TypeFn),
}

pub struct Property {
    /// In Rust; `key` is the name on the wire.
    pub name: &'static str,
    pub key: &'static str,
    pub description: Doc,
    pub optional: bool,
    pub schema: SchemaFn,
    pub keywords: &'static [(&'static str, ValueFn)],
}

/// Each field has the name of its key in `#[tool(..)]` or `allow(..)`.
#[derive(Clone, Copy)]
pub struct Flags {
    pub strict: bool,
    pub defer_loading: bool,
    pub eager_input_streaming: bool,
    pub sequential: bool,
    pub approval: bool,
    pub read_only: bool,
    pub keep_results: bool,
    pub unchecked_input: bool,
    pub short_description: bool,
    pub undocumented_arguments: bool,
}

impl Flags {
    pub const NONE: Self = Self {
        strict: false,
        defer_loading: false,
        eager_input_streaming: false,
        sequential: false,
        approval: false,
        read_only: false,
        keep_results: false,
        unchecked_input: false,
        short_description: false,
        undocumented_arguments: false,
    };
}

impl Doc {
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Text(text) => (*text).to_owned(),
            Self::Markdown(markdown) => clean(markdown).text,
        }
    }
}

impl Spec {
    /// Supplies the fields that a tool does not set.
    pub const BLANK: Self = Self {
        name: "",
        description: Doc::Text(""),
        included_docs: "",
        file: "",
        line: 0,
        flags: Flags::NONE,
        timeout_ms: 0,
        callers: &[],
        examples: &[],
        parameters: &[],
        run: |_| Box::pin(std::future::ready(REFUSED)),
    };

    /// The parameters that the model fills.
    pub(crate) fn arguments(&self) -> Vec<Argument> {
        let listed = clean(self.included_docs).arguments;
        let argument = |parameter: &Parameter| match *parameter {
            Parameter::Property(ref property) => {
                let is_named = |name: &str| [property.key, property.name].contains(&name.trim_start_matches("r#"));
                let entry = listed.iter().find(|entry| is_named(&entry.name)).map(|entry| entry.text.clone());
                let description = Some(property.description.text()).filter(|text| !text.is_empty()).or(entry);
                let keywords = property.keywords.iter().map(|(keyword, value)| (*keyword, value()));
                let keywords = keywords.chain([("description", description.filter(|text| !text.is_empty()).into())]);
                Some(Argument {
                    key: property.key,
                    schema: property.schema,
                    is_flattened: false,
                    is_optional: property.optional,
                    keywords: keywords
                        .filter(|(_, value)| !value.is_null())
                        .map(|(key, value)| (key.to_owned(), value))
                        .collect(),
                })
            }
            Parameter::Flattened(key, schema) => {
                Some(Argument { key, schema, is_flattened: true, is_optional: false, keywords: Object::new() })
            }
            Parameter::State(_) | Parameter::Context(_) => None,
        };
        self.parameters.iter().filter_map(argument).collect()
    }
}

/// Implemented by the struct that stands beside a `#[tool]` function.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    note = "`tools![..]` takes `#[tool]` functions; for a `#[toolbox]` type, call `.into_tools()` on a value"
)]
pub trait Declared {
    const SPEC: &'static Spec;
}

/// Implemented by the type of a `#[toolbox]` block.
pub trait Methods: Send + Sync + 'static {
    const SPECS: &'static [Spec];
}
