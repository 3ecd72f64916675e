//! Keeps secrets out of a cassette.

use serde_json::Value;

use super::tape::Asked;

const REDACTED: &str = "[redacted]";
/// How Anthropic's keys start.
const KEY_START: &str = "sk-ant-";
const MIN_KEY_BYTES: usize = 20;
/// A shorter token is a stand-in, whose letters may be anywhere.
const MIN_TOKEN_BYTES: usize = 8;

#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn add(&mut self, secret: &str) {
        if secret.is_empty() || self.0.iter().any(|known| known == secret) {
            return;
        }
        // A result or a piece of input is JSON in a string.
        let json = Value::from(secret).to_string();
        self.0.extend([secret, &json[1..json.len() - 1]].map(str::to_owned));
        // One may be part of another.
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        self.0.dedup();
    }

    /// An MCP server's address may hold a secret too, and its name says enough.
    pub(super) fn clean_request(&mut self, asked: &mut Asked) {
        for server in asked.fields.get_mut("mcp_servers").and_then(Value::as_array_mut).into_iter().flatten() {
            for key in ["authorization_token", "url"] {
                if let Some(Value::String(secret)) = server.get_mut(key) {
                    if secret.len() >= MIN_TOKEN_BYTES {
                        self.add(secret);
                    }
                    REDACTED.clone_into(secret);
                }
            }
        }
        for value in asked.fields.values_mut().chain(&mut asked.messages) {
            self.clean(value);
        }
    }

    pub(super) fn clean(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.cleaned(text),
            Value::Number(number) if self.0.contains(&number.to_string()) => *value = REDACTED.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean(item)),
            Value::Object(object) => {
                for (key, mut member) in std::mem::take(object) {
                    self.clean(&mut member);
                    object.insert(self.cleaned(&key), member);
                }
            }
            _ => {}
        }
    }

    /// A secret may be split over several pieces, so a block that holds one becomes a single piece.
    pub(super) fn clean_pieces(&self, pieces: &[Value]) -> Vec<Value> {
        let mut kept = Vec::new();
        for block in pieces.chunk_by(|one, other| one["type"] == other["type"] && one["id"] == other["id"]) {
            let text: String = block.iter().filter_map(|piece| piece["text"].as_str()).collect();
            if self.cleaned(&text) == text {
                kept.extend_from_slice(block);
            } else {
                let mut whole = block[0].clone();
                whole["text"] = text.into();
                kept.push(whole);
            }
        }
        kept.iter_mut().for_each(|piece| self.clean(piece));
        kept
    }

    fn cleaned(&self, text: &str) -> String {
        let mut parts = text.split(KEY_START);
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|char: char| char.is_ascii_alphanumeric() || "-_".contains(char));
            // `task-ant-colony` holds no key.
            if text.ends_with(char::is_alphabetic) && part.len() - rest.len() < MIN_KEY_BYTES {
                text.extend([KEY_START, part]);
            } else {
                text.extend([REDACTED, rest]);
            }
        }
        for secret in &self.0 {
            text = text.replace(secret, REDACTED);
        }
        text
    }
}
