//! The static table that `#[tool]` writes for each function.

use serde_json::Value;

use super::input::Input;
use super::probe::{SchemaFn, TypeFn};
use super::returns::Returned;
use crate::rules::docs::clean;
use crate::schema::Argument;
use crate::tool::linked::{Blocking, Strict};
use crate::util::guard::BoxFuture;
use crate::util::json::Object;
use crate::util::timeout::Timeout;

pub type ValueFn = fn() -> Value;

/// Stands among a property's keywords for a default that stays out of the schema.
pub const DEFAULT_WITH: &str = "default_with";

pub struct Spec {
    pub name: &'static str,
    pub description: Doc,
    pub file: &'static str,
    pub line: u32,
    pub flags: Flags,
    pub parameters: &'static [Parameter],
    pub run: for<'a> fn(&'a Input<'a>) -> BoxFuture<'a, Returned>,
    pub extras: Option<&'static Extras>,
}

/// What few tools have, and so the others do not store.
pub struct Extras {
    /// The function's path, if the tool has another name.
    pub function: &'static str,
    /// Each link in the docs that may be to a tool: its text, and its path.
    pub links: &'static [(&'static str, &'static str)],
    /// Whether it takes `&mut self`.
    pub is_mutating: bool,
    /// Docs that the macro could not read, and that may hold an `# Arguments` list.
    pub included_docs: &'static str,
    pub strict: Option<Strict>,
    pub blocking: Option<Blocking>,
    pub timeout: Option<Timeout>,
    pub callers: &'static [&'static str],
    pub examples: &'static [ValueFn],
    /// Of what the function returns. `null` unless that is asked for, and has a structure.
    pub output_schema: ValueFn,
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
    /// Its name in Rust, if that is not `key`, the name on the wire.
    pub name: Option<&'static str>,
    pub key: &'static str,
    pub description: Doc,
    pub optional: bool,
    pub schema: SchemaFn,
    pub keywords: &'static [(&'static str, ValueFn)],
}

macro_rules! flags {
    ($($flag:ident)*) => {
        /// Each field has the name of its key in `#[tool(..)]` or `allow(..)`.
        #[derive(Clone, Copy)]
        pub struct Flags {
            $(pub $flag: bool,)*
        }

        impl Flags {
            pub const NONE: Self = Self { $($flag: false,)* };

            pub(crate) fn or(self, other: Self) -> Self {
                Self { $($flag: self.$flag || other.$flag,)* }
            }
        }
    };
}

flags! {
    defer_loading eager_input_streaming sequential approval read_only keep_results
    background external ends_run output_schema
    untrusted_output private_data sends_out unchecked_input short_description undocumented_arguments
}

impl Property {
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.key == name || self.name == Some(name)
    }
}

impl Doc {
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Text(text) => (*text).to_owned(),
            Self::Markdown(markdown) => clean(markdown).text,
        }
    }
}

impl Extras {
    /// Supplies the fields that a tool does not set.
    pub const NONE: Self = Self {
        function: "",
        links: &[],
        is_mutating: false,
        included_docs: "",
        strict: None,
        blocking: None,
        timeout: None,
        callers: &[],
        examples: &[],
        output_schema: || Value::Null,
    };
}

impl Spec {
    pub(crate) fn extras(&self) -> &'static Extras {
        self.extras.unwrap_or(&Extras::NONE)
    }

    /// The parameters that the model fills.
    pub(crate) fn arguments(&self) -> Vec<Argument<'static>> {
        let listed = clean(self.extras().included_docs).arguments;
        let argument = |parameter: &Parameter| match *parameter {
            Parameter::Property(ref property) => {
                let is_named = |name: &str| property.is_named(name.trim_start_matches("r#"));
                let entry = listed.iter().find(|entry| is_named(&entry.name)).map(|entry| entry.text.clone());
                let description = Some(property.description.text()).filter(|text| !text.is_empty()).or(entry);
                let keywords = property
                    .keywords
                    .iter()
                    .filter(|(keyword, _)| *keyword != DEFAULT_WITH)
                    .map(|(keyword, value)| (*keyword, value()));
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

    /// The keys that have `default_with`, each with what gives its value as JSON.
    pub(crate) fn unshown_defaults(&self) -> impl Iterator<Item = (&'static str, ValueFn)> {
        self.parameters.iter().filter_map(|parameter| {
            let Parameter::Property(property) = parameter else { return None };
            let (_, value) = property.keywords.iter().find(|(keyword, _)| *keyword == DEFAULT_WITH)?;
            Some((property.key, *value))
        })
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

/// A `#[toolbox]` block.
pub struct Block {
    pub specs: &'static [Spec],
    /// With `as_tool`, the tool whose actions `specs` are.
    pub whole: Option<&'static Spec>,
    pub parts: &'static [&'static Block],
}

/// Implemented by the type of a `#[toolbox]` block. Rustc quotes the name when a type has two, so it gives the repair.
pub trait OneToolboxBlockWithoutPart: Send + Sync + 'static {
    const BLOCK: &'static Block;
}
