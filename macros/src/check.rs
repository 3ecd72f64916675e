//! The rules that the macro can judge from tokens. Those that need types or constants are in
//! `expand::assertions`.

use syn::LitStr;

use crate::errors::{Errors, listed};
use crate::model::{Argument, Docs, ImplBlock, KeywordValue, Place, Role, Text, Tool};
use crate::rules::description::{DESCRIPTION_RULE, is_short};
use crate::rules::names::{
    ACTION_KEY, DIRECT_CALLER, PROPERTY_KEY_RULE, TOOL_NAME_RULE, is_property_key, is_tool_name, nearest,
};
use crate::rules::pattern::refused_by_strict;

pub fn tool(tool: &Tool, errors: &mut Errors) {
    name(tool, errors);
    description(tool, errors);
    keys(tool, errors);
    aliases(tool, errors);
    argument_docs(tool, errors);
    for argument in tool.properties() {
        bounds(argument, errors);
        pattern(tool, argument, errors);
    }
    example_keys(tool, errors);
    requests(tool, errors);
    if tool.options.has("blocking")
        && let Some(asyncness) = &tool.function.sig.asyncness
    {
        errors
            .at(asyncness, "a `blocking` tool runs on a thread with no executor; remove `async`, or remove `blocking`");
    }
    if let Some(caller) = tool.options.callers.iter().find(|caller| caller.value() != DIRECT_CALLER)
        && tool.options.has("strict")
    {
        errors.at(
            caller,
            format!(
                "the API refuses a code-execution caller on the strict tool `{}`; remove `strict` or this caller",
                tool.label()
            ),
        );
    }
}

pub fn impl_block(block: &ImplBlock, errors: &mut Errors) {
    for method in &block.tools {
        tool(method, errors);
    }
    if let Some(whole) = &block.as_tool {
        name(whole, errors);
        description(whole, errors);
        requests(whole, errors);
        actions(whole, &block.tools, errors);
    }
}

fn actions(whole: &Tool, actions: &[Tool], errors: &mut Errors) {
    let mut names: Vec<String> = Vec::new();
    for action in actions {
        for argument in action.properties().filter(|argument| argument.key.value() == ACTION_KEY) {
            let message = format!(
                "in tool `{}` the key `{ACTION_KEY}` picks the method; give this argument another with `#[arg(rename = \
                 \"...\")]`",
                whole.label()
            );
            errors.at(&argument.key, message);
        }
        // Two `cfg` conditions may exclude each other, which only `build()` can tell.
        let is_conditional = action.function.attrs.iter().any(|attr| attr.path().is_ident("cfg"));
        if is_conditional {
            continue;
        }
        let Some(name) = action.name() else { continue };
        if names.contains(&name.value()) {
            errors.at(&name, format!("tool `{}` has two actions named `{}`; rename one", whole.label(), name.value()));
        }
        names.push(name.value());
    }
}

fn name(tool: &Tool, errors: &mut Errors) {
    if let Some(name) = tool.name().filter(|name| !is_tool_name(&name.value())) {
        let place =
            if tool.options.name.is_some() { "" } else { ", in the function's name or in `#[tool(name = \"...\")]`" };
        errors.at(&name, format!("the API refuses the tool name `{}`; {TOOL_NAME_RULE}{place}", name.value()));
    }
}

/// The message for a description that is `state`: "missing" or "too short".
pub fn description_message(tool: &Tool, state: &str) -> String {
    let attribute = if tool.place == Place::Block { "toolbox" } else { "tool" };
    format!(
        "the description of tool `{}` is {state}\nin the doc comment or `description = \"...\"`, \
         {DESCRIPTION_RULE}\nor waive this check with `#[{attribute}(allow(short_description))]`",
        tool.label()
    )
}

fn description(tool: &Tool, errors: &mut Errors) {
    if tool.options.has("short_description") {
        return;
    }
    let ident = &tool.function.sig.ident;
    match (&tool.options.description, &tool.docs) {
        (Some(Text::Literal(text)), _) if is_short(&text.value()) => {
            errors.at(text, description_message(tool, "too short"))
        }
        (None, Docs::Known { text, .. }) if is_short(text) => errors.at(ident, description_message(tool, "too short")),
        (None, Docs::None) => errors.at(ident, description_message(tool, "missing")),
        _ => {}
    }
}

fn requests(tool: &Tool, errors: &mut Errors) {
    let mut seen: Vec<(&str, String)> = Vec::new();
    for (key, requests) in [("asks", &tool.options.asks), ("not_for", &tool.options.not_for)] {
        for request in requests {
            let Text::Literal(literal) = request else { continue };
            let (text, name) = (literal.value().trim().to_owned(), tool.label());
            match seen.iter().find(|(_, earlier)| *earlier == text) {
                _ if text.is_empty() => errors.at(
                    literal,
                    format!(
                        "a request in `{key}` of tool `{name}` is blank; write what a user would say, or remove it"
                    ),
                ),
                Some((earlier, _)) if *earlier == key => {
                    errors.at(literal, format!("tool `{name}` has this request twice in `{key}`; remove one"));
                }
                Some(_) => errors
                    .at(literal, format!("tool `{name}` has this request in both `asks` and `not_for`; remove one")),
                None => seen.push((key, text)),
            }
        }
    }
}

fn keys(tool: &Tool, errors: &mut Errors) {
    let mut seen: Vec<String> = Vec::new();
    for argument in tool.properties() {
        let (key, name) = (argument.key.value(), tool.label());
        if !is_property_key(&key) {
            errors.at(
                &argument.key,
                format!(
                    "the API refuses the argument key `{key}` of tool `{name}`; {PROPERTY_KEY_RULE}, in the \
                     argument's name or in `#[arg(rename = \"...\")]`"
                ),
            );
        } else if seen.contains(&key) {
            errors.at(
                &argument.key,
                format!(
                    "two arguments of tool `{name}` have the key `{key}`; give one another with `#[arg(rename = \
                     \"...\")]`"
                ),
            );
        }
        // Two `cfg` conditions may exclude each other, which only `build()` can tell.
        if argument.cfgs.is_empty() {
            seen.push(key);
        }
    }
}

fn aliases(tool: &Tool, errors: &mut Errors) {
    // Two `cfg` conditions may exclude each other, which only `build()` can tell.
    let arguments: Vec<&Argument> = tool.properties().filter(|argument| argument.cfgs.is_empty()).collect();
    let mut taken: Vec<String> = arguments.iter().map(|argument| argument.key.value()).collect();
    for alias in arguments.iter().flat_map(|argument| &argument.aliases) {
        if taken.contains(&alias.value()) {
            let (name, key) = (tool.label(), alias.value());
            errors.at(alias, format!("tool `{name}` already has the key or alias `{key}`; remove this alias"));
        }
        taken.push(alias.value());
    }
}

pub fn undocumented_message(tool: &Tool, argument: &Argument) -> String {
    format!(
        "argument `{}` of tool `{}` has no description\nput a `///` comment on it, or list it under `# Arguments` in \
         the function's docs\nor waive this check with `#[tool(allow(undocumented_arguments))]`",
        argument.key.value(),
        tool.label()
    )
}

fn argument_docs(tool: &Tool, errors: &mut Errors) {
    let entries = match &tool.docs {
        Docs::Known { entries, .. } => entries.as_slice(),
        Docs::None => &[],
        Docs::Included(_) => return,
    };
    let keys: Vec<String> = tool.properties().map(|argument| argument.key.value()).collect();
    let mut meant: Vec<String> = Vec::new();
    for (entry, span) in entries {
        let is_known = entry.name == "self" || tool.arguments.iter().any(|argument| argument.is_named(&entry.name));
        if tool.callable && !is_known {
            let (repair, suggestion) = suggest(&entry.name, &keys);
            meant.extend(suggestion);
            errors.at(
                LitStr::new("", *span),
                format!(
                    "`# Arguments` lists `{}`, which is no argument of tool `{}`; {repair}",
                    entry.name,
                    tool.label()
                ),
            );
        }
    }
    if tool.options.has("undocumented_arguments") {
        return;
    }
    for argument in tool.properties() {
        if matches!(argument.docs, Docs::None)
            && tool.listed_description(argument).is_none()
            && !meant.contains(&argument.key.value())
        {
            errors.at(&argument.name, undocumented_message(tool, argument));
        }
    }
}

/// The repair for a word that is none of `keys`, and the key that it suggests.
pub fn suggest(word: &str, keys: &[String]) -> (String, Option<String>) {
    let keys = keys.iter().map(String::as_str);
    match nearest(word, keys.clone()).first() {
        Some(key) => (format!("did you mean `{key}`?"), Some((*key).into())),
        None if keys.len() == 0 => ("remove it".into(), None),
        None => (format!("remove it, or use one of {}", listed(keys)), None),
    }
}

fn bounds(argument: &Argument, errors: &mut Errors) {
    let find = |name: &str| argument.keywords.iter().find(|keyword| keyword.keyword == name);
    for (low, high) in [("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")] {
        let (Some(low), Some(high)) = (find(low), find(high)) else { continue };
        let crossed = match (&low.value, &high.value) {
            (KeywordValue::Integer(low), KeywordValue::Integer(high)) => low > high,
            (KeywordValue::Integer(low), KeywordValue::Float(high)) => *low as f64 > *high,
            (KeywordValue::Float(low), KeywordValue::Integer(high)) => *low > *high as f64,
            (KeywordValue::Float(low), KeywordValue::Float(high)) => low > high,
            _ => false,
        };
        if crossed {
            errors.at(
                &low.key,
                format!(
                    "`{}` is above `{}`, so no value of `{}` can pass; swap or correct them",
                    low.key,
                    high.key,
                    argument.key.value()
                ),
            );
        }
    }
}

fn pattern(tool: &Tool, argument: &Argument, errors: &mut Errors) {
    for keyword in argument.keywords.iter().filter(|keyword| keyword.keyword == "pattern") {
        let KeywordValue::Text(Text::Literal(pattern)) = &keyword.value else { continue };
        let key = argument.key.value();
        if tool.options.has("strict")
            && let Some(feature) = refused_by_strict(&pattern.value())
        {
            errors.at(
                pattern,
                format!(
                    "strict mode refuses {feature} in the pattern of `{key}`; write the pattern without it, or remove \
                     `strict`"
                ),
            );
        } else if let Err(error) = regex_lite::Regex::new(&pattern.value())
            && !tool.options.has("unchecked_input")
        {
            errors.at(
                pattern,
                format!(
                    "the pattern of `{key}` is no regular expression that can be checked: {error}; correct it (the \
                     syntax is that of the `regex-lite` crate)"
                ),
            );
        }
    }
}

fn example_keys(tool: &Tool, errors: &mut Errors) {
    // A flattened struct brings keys that only `build()` can see.
    if tool.arguments.iter().any(|argument| matches!(argument.role, Role::Flattened | Role::Broken)) {
        return;
    }
    let keys: Vec<String> = tool.properties().map(|argument| argument.key.value()).collect();
    for key in tool.options.examples.iter().flat_map(|example| &example.keys) {
        if !keys.contains(&key.value()) {
            let (repair, _) = suggest(&key.value(), &keys);
            errors.at(
                key,
                format!(
                    "this example has the key `{}`, which is no argument of tool `{}`; {repair}",
                    key.value(),
                    tool.label()
                ),
            );
        }
    }
}
