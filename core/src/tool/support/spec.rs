//! The static table that `#[tool]` writes for each function.

use serde_json::Value;

use super::input::Input;
use super::probe::{SchemaFn, TypeFn};
use super::returns::Returned;
use crate::rules::docs::{ArgumentEntry, Cleaned};
use crate::schema::{Argument, Syntax};
use crate::tool::linked::{AsTask, Blocking, Links, Strict};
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
    pub included_docs: fn() -> Cleaned,
    pub strict: Option<Strict>,
    pub blocking: Option<Blocking>,
    pub as_task: Option<AsTask>,
    pub follows_links: Option<Links>,
    pub timeout: Option<Timeout>,
    pub callers: &'static [&'static str],
    pub examples: &'static [ValueFn],
    pub asks: &'static [&'static str],
    pub not_for: &'static [&'static str],
    /// Of what the function returns. `null` unless that is asked for, and has a structure.
    pub output_schema: ValueFn,
}

pub enum Doc {
    Text(&'static str),
    /// Rustdoc that the macro could not read, and so is cleaned at run time.
    Markdown(fn() -> Cleaned),
}

pub enum Parameter {
    Property(Property),
    Flattened(&'static str, SchemaFn, &'static Syntax),
    State(TypeFn),
    Context(TypeFn),
}

pub struct Property {
    /// Its name on the wire, a line break and its description. Each pointer here costs the binary 32 bytes or more.
    pub text: &'static str,
    pub optional: bool,
    pub schema: SchemaFn,
    pub syntax: Option<&'static Syntax>,
    pub extras: Option<&'static PropertyExtras>,
}

pub struct PropertyExtras {
    /// Its name in Rust, if that is not its key.
    pub name: Option<&'static str>,
    pub aliases: &'static [&'static str],
    /// Its description, if the macro could not read it.
    pub included_docs: Option<fn() -> Cleaned>,
    pub keywords: &'static [(&'static str, ValueFn)],
}

macro_rules! flags {
    ($($flag:ident)*) => {
        /// Each field has the name of its key in `#[tool(..)]` or `allow(..)`, but for `is_search`, which marks our own tool.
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
    defer_loading eager_input_streaming sequential approval read_only keep_results keep_both_ends
    background external ends_run output_schema is_search builtin
    untrusted_output private_data sends_out unchecked_input short_description undocumented_arguments
}

impl Property {
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.key() == name || self.extras().name == Some(name)
    }

    fn key(&self) -> &'static str {
        self.text.split_once('\n').map_or(self.text, |(key, _)| key)
    }

    fn extras(&self) -> &'static PropertyExtras {
        self.extras.unwrap_or(&PropertyExtras { name: None, aliases: &[], included_docs: None, keywords: &[] })
    }

    /// `listed` is the function's `# Arguments` list.
    fn to_argument(&self, listed: &[ArgumentEntry]) -> Argument<'static> {
        let mut keywords = Object::new();
        for (keyword, value) in self.extras().keywords.iter().filter(|(keyword, _)| *keyword != DEFAULT_WITH) {
            let value = value();
            if !value.is_null() {
                keywords.insert((*keyword).to_owned(), value);
            }
        }
        let mut description = match self.extras().included_docs {
            Some(cleaned) => cleaned().text,
            None => self.text.split_once('\n').map_or("", |(_, description)| description).to_owned(),
        };
        if description.is_empty()
            && let Some(entry) = listed.iter().find(|entry| self.is_named(entry.name.trim_start_matches("r#")))
        {
            description.clone_from(&entry.text);
        }
        if !description.is_empty() {
            keywords.insert("description".into(), description.into());
        }
        let Self { schema, syntax, optional, .. } = *self;
        Argument { key: self.key(), schema, syntax, is_flattened: false, is_optional: optional, keywords }
    }
}

impl Doc {
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Text(text) => (*text).to_owned(),
            Self::Markdown(cleaned) => cleaned().text,
        }
    }
}

impl Extras {
    /// Supplies the fields that a tool does not set.
    pub const NONE: Self = Self {
        function: "",
        links: &[],
        is_mutating: false,
        included_docs: Cleaned::default,
        strict: None,
        blocking: None,
        as_task: None,
        follows_links: None,
        timeout: None,
        callers: &[],
        examples: &[],
        asks: &[],
        not_for: &[],
        output_schema: || Value::Null,
    };
}

impl Spec {
    pub(crate) fn extras(&self) -> &'static Extras {
        self.extras.unwrap_or(&Extras::NONE)
    }

    /// The parameters that the model fills.
    pub(crate) fn arguments(&self) -> Vec<Argument<'static>> {
        let listed = (self.extras().included_docs)().arguments;
        let mut arguments = Vec::new();
        for parameter in self.parameters {
            match *parameter {
                Parameter::Property(ref property) => arguments.push(property.to_argument(&listed)),
                Parameter::Flattened(key, schema, syntax) => {
                    let (syntax, keywords) = (Some(syntax), Object::new());
                    arguments.push(Argument { key, schema, syntax, is_flattened: true, is_optional: false, keywords });
                }
                Parameter::State(_) | Parameter::Context(_) => {}
            }
        }
        arguments
    }

    /// Each `#[arg(alias)]`, with the key that it stands for.
    pub(crate) fn aliases(&self) -> Vec<(&'static str, &'static str)> {
        let mut aliases = Vec::new();
        for parameter in self.parameters {
            let Parameter::Property(property) = parameter else { continue };
            for alias in property.extras().aliases {
                aliases.push((*alias, property.key()));
            }
        }
        aliases
    }

    /// The keys that have `default_with`, each with what gives its value as JSON.
    pub(crate) fn unshown_defaults(&self) -> impl Iterator<Item = (&'static str, ValueFn)> {
        self.parameters.iter().filter_map(|parameter| {
            let Parameter::Property(property) = parameter else { return None };
            let (_, value) = property.extras().keywords.iter().find(|(keyword, _)| *keyword == DEFAULT_WITH)?;
            Some((property.key(), *value))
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
#[doc(hidden)]
pub trait OneToolboxBlockWithoutPart: Send + Sync + 'static {
    const BLOCK: &'static Block;
}
