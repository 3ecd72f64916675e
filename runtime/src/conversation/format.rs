//! A conversation in its saved form, and back.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::api::Conversation;
use super::measure::Measure;
use super::trims::{Edit, Place, Summary, ToolHistory, Trims, Window};
use super::validate::{check_paused, check_queued, check_saved_messages, check_trims};
use super::working::Working;
use crate::stored::{read, turn, v1, v2};
use crate::turn::PausedTurn;

/// In format 1 whenever the state fits it, so that an earlier release can read it too.
impl Serialize for Conversation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let messages = Cow::Borrowed(self.messages());
        let (container, prefix_hash) = (self.container.clone(), self.prefix_hash.clone());
        let paused = self.paused.as_ref().map(PausedTurn::to_stored);
        let (drop_stale_thinking, answered) = (self.drop_stale_thinking, self.answered);
        let measure = self.working.measure.filter(|measure| measure.matters);
        let has_context = *self.trims != Trims::default() || measure.is_some();
        let has_extras = paused.as_ref().is_some_and(|paused| !paused.extras.is_empty());
        if !has_context && !has_extras && self.queued.is_empty() && self.metadata.is_empty() {
            let (version, paused) = (v1::Version, paused.map(turn::PausedTurn::into_v1));
            let stored =
                v1::Conversation { version, messages, container, paused, prefix_hash, drop_stale_thinking, answered };
            return stored.serialize(serializer);
        }
        let stored = v2::Conversation {
            version: v2::VERSION,
            messages,
            container,
            paused,
            prefix_hash,
            drop_stale_thinking,
            answered,
            context: save_context(&self.trims, measure),
            queued: &self.queued,
            metadata: &self.metadata,
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Conversation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = serde_path_to_error::deserialize(deserializer).map_err(|error| {
            if error.path().iter().next().is_none() { error.into_inner() } else { D::Error::custom(error) }
        })?;
        load(stored).map_err(|fault| D::Error::custom(format!("the saved conversation is damaged: {fault}")))
    }
}

/// `Err` gives the place and the cause of the damage.
fn load(stored: read::Conversation) -> Result<Conversation, String> {
    if let Some(key) = stored.missing_key() {
        return Err(format!("missing field `{key}`"));
    }
    let messages = stored.messages;
    check_saved_messages(&messages).map_err(|error| error.to_string())?;
    let paused =
        stored.paused.flatten().map(PausedTurn::from_stored).transpose().map_err(|fault| format!("paused.{fault}"))?;
    if let Some(paused) = &paused {
        check_paused(paused, &messages)?;
    }
    check_queued(stored.queued.as_deref().unwrap_or_default())?;
    let (trims, measure) = stored.context.map(load_context).unwrap_or_default();
    check_trims(&trims, &messages)?;
    Ok(Conversation {
        messages: Arc::new(messages),
        container: stored.container.flatten(),
        paused,
        prefix_hash: stored.prefix_hash.flatten(),
        drop_stale_thinking: stored.drop_stale_thinking,
        answered: stored.answered,
        trims: Arc::new(trims),
        queued: stored.queued.unwrap_or_default(),
        metadata: stored.metadata.unwrap_or_default(),
        working: Working::with_measure(measure),
    })
}

pub(crate) fn save_context(trims: &Trims, measure: Option<Measure>) -> v2::Context {
    v2::Context {
        summary: trims.summary.as_ref().map(|summary| v2::Summary {
            end: summary.end,
            messages: summary.head.clone(),
            kept: summary.kept.iter().map(|place| (place.message, place.block)).collect(),
        }),
        edits: trims.edits.iter().map(|(place, edit)| save_edit(*place, edit)).collect(),
        stale: trims.stale.iter().map(|range| (range.start, range.end)).collect(),
        continued: trims.continued.iter().copied().collect(),
        window: trims.window.as_ref().map(|window| v2::Window { model: window.model.clone(), tokens: window.tokens }),
        measure: measure.map(|measure| v2::Measure { tokens: measure.tokens, estimate: measure.estimate }),
        tools: trims.tools.as_ref().map(|tools| v2::Tools {
            first: tools.first.to_vec(),
            changes: tools.changes.clone().into_iter().collect(),
        }),
    }
}

fn load_context(context: v2::Context) -> (Trims, Option<Measure>) {
    let trims = Trims {
        summary: context.summary.map(|summary| Summary {
            end: summary.end,
            head: summary.messages,
            kept: summary.kept.into_iter().map(|(message, block)| Place::of_block(message, block)).collect(),
        }),
        edits: context.edits.into_iter().map(load_edit).collect(),
        stale: context.stale.into_iter().map(|(start, end)| start..end).collect(),
        continued: context.continued.into_iter().collect(),
        window: context.window.map(|window| Window { model: window.model, tokens: window.tokens }),
        tools: context
            .tools
            .map(|tools| ToolHistory { first: Arc::new(tools.first), changes: tools.changes.into_iter().collect() }),
    };
    let measure =
        context.measure.map(|saved| Measure { tokens: saved.tokens, estimate: saved.estimate, matters: true });
    (trims, measure)
}

fn save_edit(place: Place, edit: &Edit) -> v2::Edit {
    let change = match edit {
        Edit::Note(text) => v2::Change::Note(text.clone()),
        Edit::Replace(text) => v2::Change::Replace(text.clone()),
        Edit::Cut(bytes) => v2::Change::Cut(*bytes),
        Edit::Omit => v2::Change::Omit,
        Edit::ClearedByServer => v2::Change::ClearedByServer,
    };
    v2::Edit { message: place.message, block: place.block, inner: place.inner, change }
}

fn load_edit(saved: v2::Edit) -> (Place, Edit) {
    let edit = match saved.change {
        v2::Change::Note(text) => Edit::Note(text),
        v2::Change::Replace(text) => Edit::Replace(text),
        v2::Change::Cut(bytes) => Edit::Cut(bytes),
        v2::Change::Omit => Edit::Omit,
        v2::Change::ClearedByServer => Edit::ClearedByServer,
    };
    (Place { message: saved.message, block: saved.block, inner: saved.inner }, edit)
}
