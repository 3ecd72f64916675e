//! What parsing makes of a tool. Nodes keep their tokens, so that errors can point at them.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Attribute, Expr, Generics, Ident, LitStr, Path, Signature, Type, Visibility};

use crate::rules::docs::{ArgumentEntry, Link};

/// What `#[toolbox]` leaves inside `#[tool(..)]`: it keeps the import used and expands to nothing.
pub const METHOD_MARKER: &str = "__in_toolbox";

/// A function whose body stays tokens, so that a half-typed one still expands.
pub struct Function {
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub sig: Signature,
    pub body: TokenStream,
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.attrs.iter().map(ToTokens::to_token_stream));
        self.vis.to_tokens(tokens);
        self.sig.to_tokens(tokens);
        self.body.to_tokens(tokens);
    }
}

pub struct Tool {
    /// Without the argument docs and helper attributes, which rustc would refuse.
    pub function: Function,
    pub attribute: Span,
    pub place: Place,
    pub options: Options,
    pub docs: Docs,
    pub arguments: Vec<Argument>,
    /// False when a mistake in the signature leaves no way to call the function.
    pub callable: bool,
    /// Whether it takes `&mut self`.
    pub is_mutating: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Free,
    Toolbox,
    /// The whole of a block with `as_tool`.
    Block,
    /// In an `impl` block that lacks `#[toolbox]`, where no item can stand beside the function.
    BareImpl,
}

/// The keys of `#[tool(..)]`.
#[derive(Default)]
pub struct Options {
    pub name: Option<Text>,
    pub description: Option<Text>,
    /// Keys without a value, and the contents of `allow(..)`.
    pub flags: Vec<&'static str>,
    pub callers: Vec<LitStr>,
    pub examples: Vec<Example>,
    pub asks: Vec<Text>,
    pub not_for: Vec<Text>,
    pub timeout_ms: Option<u64>,
    pub krate: Option<Path>,
}

impl Options {
    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }
}

/// A string that the macro can read, or one that only rustc can evaluate.
pub enum Text {
    Literal(LitStr),
    Constant(TokenStream),
}

impl ToTokens for Text {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Literal(literal) => literal.to_tokens(tokens),
            Self::Constant(expression) => expression.to_tokens(tokens),
        }
    }
}

#[derive(Default)]
pub enum Docs {
    #[default]
    None,
    /// Already cleaned for the model.
    Known {
        text: String,
        /// Each `# Arguments` entry, with the doc line that starts it.
        entries: Vec<(ArgumentEntry, Span)>,
        links: Vec<Link>,
    },
    /// A `concat!` of lines such as `include_str!(..)`, which the runtime cleans.
    Included(TokenStream),
}

pub struct Example {
    pub object: TokenStream,
    pub keys: Vec<LitStr>,
}

pub struct Argument {
    /// `None` for a pattern.
    pub name: Option<Ident>,
    pub key: LitStr,
    pub aliases: Vec<LitStr>,
    pub ty: Type,
    pub cfgs: Vec<Attribute>,
    pub role: Role,
    pub docs: Docs,
    /// Empty for a bare `default`, which means the type's own.
    pub default: Option<TokenStream>,
    /// The function of `default_with`.
    pub default_with: Option<Expr>,
    /// The function that makes the argument from what the model sends.
    pub with: Option<Expr>,
    pub keywords: Vec<Keyword>,
}

impl Argument {
    pub fn has_default(&self) -> bool {
        self.default.is_some() || self.default_with.is_some()
    }

    /// Whether an `# Arguments` entry of this name means this argument.
    pub fn is_named(&self, name: &str) -> bool {
        let name = name.trim_start_matches("r#");
        self.key.value() == name
            || self.name.as_ref().is_some_and(|own| {
                let own = syn::ext::IdentExt::unraw(own).to_string();
                own == name || own.strip_prefix('_') == Some(name)
            })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Property,
    Flattened,
    State,
    Context,
    /// Already reported, and left out of the expansion.
    Broken,
}

/// A constraint of `#[arg(..)]`.
pub struct Keyword {
    pub key: Ident,
    /// Its name in JSON Schema.
    pub keyword: &'static str,
    pub value: KeywordValue,
}

pub enum KeywordValue {
    Integer(i128),
    Float(f64),
    NumberConstant(Box<Expr>),
    Text(Text),
}

/// A `#[toolbox] impl` block.
pub struct ImplBlock {
    /// The block as it goes back to rustc.
    pub item: TokenStream,
    pub generics: Generics,
    pub self_ty: Type,
    /// The trait that the block implements.
    pub trait_path: Option<Path>,
    pub krate: Option<Path>,
    /// The name by which the type's main block includes this one.
    pub part: Option<Ident>,
    pub includes: Vec<Ident>,
    /// With `as_tool`, the one tool whose actions the methods are. It has no function of its own.
    pub as_tool: Option<Tool>,
    pub tools: Vec<Tool>,
}

impl ImplBlock {
    /// Whether a method here or in another block may take `&mut self`, so that calls take turns with the value.
    pub fn may_take_turns(&self) -> bool {
        self.part.is_some() || !self.includes.is_empty() || self.tools.iter().any(|tool| tool.is_mutating)
    }
}

impl Tool {
    /// The name, unless it is a constant.
    pub fn name(&self) -> Option<LitStr> {
        let ident = &self.function.sig.ident;
        match &self.options.name {
            Some(Text::Literal(name)) => Some(name.clone()),
            Some(Text::Constant(_)) => None,
            None => Some(LitStr::new(&syn::ext::IdentExt::unraw(ident).to_string(), ident.span())),
        }
    }

    /// The name for messages.
    pub fn label(&self) -> String {
        self.name().map_or_else(|| self.function.sig.ident.to_string(), |name| name.value())
    }

    pub fn properties(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.role == Role::Property)
    }

    /// What the function's `# Arguments` list says of an argument.
    pub fn listed_description(&self, argument: &Argument) -> Option<&str> {
        let Docs::Known { entries, .. } = &self.docs else { return None };
        let (entry, _) = entries.iter().find(|(entry, _)| argument.is_named(&entry.name))?;
        Some(entry.text.as_str()).filter(|text| !text.is_empty())
    }
}
