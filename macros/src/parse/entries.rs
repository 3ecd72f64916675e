//! The `key`, `key = value` and `key(list)` syntax that all the attributes share.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Ident, Lit, Path, Token};

use crate::errors::{Errors, listed};
use crate::model::Text;
use crate::rules::names::nearest;

/// A key that an attribute takes, and how to write it.
pub type Key = (&'static str, &'static str);

pub struct Entry {
    pub name: &'static str,
    pub key: Ident,
    usage: &'static str,
    /// Everything after the key.
    rest: TokenStream,
    /// A misspelt key is read as the one suggested, so its value draws no second error.
    misspelt: bool,
}

/// Splits an attribute's contents, and reports unknown and repeated keys.
pub fn entries(tokens: TokenStream, attribute: &str, known: &[Key], errors: &mut Errors) -> Vec<Entry> {
    let names = || known.iter().map(|(name, _)| *name);
    let mut entries: Vec<Entry> = Vec::new();
    for item in split_at_commas(tokens) {
        let head = |input: ParseStream<'_>| Ok((Ident::parse_any(input)?, input.parse()?));
        let Ok((key, rest)) = head.parse2(item.clone()) else {
            errors.at(item, format!("`#[{attribute}]` takes keys, such as `{}`", known[0].1));
            continue;
        };
        let Some(name) = choose(&key.to_string(), &key, &format!("`#[{attribute}]` key"), names(), errors) else {
            continue;
        };
        let misspelt = key != name;
        if !matches!(name, "example" | "alias") && entries.iter().any(|entry| entry.name == name) {
            if !misspelt {
                errors.at(&key, format!("`{name}` is given twice; remove one"));
            }
            continue;
        }
        let usage = known.iter().find(|key| key.0 == name).map_or("", |key| key.1);
        entries.push(Entry { name, key, usage, rest, misspelt });
    }
    entries
}

/// The known word that `word` is or, after reporting the slip, the one that it was meant to be.
pub fn choose(
    word: &str,
    tokens: impl ToTokens,
    what: &str,
    known: impl Iterator<Item = &'static str> + Clone,
    errors: &mut Errors,
) -> Option<&'static str> {
    if let Some(found) = known.clone().find(|name| *name == word) {
        return Some(found);
    }
    let meant = nearest(word, known.clone()).first().copied();
    match meant {
        Some(meant) => errors.at(tokens, format!("unknown {what} `{word}`; did you mean `{meant}`?")),
        None => errors.at(tokens, format!("unknown {what} `{word}`; use one of {}", listed(known))),
    }
    meant
}

/// Splits at top-level commas, but not at those inside an expression such as `Map::<K, V>::new()`.
pub fn split_at_commas(tokens: TokenStream) -> Vec<TokenStream> {
    let split = |input: ParseStream<'_>| {
        let mut items = Vec::new();
        while !input.is_empty() {
            let mut item = TokenStream::new();
            while !input.is_empty() && !input.peek(Token![,]) {
                let starts_value = input.peek(Token![=]) || input.peek(Token![:]) && !input.peek(Token![::]);
                item.extend([input.parse::<TokenTree>()?]);
                if starts_value && input.fork().parse::<Expr>().is_ok() {
                    input.parse::<Expr>()?.to_tokens(&mut item);
                }
            }
            input.parse::<Option<Token![,]>>()?;
            if !item.is_empty() {
                items.push(item);
            }
        }
        Ok(items)
    };
    split.parse2(tokens).unwrap_or_default()
}

/// Looks through the invisible groups that `macro_rules!` puts around its fragments.
pub fn ungrouped(tokens: TokenStream) -> TokenStream {
    let mut trees = tokens.clone().into_iter();
    match (trees.next(), trees.next()) {
        (Some(TokenTree::Group(group)), None) if group.delimiter() == Delimiter::None => ungrouped(group.stream()),
        _ => tokens,
    }
}

/// The contents of `tokens`, if they are one group with this delimiter.
pub fn contents(tokens: TokenStream, delimiter: Delimiter) -> Option<TokenStream> {
    match syn::parse2(ungrouped(tokens)) {
        Ok(TokenTree::Group(group)) if group.delimiter() == delimiter => Some(group.stream()),
        _ => None,
    }
}

impl Entry {
    /// Reports the usage if the value could not be read.
    pub fn expect<T>(&self, value: Option<T>, errors: &mut Errors) -> Option<T> {
        if value.is_none() {
            self.report_usage(errors);
        }
        value
    }

    pub fn report_usage(&self, errors: &mut Errors) {
        if self.misspelt {
            return;
        }
        let place = match self.value() {
            Some(value) if !value.is_empty() => value,
            _ => self.key.to_token_stream().into_iter().chain(self.rest.clone()).collect(),
        };
        errors.at(place, format!("`{}` is written {}", self.name, self.usage_text()));
    }

    fn usage_text(&self) -> String {
        if self.usage == self.name { "alone, without a value".into() } else { format!("like this: `{}`", self.usage) }
    }

    pub fn is_bare(&self) -> bool {
        self.rest.is_empty()
    }

    /// The tokens after `=`.
    pub fn value(&self) -> Option<TokenStream> {
        let assigned = |input: ParseStream<'_>| input.parse::<Token![=]>().and_then(|_| input.parse());
        assigned.parse2(self.rest.clone()).ok().map(ungrouped)
    }

    pub fn expression(&self) -> Option<Expr> {
        syn::parse2(self.value()?).ok()
    }

    pub fn path(&self) -> Option<Path> {
        Path::parse_mod_style.parse2(self.value()?).ok()
    }

    pub fn text(&self) -> Option<Text> {
        text(self.expression()?)
    }

    /// The items of `key = ["a", B]`, of which there must be one.
    pub fn texts(&self) -> Option<Vec<Text>> {
        let mut texts = Vec::new();
        for item in split_at_commas(contents(self.value()?, Delimiter::Bracket)?) {
            texts.push(text(syn::parse2(ungrouped(item)).ok()?)?);
        }
        if texts.is_empty() { None } else { Some(texts) }
    }

    /// The words of `key(a, "b")`, each with its tokens.
    pub fn words(&self) -> Option<Vec<(String, TokenStream)>> {
        let items = split_at_commas(contents(self.rest.clone(), Delimiter::Parenthesis)?);
        let word = |item: TokenStream| (item.to_string().trim_matches('"').to_owned(), item);
        if items.is_empty() { None } else { Some(items.into_iter().map(word).collect()) }
    }
}

fn text(expression: Expr) -> Option<Text> {
    match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(literal), .. }) => Some(Text::Literal(literal)),
        // A lone lower-case word is a string without its quotes, not a constant.
        Expr::Path(path)
            if path.path.get_ident().is_some_and(|word| word.to_string().starts_with(char::is_lowercase)) =>
        {
            None
        }
        constant @ (Expr::Path(_)
        | Expr::Macro(_)
        | Expr::Call(_)
        | Expr::MethodCall(_)
        | Expr::Field(_)
        | Expr::Index(_)
        | Expr::Block(_)) => Some(Text::Constant(constant.into_token_stream())),
        _ => None,
    }
}
