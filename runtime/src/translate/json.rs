//! JSON that borrows from the request, so that translating copies none of the history.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::Value;
use toolwright_core::internal::util::members;

pub(crate) enum Json<'a> {
    Borrowed(&'a Value),
    Owned(Box<Value>),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    Object(Vec<(&'a str, Json<'a>)>),
}

/// As `json!` for one object. Each value is anything that converts to [`Json`].
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::translate::json::Json::Object(vec![$(($key, $value.into())),*])
    };
}
pub(super) use object;

impl<'a> Json<'a> {
    /// An object whose members can then be set or removed.
    pub(super) fn copy_of(object: &'a Value) -> Self {
        Self::Object(members(object).map(|(key, value)| (key.as_str(), value.into())).collect())
    }

    pub(super) fn set(&mut self, key: &'a str, value: impl Into<Self>) {
        let Self::Object(members) = self else { return };
        match members.iter_mut().find(|(own, _)| *own == key) {
            Some((_, old)) => *old = value.into(),
            None => members.push((key, value.into())),
        }
    }

    pub(super) fn set_some(&mut self, key: &'a str, value: Option<impl Into<Self>>) {
        if let Some(value) = value {
            self.set(key, value);
        }
    }

    /// As `set`, but an object is merged into one that is there, at any depth.
    pub(super) fn merge(&mut self, key: &'a str, value: &'a Value) {
        let Self::Object(own) = self else { return };
        match own.iter_mut().find(|(own, _)| *own == key) {
            Some((_, old @ Self::Object(_))) if value.is_object() => {
                members(value).for_each(|(key, value)| old.merge(key, value))
            }
            _ => self.set(key, value),
        }
    }

    pub(super) fn remove(&mut self, key: &str) {
        if let Self::Object(members) = self {
            members.retain(|(own, _)| *own != key);
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Borrowed(value) => value.serialize(serializer),
            Self::Owned(value) => value.serialize(serializer),
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Object(members) => serializer.collect_map(members.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'a> From<&'a Value> for Json<'a> {
    fn from(value: &'a Value) -> Self {
        Self::Borrowed(value)
    }
}

impl From<Value> for Json<'_> {
    fn from(value: Value) -> Self {
        Self::Owned(Box::new(value))
    }
}

impl From<bool> for Json<'_> {
    fn from(value: bool) -> Self {
        Value::Bool(value).into()
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<Cow<'a, str>> for Json<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<Vec<Self>> for Json<'a> {
    fn from(items: Vec<Self>) -> Self {
        Self::List(items)
    }
}
