//! The shape and the parts of a JSON text. Nothing is parsed into values, so a part keeps its numbers and its order.

use serde::de::{DeserializeOwned, IgnoredAny};
use toolwright_core::internal::util::{excerpt, quoted};

use super::text::char_start;

const MAX_DEPTH: usize = 5;
const MAX_KEYS: usize = 20;
const MAX_KEY_CHARS: usize = 40;

/// Such as `{next: string, items: [200 like {id: number}]}`. `None` unless the text is one object or array.
pub(super) fn shape(text: &str, max_bytes: usize) -> Option<String> {
    let text = without_lead(text);
    if !text.starts_with(['{', '[']) {
        return None;
    }
    let (mut shape, rest) = describe(text, 0)?;
    if shape.len() > max_bytes {
        shape.truncate(char_start(&shape, max_bytes));
        shape.push('…');
    }
    if rest.trim().is_empty() { Some(shape) } else { None }
}

/// The part that a JSON pointer names. `Err` is for the model.
pub(super) fn select<'a>(text: &'a str, pointer: &str) -> Result<&'a str, String> {
    let not_json = || "this result is not JSON; leave `pointer` out".to_owned();
    let (mut part, mut path) = (without_lead(text), String::new());
    if !skip(part).is_some_and(|rest| rest.trim().is_empty()) {
        return Err(not_json());
    }
    for step in pointer.strip_prefix('/').unwrap_or(pointer).split('/') {
        let Some(child) = child(part, &step.replace("~1", "/").replace("~0", "~")) else {
            let (shape, _) = describe(part, MAX_DEPTH - 1).ok_or_else(not_json)?;
            let place = if path.is_empty() { "the top level".to_owned() } else { quoted(&path) };
            return Err(format!("{place} has no {}; it is {shape}. Items count from 0", quoted(step)));
        };
        part = child;
        path = format!("{path}/{step}");
    }
    let rest = skip(part).ok_or_else(not_json)?;
    Ok(&part[..part.len() - rest.len()])
}

/// The shape of the value that `text` starts with, and what follows it. An array's first item stands for all.
fn describe(text: &str, depth: usize) -> Option<(String, &str)> {
    let kind = match text.as_bytes().first()? {
        b'{' | b'[' if depth < MAX_DEPTH => return describe_children(text, depth),
        b'{' => "object",
        b'[' => "array",
        b'"' => "string",
        b't' | b'f' => "boolean",
        b'n' => "null",
        _ => "number",
    };
    Some((kind.to_owned(), skip(text)?))
}

fn describe_children(text: &str, depth: usize) -> Option<(String, &str)> {
    let is_object = text.starts_with('{');
    let max_described = if is_object { MAX_KEYS } else { 1 };
    let (mut shapes, mut count) = (Vec::new(), 0);
    let rest = for_each_child(text, |key, value| {
        count += 1;
        if count > max_described {
            return skip(value);
        }
        let (shape, rest) = describe(value, depth + 1)?;
        shapes.push(key.map_or(String::new(), |key| format!("{}: ", excerpt(key, MAX_KEY_CHARS))) + &shape);
        Some(rest)
    })?;
    let shapes = shapes.join(", ");
    let shape = match count {
        0 if !is_object => "[]".to_owned(),
        _ if !is_object => format!("[{count} like {shapes}]"),
        ..=MAX_KEYS => format!("{{{shapes}}}"),
        _ => format!("{{{shapes}, and {} more}}", count - MAX_KEYS),
    };
    Some((shape, rest))
}

/// The text from the start of this member or item on.
fn child<'a>(text: &'a str, step: &str) -> Option<&'a str> {
    let (wanted, mut index, mut found) = (step.parse::<usize>().ok(), 0, None);
    for_each_child(text, |key, value| {
        if key.map_or(wanted == Some(index), |key| key == step) {
            found = Some(value);
            return None;
        }
        index += 1;
        skip(value)
    });
    found
}

/// `visit` gets the text from each value on, and returns what follows the value, or `None` to stop.
/// Returns what follows the object or array.
fn for_each_child<'a>(
    text: &'a str,
    mut visit: impl FnMut(Option<&str>, &'a str) -> Option<&'a str>,
) -> Option<&'a str> {
    let is_object = text.starts_with('{');
    let closer = if is_object { '}' } else { ']' };
    let mut rest = text.strip_prefix(['{', '['])?.trim_start();
    if let Some(after) = rest.strip_prefix(closer) {
        return Some(after);
    }
    loop {
        let mut key = None;
        if is_object {
            let (name, after) = first_value::<String>(rest)?;
            key = Some(name);
            rest = after.trim_start().strip_prefix(':')?;
        }
        rest = visit(key.as_deref(), rest.trim_start())?.trim_start();
        match rest.strip_prefix(',') {
            Some(next) => rest = next,
            None => return rest.strip_prefix(closer),
        }
    }
}

fn skip(text: &str) -> Option<&str> {
    first_value::<IgnoredAny>(text).map(|(_, rest)| rest)
}

fn first_value<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<T>();
    let value = values.next()?.ok()?;
    Some((value, text.get(values.byte_offset()..)?))
}

fn without_lead(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_start()
}
