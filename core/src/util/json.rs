//! Small helpers for JSON values and for quoting them in messages.

use serde_json::{Map, Value};

/// The deepest JSON that `serde_json` reads.
pub const MAX_DEPTH: usize = 127;

pub(crate) type Object = Map<String, Value>;

/// Looks a key up. Scanning a few keys is quicker than hashing one.
#[inline]
pub(crate) fn member<'a>(object: &'a Object, key: &str) -> Option<&'a Value> {
    if object.len() > 8 {
        return object.get(key);
    }
    object.iter().find_map(|(name, value)| (name == key).then_some(value))
}

/// The same as `value[key]`, by way of `member`.
#[inline]
pub fn field<'a>(value: &'a Value, key: &str) -> &'a Value {
    value.as_object().and_then(|object| member(object, key)).unwrap_or(&Value::Null)
}

/// The elements of an array; none for any other value.
pub fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object; none for any other value.
pub fn members(value: &Value) -> Members<'_> {
    Members(value.as_object().map(Object::iter))
}

/// `flatten` would do, but each of its uses costs the build several times as much.
pub struct Members<'a>(Option<serde_json::map::Iter<'a>>);

impl<'a> Iterator for Members<'a> {
    type Item = (&'a String, &'a Value);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.as_mut()?.next()
    }
}

/// An object of these members. Unlike `json!`, it copies no value, and its code is shared.
pub(crate) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    fn build(members: &mut [(&str, Value)]) -> Value {
        let mut object = Object::new();
        for (key, value) in members {
            object.insert((*key).to_owned(), value.take());
        }
        object.into()
    }
    build(&mut { members })
}

/// The `type` of a content block or of an entry in `tools`.
pub fn type_of(value: &Value) -> &str {
    field(value, "type").as_str().unwrap_or_default()
}

#[inline]
pub fn is_blank(text: &str) -> bool {
    text.chars().all(char::is_whitespace)
}

/// At most `limit` characters of outside text, for a message.
pub fn excerpt(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A short piece of outside text as a JSON string, so that it cannot pass for our own words.
pub fn quoted(text: &str) -> String {
    Value::from(excerpt(text, 64)).to_string()
}

/// The first `limit` items, then how many more there are.
pub(crate) fn listed(items: impl IntoIterator<Item = String>, limit: usize) -> String {
    let mut items = items.into_iter();
    list_of(&mut || items.next(), limit)
}

/// Not generic, so that it is compiled once.
fn list_of(next: &mut dyn FnMut() -> Option<String>, limit: usize) -> String {
    let (mut shown, mut more) = (Vec::new(), 0_usize);
    while let Some(item) = next() {
        if shown.len() < limit {
            shown.push(item);
        } else {
            more += 1;
        }
    }
    if more == 0 { shown.join(", ") } else { format!("{} and {more} more", shown.join(", ")) }
}

/// Why a value is past a limit.
pub(crate) enum Excess {
    Size,
    Depth,
}

/// What a key or a value counts toward a size, without what it holds. Only a string has a `text`.
pub(crate) fn own_size(text: &str) -> usize {
    text.len() + 2
}

/// Takes the size of `value`, about that of its JSON text, out of `room`. Stops as soon as either
/// limit is passed, so the cost and the stack stay bounded for any value.
pub(crate) fn measure(value: &Value, depth: usize, room: &mut usize) -> Result<(), Excess> {
    fn take(room: &mut usize, text: &str) -> Result<(), Excess> {
        *room = room.checked_sub(own_size(text)).ok_or(Excess::Size)?;
        Ok(())
    }
    take(room, value.as_str().unwrap_or_default())?;
    match value {
        Value::Array(_) | Value::Object(_) if depth == 0 => Err(Excess::Depth),
        Value::Array(items) => items.iter().try_for_each(|item| measure(item, depth - 1, room)),
        Value::Object(object) => object.iter().try_for_each(|(key, item)| {
            take(room, key)?;
            measure(item, depth - 1, room)
        }),
        _ => Ok(()),
    }
}

pub fn is_deeper_than(value: &Value, depth: usize) -> bool {
    measure(value, depth, &mut { usize::MAX }).is_err()
}

/// A copy with `null` for whatever lies deeper than `depth`, so that the stack stays bounded.
pub(crate) fn clone_to_depth(value: &Value, depth: usize) -> Value {
    match value {
        Value::Array(_) | Value::Object(_) if depth == 0 => Value::Null,
        Value::Array(items) => items.iter().map(|item| clone_to_depth(item, depth - 1)).collect(),
        Value::Object(object) => {
            object.iter().map(|(key, item)| (key.clone(), clone_to_depth(item, depth - 1))).collect()
        }
        scalar => scalar.clone(),
    }
}

/// The object under `key` in the object `parent`. Anything else there is replaced by an empty one.
pub fn object_at<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    let child = &mut parent[key];
    if !child.is_object() {
        *child = Object::new().into();
    }
    child
}
