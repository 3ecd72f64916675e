//! The keys of `#[tool(..)]`.

use proc_macro2::{Delimiter, TokenStream};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{LitStr, Token};

use super::entries::{Entry, Key, choose, contents, entries, split_at_commas};
use crate::errors::Errors;
use crate::model::{Example, Options, Text};
use crate::rules::names::CALLERS;

const CRATE_KEY: Key = ("crate", "crate = my_toolwright");

pub const KEYS: [Key; 25] = [
    ("description", "description = \"What the tool does.\""),
    ("name", "name = \"get_weather\""),
    ("strict", "strict"),
    ("defer_loading", "defer_loading"),
    ("eager_input_streaming", "eager_input_streaming"),
    ("allowed_callers", "allowed_callers(direct, code_execution_20260120)"),
    ("example", "example = { \"city\": \"Rome, IT\" }"),
    ("asks", "asks = [\"Where is my parcel?\"]"),
    ("not_for", "not_for = [\"I want my money back.\"]"),
    ("timeout", "timeout = \"30s\""),
    ("sequential", "sequential"),
    ("blocking", "blocking"),
    ("background", "background"),
    ("external", "external"),
    ("ends_run", "ends_run"),
    ("approval", "approval"),
    ("read_only", "read_only"),
    ("keep_results", "keep_results"),
    ("untrusted_output", "untrusted_output"),
    ("private_data", "private_data"),
    ("sends_out", "sends_out"),
    ("output_schema", "output_schema"),
    ("unchecked_input", "unchecked_input"),
    ("allow", "allow(short_description, undocumented_arguments)"),
    CRATE_KEY,
];

const WAIVERS: [&str; 2] = ["short_description", "undocumented_arguments"];

pub fn options(tokens: TokenStream, errors: &mut Errors) -> Options {
    let mut options = read_options(entries(tokens.clone(), "tool", &KEYS, errors), errors);
    // A description without its key draws one error, not a second for being missing.
    if split_at_commas(tokens).into_iter().any(|item| syn::parse2::<LitStr>(item).is_ok()) {
        options.flags.push(WAIVERS[0]);
    }
    options
}

pub fn read_options(entries: Vec<Entry>, errors: &mut Errors) -> Options {
    let mut options = Options::default();
    for entry in entries {
        match entry.name {
            "name" | "as_tool" => options.name = entry.expect(entry.text(), errors),
            "description" => {
                options.description = entry.expect(entry.text(), errors);
                if options.description.is_none() {
                    options.flags.push(WAIVERS[0]);
                }
            }
            "allowed_callers" => {
                for (word, tokens) in entry.expect(entry.words(), errors).unwrap_or_default() {
                    let caller = choose(&word, &tokens, "caller", CALLERS.into_iter(), errors);
                    options.callers.extend(caller.map(|caller| LitStr::new(caller, tokens.span())));
                }
            }
            "allow" => {
                for (word, tokens) in entry.expect(entry.words(), errors).unwrap_or_default() {
                    options.flags.extend(choose(&word, tokens, "check", WAIVERS.into_iter(), errors));
                }
            }
            "example" => options.examples.extend(entry.expect(example(&entry), errors)),
            "asks" => options.asks = entry.expect(entry.texts(), errors).unwrap_or_default(),
            "not_for" => options.not_for = entry.expect(entry.texts(), errors).unwrap_or_default(),
            "timeout" => options.timeout_ms = timeout(&entry, errors),
            "crate" => options.krate = entry.expect(entry.path(), errors),
            flag if entry.is_bare() => options.flags.push(flag),
            _ => entry.report_usage(errors),
        }
    }
    options
}

fn example(entry: &Entry) -> Option<Example> {
    let object = entry.value()?;
    let key = |input: ParseStream<'_>| {
        let key: LitStr = input.parse()?;
        input.parse::<Token![:]>()?;
        input.parse::<proc_macro2::TokenTree>()?;
        input.parse::<TokenStream>().map(|_| key)
    };
    let members = split_at_commas(contents(object.clone(), Delimiter::Brace)?);
    let keys = members.into_iter().map(|member| key.parse2(member).ok()).collect::<Option<_>>()?;
    Some(Example { object, keys })
}

fn timeout(entry: &Entry, errors: &mut Errors) -> Option<u64> {
    let literal = match entry.text() {
        Some(Text::Literal(literal)) => Some(literal),
        _ => None,
    };
    let literal = entry.expect(literal, errors)?;
    let milliseconds = milliseconds(&literal.value());
    if milliseconds.is_none() {
        errors.at(literal, "a `timeout` is a number above zero with the unit `ms`, `s`, `m` or `h`, such as \"30s\"");
    }
    milliseconds
}

fn milliseconds(duration: &str) -> Option<u64> {
    let (number, unit) = duration.split_at(duration.find(char::is_alphabetic)?);
    let unit = match unit {
        "ms" => 1.0,
        "s" => 1e3,
        "m" => 60e3,
        "h" => 3600e3,
        _ => return None,
    };
    let milliseconds = (number.trim().parse::<f64>().ok()? * unit).round();
    (1.0..u64::MAX as f64).contains(&milliseconds).then_some(milliseconds as u64)
}
