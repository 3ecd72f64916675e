//! Writes a cassette, an exchange at a time.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;
use toolwright::Profile;
use toolwright::internal::save_profile;

use super::format::{End, Exchange, Line, VERSION};
use super::tape::{Asked, Tape};

pub(super) struct Recorder {
    file: File,
    tape: Tape,
    models: HashSet<String>,
    /// They go to the file with the next exchange, and stay here if that fails.
    unwritten: Vec<Line>,
}

impl Recorder {
    pub(super) fn create(path: &Path, caches_by_default: bool) -> io::Result<Self> {
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let unwritten = vec![Line::Cassette { version: VERSION, caches_by_default }];
        let mut recorder = Self { file: File::create(path)?, tape: Tape::default(), models: HashSet::new(), unwritten };
        recorder.flush()?;
        Ok(recorder)
    }

    pub(super) fn add_profile(&mut self, model: &str, profile: &Profile) {
        if self.models.insert(model.to_owned()) {
            self.unwritten.push(Line::Profile { model: model.to_owned(), profile: save_profile(profile) });
        }
    }

    pub(super) fn add_exchange(&mut self, asked: &Asked, pieces: Vec<Value>, end: End) -> io::Result<()> {
        let mut fields = BTreeMap::new();
        for (name, value) in &asked.fields {
            fields.insert(name.clone(), self.number_of(value));
        }
        let (mut after, mut new) = (0, &asked.messages[..]);
        while let Some(history) = new.first().and_then(|message| self.tape.follow(after, message)) {
            (after, new) = (history, &new[1..]);
        }
        let (mut history, mut messages) = (after, Vec::new());
        for message in new {
            let number = self.number_of(message);
            history = self.tape.add_history(history, number);
            messages.push(number);
        }
        self.unwritten.push(Line::Exchange(Exchange { fields, after, messages, pieces, end }));
        self.flush()
    }

    fn number_of(&mut self, value: &Value) -> usize {
        self.tape.number_of(value).unwrap_or_else(|| {
            self.unwritten.push(Line::Value(value.clone()));
            self.tape.add_value(value.clone())
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut bytes = Vec::new();
        for line in &self.unwritten {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        self.file.write_all(&bytes)?;
        self.unwritten.clear();
        Ok(())
    }
}
