//! Reads a cassette, and finds the exchange for a request.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use super::format::{End, Exchange, Line, VERSION};
use super::miss::explain;
use super::tape::{Asked, Key, Tape};

pub(super) type Answer = (Vec<Value>, End);

#[derive(Default)]
pub(super) struct Player {
    pub(super) caches_by_default: bool,
    pub(super) profiles: HashMap<String, Value>,
    tape: Tape,
    /// Each distinct request, in the order of recording.
    requests: Vec<Key>,
    /// Those that have not been replayed.
    answers: HashMap<Key, VecDeque<Answer>>,
}

impl Player {
    /// `Err` has the place and the cause of the damage.
    pub(super) fn read(text: &str) -> Result<Self, String> {
        let mut player = Self::default();
        let mut lines =
            (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty());
        let header: Value = lines.next().and_then(|(_, line)| line.parse().ok()).unwrap_or_default();
        match header["cassette"]["version"].as_u64() {
            Some(VERSION) => player.caches_by_default = header["cassette"]["caches_by_default"] == true,
            Some(version) => return Err(format!("it is in format {version}; upgrade toolwright-test")),
            None => return Err("its first line is not that of a cassette; record it again".into()),
        }
        for (number, line) in lines {
            let damaged = |cause: &str| format!("line {number} is damaged ({cause}); record it again");
            match serde_json::from_str(line).map_err(|error| damaged(&error.to_string()))? {
                Line::Cassette { .. } => return Err(damaged("a second cassette starts there")),
                Line::Profile { model, profile } => {
                    player.profiles.insert(model, profile);
                }
                Line::Value(value) => {
                    player.tape.add_value(value);
                }
                Line::Exchange(exchange) => player.add(exchange).map_err(damaged)?,
            }
        }
        Ok(player)
    }

    /// Equal requests get their answers in the order of recording. `Err` says how the request differs.
    pub(super) fn take(&mut self, asked: &Asked) -> Result<Answer, String> {
        if let Some(answers) = self.tape.key_of(asked).and_then(|key| self.answers.get_mut(&key)) {
            return answers.pop_front().ok_or_else(|| "this request has come more often than it was recorded".into());
        }
        let unused =
            self.requests.iter().filter(|key| self.answers.get(*key).is_some_and(|answers| !answers.is_empty()));
        Err(explain(&self.tape, asked, unused).unwrap_or_else(|| "all its requests have been replayed".into()))
    }

    fn add(&mut self, Exchange { fields, after, messages, pieces, end }: Exchange) -> Result<(), &'static str> {
        if !self.tape.has_history(after)
            || fields.values().chain(&messages).any(|value| *value >= self.tape.values.len())
        {
            return Err("it refers to a line that is missing");
        }
        let key =
            (fields, messages.into_iter().fold(after, |history, message| self.tape.add_history(history, message)));
        if !self.answers.contains_key(&key) {
            self.requests.push(key.clone());
        }
        self.answers.entry(key).or_default().push_back((pieces, end));
        Ok(())
    }
}
