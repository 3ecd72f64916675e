//! A request's tools as another API takes them. They are the same in each request, so they are translated once.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use toolwright_core::internal::apis::Restore;
use toolwright_core::internal::util::{Fnv, elements, field, type_of};
use toolwright_core::internal::wire::EntryRef;

use super::written::lacks;
use crate::transport::TransportError;

/// OpenAI's limit. Gemini's is higher.
const MAX_NAME_LENGTH: usize = 64;
/// A runner has one set, and a view for each kind of user.
const MAX_CACHED: usize = 16;

/// One of Claude's definitions.
pub(crate) struct Function<'a> {
    /// As it is sent.
    pub(super) name: Cow<'a, str>,
    pub(super) description: String,
    pub(super) schema: &'a Value,
    pub(super) is_strict: bool,
}

/// A definition in the API's form.
pub(crate) struct Declared {
    pub(super) json: Value,
    /// Turns input for the schema that was sent into input for the tool's own.
    pub(super) restore: Option<Restore>,
}

#[derive(Default)]
pub(crate) struct Tools {
    pub(super) declared: Vec<Declared>,
    /// By the name that is sent: the tool's own name, and its place.
    names: HashMap<String, (String, usize)>,
}

impl Tools {
    pub(super) fn new(
        entries: &[Value],
        api: &str,
        declare: impl FnOnce(&[Function<'_>]) -> Result<Vec<Declared>, TransportError>,
    ) -> Result<Self, TransportError> {
        let (mut functions, mut names) = (Vec::new(), HashMap::new());
        // Without the API's search, deferred tools are simply sent.
        for entry in entries.iter().filter(|entry| !type_of(entry).starts_with("tool_search_tool")) {
            let name = EntryRef(entry).name_in_toolbox();
            let refuse = |what: &str| lacks(api, &format!("{what} `{name}`"), "leave it out with `Toolbox::without`");
            let schema = entry.get("input_schema").ok_or_else(|| refuse("Anthropic's own tool"))?;
            let callers = elements(field(entry, "allowed_callers"));
            if !callers.is_empty() && callers.iter().all(|caller| caller != "direct") {
                return Err(refuse("code execution, which alone may call"));
            }
            let mut description = field(entry, "description").as_str().unwrap_or_default().to_owned();
            for example in elements(field(entry, "input_examples")) {
                description += &format!("\nExample input: {example}");
            }
            names.insert(sent_name(name).into_owned(), (name.to_owned(), functions.len()));
            functions.push(Function {
                name: sent_name(name),
                description,
                schema,
                is_strict: *field(entry, "strict") == true,
            });
        }
        Ok(Self { declared: declare(&functions)?, names })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.declared.is_empty()
    }

    /// The tool's own name, and its definition.
    pub(super) fn get(&self, sent_name: &str) -> Option<(&str, &Declared)> {
        let (name, place) = self.names.get(sent_name)?;
        Some((name, &self.declared[*place]))
    }
}

/// A name that OpenAI and Gemini both take. It depends on nothing else, so it holds for a tool that is long gone too.
pub(super) fn sent_name(name: &str) -> Cow<'_, str> {
    if name.len() <= MAX_NAME_LENGTH && !name.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
        return name.into();
    }
    let start: String = name.chars().take(MAX_NAME_LENGTH - 10).collect();
    format!("_{start}_{:08x}", Fnv::of(name) as u32).into()
}

struct Cached {
    model: String,
    entries: Vec<Value>,
    tools: Arc<Tools>,
}

/// The latest first.
#[derive(Default)]
pub(super) struct Cache(Mutex<VecDeque<Arc<Cached>>>);

impl Cache {
    pub(super) fn get_or_make(
        &self,
        model: &str,
        entries: &[Value],
        make: impl FnOnce() -> Result<Tools, TransportError>,
    ) -> Result<Arc<Tools>, TransportError> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A copy, so that no other chat waits while these are compared.
        let known = lock().clone();
        if let Some(cached) =
            known.iter().find(|cached| cached.model == model && are_identical(&cached.entries, entries))
        {
            return Ok(cached.tools.clone());
        }
        let tools = Arc::new(make()?);
        let mut known = lock();
        known.push_front(Arc::new(Cached { model: model.to_owned(), entries: entries.to_vec(), tools: tools.clone() }));
        known.truncate(MAX_CACHED);
        Ok(tools)
    }
}

/// Unlike `==`, it heeds the order of keys, and so hashes none.
fn are_identical(ones: &[Value], others: &[Value]) -> bool {
    ones.len() == others.len() && ones.iter().zip(others).all(|(one, other)| is_identical(one, other))
}

fn is_identical(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(ones), Value::Array(others)) => are_identical(ones, others),
        (Value::Object(ones), Value::Object(others)) => {
            ones.len() == others.len()
                && ones.iter().zip(others).all(|(one, other)| one.0 == other.0 && is_identical(one.1, other.1))
        }
        _ => one == other,
    }
}
