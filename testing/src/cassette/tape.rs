//! The numbered values and histories of a cassette.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;
use toolwright::Request;

/// A request as a cassette sees it.
pub(super) struct Asked {
    pub(super) fields: BTreeMap<String, Value>,
    pub(super) messages: Vec<Value>,
}

impl Asked {
    pub(super) fn new(request: Request<'_>) -> Self {
        let mut fields: BTreeMap<_, _> = request.body().as_object().cloned().into_iter().flatten().collect();
        if !request.betas().is_empty() {
            fields.insert("anthropic-beta".into(), request.betas().into());
        }
        let messages = match fields.remove("messages") {
            Some(Value::Array(messages)) => messages,
            _ => Vec::new(),
        };
        Self { fields, messages }
    }
}

/// The values of a request's fields, and its history.
pub(super) type Key = (BTreeMap<String, usize>, usize);

#[derive(Default)]
pub(super) struct Tape {
    pub(super) values: Vec<Arc<Value>>,
    /// A `Value` hashes and compares alike in any order of keys.
    numbers: HashMap<Arc<Value>, usize>,
    /// From history 1 on, each as the history before it and its last message.
    steps: Vec<(usize, usize)>,
    histories: HashMap<(usize, usize), usize>,
}

impl Tape {
    pub(super) fn number_of(&self, value: &Value) -> Option<usize> {
        self.numbers.get(value).copied()
    }

    pub(super) fn add_value(&mut self, value: Value) -> usize {
        let value = Arc::new(value);
        self.numbers.insert(value.clone(), self.values.len());
        self.values.push(value);
        self.values.len() - 1
    }

    pub(super) fn has_history(&self, history: usize) -> bool {
        history <= self.steps.len()
    }

    /// The history that is `history` and then `message`.
    pub(super) fn follow(&self, history: usize, message: &Value) -> Option<usize> {
        self.histories.get(&(history, self.number_of(message)?)).copied()
    }

    pub(super) fn add_history(&mut self, before: usize, message: usize) -> usize {
        self.steps.push((before, message));
        self.histories.insert((before, message), self.steps.len());
        self.steps.len()
    }

    pub(super) fn key_of(&self, asked: &Asked) -> Option<Key> {
        let mut fields = BTreeMap::new();
        for (name, value) in &asked.fields {
            fields.insert(name.clone(), self.number_of(value)?);
        }
        Some((fields, asked.messages.iter().try_fold(0, |history, message| self.follow(history, message))?))
    }

    /// The numbers of a history's messages.
    pub(super) fn messages_of(&self, mut history: usize) -> Vec<usize> {
        let mut messages = Vec::new();
        while history > 0 {
            let (before, message) = self.steps[history - 1];
            messages.push(message);
            history = before;
        }
        messages.reverse();
        messages
    }
}
