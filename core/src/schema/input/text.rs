//! Reads JSON that came as text. It takes the slips that have one meaning, and notes what a `Value` cannot hold.

use serde_json::{Number, Value};

use super::limits::MAX_DEPTH;
use super::number::is_same;
use crate::util::digits::Digits;
use crate::util::json::Object;

pub(super) struct Reading {
    pub(super) value: Value,
    pub(super) losses: Vec<Loss>,
}

/// A place where the value is not what was written.
pub(super) struct Loss {
    /// The keys and indexes that lead there.
    pub(super) steps: Vec<Place>,
    pub(super) kind: LossKind,
}

#[derive(Clone)]
pub(super) enum Place {
    Key(std::rc::Rc<str>),
    Index(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LossKind {
    /// The key came twice, with different values.
    Repeated,
    RoundedWhole,
    RoundedFraction,
}

/// `None` unless all of `text` is one whole value. What was cut off is never completed.
pub(super) fn read(text: &str) -> Option<Reading> {
    let mut reader = Reader { rest: without_fence(text.trim()), steps: Vec::new(), losses: Vec::new() };
    let value = reader.value()?;
    reader.skip_blanks();
    if reader.rest.is_empty() { Some(Reading { value, losses: reader.losses }) } else { None }
}

/// Whether parsing this JSON would drop a value or round a number.
pub fn is_lossy(json: &str) -> bool {
    read(json).is_some_and(|reading| !reading.losses.is_empty())
}

/// The value of this JSON or, if it is invalid or lossy, the text itself, for the checker to read.
pub(crate) fn read_exactly(json: &str) -> Value {
    match json.parse() {
        Ok(value) if !is_lossy(json) => value,
        _ => json.into(),
    }
}

fn without_fence(text: &str) -> &str {
    match text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")) {
        Some(inner) => inner.strip_prefix("json").unwrap_or(inner),
        None => text,
    }
}

struct Reader<'a> {
    rest: &'a str,
    steps: Vec<Place>,
    losses: Vec<Loss>,
}

impl<'a> Reader<'a> {
    fn value(&mut self) -> Option<Value> {
        if self.steps.len() > MAX_DEPTH {
            return None;
        }
        if self.eat('{') {
            return self.object();
        }
        if self.eat('[') {
            return self.array();
        }
        if self.rest.starts_with(['"', '\'']) {
            return self.string().map(Value::String);
        }
        match self.word() {
            "true" | "True" => Some(true.into()),
            "false" | "False" => Some(false.into()),
            "null" | "None" => Some(Value::Null),
            word => self.number(word),
        }
    }

    fn object(&mut self) -> Option<Value> {
        let mut object = Object::new();
        while !self.eat('}') {
            let key = match self.rest.chars().next()? {
                '"' | '\'' => self.string()?,
                first if first.is_ascii_alphabetic() || first == '_' => self.word().to_owned(),
                _ => return None,
            };
            if !self.eat(':') {
                return None;
            }
            self.steps.push(Place::Key(key.as_str().into()));
            let value = self.value()?;
            if object.get(&key).is_some_and(|earlier| !is_same(earlier, &value)) {
                self.lose(LossKind::Repeated);
            }
            self.steps.pop();
            object.insert(key, value);
            if !self.eat(',') && !self.rest.starts_with('}') {
                return None;
            }
        }
        Some(object.into())
    }

    fn array(&mut self) -> Option<Value> {
        let mut items = Vec::new();
        while !self.eat(']') {
            self.steps.push(Place::Index(items.len()));
            items.push(self.value()?);
            self.steps.pop();
            if !self.eat(',') && !self.rest.starts_with(']') {
                return None;
            }
        }
        Some(items.into())
    }

    /// Writes the string again as JSON, for `serde_json` to decode.
    fn string(&mut self) -> Option<String> {
        let mut chars = self.rest.chars();
        let quote = chars.next()?;
        let mut json = String::from('"');
        let (mut has_bare_backslash, mut has_escape) = (false, false);
        loop {
            match chars.next()? {
                char if char == quote => break,
                '\\' => match chars.clone().next()? {
                    '\'' if quote == '"' => return None,
                    '\'' => json.extend(chars.next()),
                    'u' if chars.as_str().get(1..5).is_some_and(is_hexadecimal) => json.push('\\'),
                    '"' => json.extend(['\\', chars.next()?]),
                    '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' => {
                        has_escape = true;
                        json.extend(['\\', chars.next()?]);
                    }
                    _ => {
                        has_bare_backslash = true;
                        json.push_str("\\\\");
                    }
                },
                char if char < ' ' || char == '"' => json.push_str(&format!("\\u{:04x}", u32::from(char))),
                char => json.push(char),
            }
        }
        // In `C:\data\new`, the `\n` may be as unescaped as the `\d`.
        if has_bare_backslash && has_escape {
            return None;
        }
        self.rest = chars.as_str();
        json.push('"');
        if let Ok(Value::String(text)) = json.parse() { Some(text) } else { None }
    }

    fn number(&mut self, word: &str) -> Option<Value> {
        let number: Number = word.parse().ok()?;
        if number.is_f64() {
            let digits = Digits::parse(word)?;
            if digits.to_exact_f64().is_none() {
                self.lose(if digits.is_whole() { LossKind::RoundedWhole } else { LossKind::RoundedFraction });
            }
        }
        Some(number.into())
    }

    fn word(&mut self) -> &'a str {
        let is_part = |char: char| char.is_ascii_alphanumeric() || matches!(char, '_' | '-' | '+' | '.');
        let (word, rest) = self.rest.split_at(self.rest.find(|char| !is_part(char)).unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    /// Skips blanks, and then `mark` if it is next.
    fn eat(&mut self, mark: char) -> bool {
        self.skip_blanks();
        let Some(rest) = self.rest.strip_prefix(mark) else { return false };
        self.rest = rest;
        true
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start();
            let comment = match self.rest.get(..2) {
                Some("//") => self.rest.split_once('\n'),
                Some("/*") => self.rest.split_once("*/"),
                _ => None,
            };
            let Some((_, rest)) = comment else { return };
            self.rest = rest;
        }
    }

    fn lose(&mut self, kind: LossKind) {
        self.losses.push(Loss { steps: self.steps.clone(), kind });
    }
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
