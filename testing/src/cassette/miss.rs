//! Says how a request differs from the nearest one that was recorded.

use serde_json::{Map, Value};
use toolwright_core::internal::util::excerpt;

use super::tape::{Asked, Key, Tape};

const SHOWN_CHARS: usize = 120;

/// `None` if nothing is recorded.
pub(super) fn explain<'a>(tape: &Tape, asked: &Asked, recorded: impl Iterator<Item = &'a Key>) -> Option<String> {
    let messages: Vec<Option<usize>> = asked.messages.iter().map(|message| tape.number_of(message)).collect();
    let fields: Vec<_> = asked.fields.iter().map(|(name, value)| (name, tape.number_of(value))).collect();
    let distance = |(own_fields, history): &&Key| {
        let own = tape.messages_of(*history);
        let same = own.iter().zip(&messages).take_while(|(own, sent)| Some(**own) == **sent).count();
        let other_fields = fields.iter().filter(|(name, value)| own_fields.get(*name) != value.as_ref()).count();
        own.len().max(messages.len()) - same + other_fields
    };
    let (fields, history) = recorded.min_by_key(distance)?;

    let value = |number: usize| Value::clone(&tape.values[number]);
    let old: Map<_, _> = fields.iter().map(|(name, number)| (name.clone(), value(*number))).collect();
    let new: Map<_, _> = asked.fields.clone().into_iter().collect();
    difference("", Some(&old.into()), Some(&new.into())).or_else(|| {
        let old: Value = tape.messages_of(*history).into_iter().map(value).collect();
        difference("messages", Some(&old), Some(&asked.messages.clone().into()))
    })
}

fn difference(path: &str, old: Option<&Value>, new: Option<&Value>) -> Option<String> {
    match (old, new) {
        _ if old == new => None,
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let dot = if path.is_empty() { "" } else { "." };
            old.keys()
                .chain(new.keys())
                .find_map(|key| difference(&format!("{path}{dot}{key}"), old.get(key), new.get(key)))
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => (0..old.len().max(new.len()))
            .find_map(|index| difference(&format!("{path}[{index}]"), old.get(index), new.get(index))),
        _ => {
            let [old, new] = [old, new].map(|value| value.map_or("nothing".into(), Value::to_string));
            // Two long texts are shown from just before they part.
            let same = old.chars().zip(new.chars()).take_while(|(one, other)| one == other).count();
            let skipped = same.saturating_sub(SHOWN_CHARS / 3);
            let start = if skipped > 0 { "…" } else { "" };
            let [old, new] =
                [old, new].map(|text| excerpt(&text.chars().skip(skipped).collect::<String>(), SHOWN_CHARS));
            Some(format!(
                "the nearest request differs at `{path}`, where it has {start}{old} and this one has {start}{new}"
            ))
        }
    }
}
