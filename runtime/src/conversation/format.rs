//! A conversation in its saved form, and back.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use toolwright_core::PausedTurn;
use toolwright_core::internal::PausedTurnExt;
use toolwright_core::internal::stored::{turn, turn_v1};
use toolwright_core::internal::util::quoted;

use super::lane::Lane;
use super::lane_format::{load_context, load_fallback, load_guess, save_context, save_fallbacks, save_guess};
use super::state::Conversation;
use super::trims::Trims;
use super::validate::{check_paused, check_queued, check_saved_messages, check_trims};
use super::working::Working;
use crate::stored::{keys, v1, v2};
use crate::util::tree::tree;
use crate::wire::anthropic::usage::counts_of;

/// In format 1 whenever the state fits it, so that an earlier release can read it too.
impl Serialize for Conversation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let messages = Cow::Borrowed(self.messages());
        let (container, prefix_hash) = (self.container.clone(), self.lane.prefix_hash.clone());
        let paused = self.paused.as_ref().map(PausedTurn::save);
        let (drop_stale_thinking, answered) = (self.lane.drops_stale_thinking, self.answered);
        let measure = self.working.measure.filter(|measure| measure.matters);
        let has_context = *self.lane.trims != Trims::default() || self.lane.guess.is_some() || measure.is_some();
        let has_extras = paused.as_ref().is_some_and(|paused| !paused.extras.is_empty());
        if !has_context && !has_extras && self.queued.is_empty() && self.metadata.is_empty() {
            let (version, paused) = (turn_v1::Version, paused.map(turn::PausedTurn::into_v1));
            let stored =
                v1::Conversation { version, messages, container, paused, prefix_hash, drop_stale_thinking, answered };
            return self.serialize_with_added(stored, serializer);
        }
        let stored = v2::Conversation {
            version: v2::VERSION,
            messages,
            container,
            paused,
            prefix_hash,
            drop_stale_thinking,
            answered,
            context: save_context(&self.lane.trims, measure),
            queued: &self.queued,
            metadata: &self.metadata,
        };
        self.serialize_with_added(stored, serializer)
    }
}

impl Conversation {
    pub(crate) fn save_fields(&self) -> keys::Fields<'_> {
        keys::Fields { unreported: &self.unreported, usage: Cow::Borrowed(&self.working.totals), key: self.key() }
    }

    fn serialize_with_added<S: Serializer>(
        &self,
        conversation: impl Serialize,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let whole = keys::WithAdded {
            conversation,
            guess: self.lane.guess.as_deref().map(save_guess),
            fallbacks: save_fallbacks(&self.fallbacks),
            awaits_answer: self.awaits_answer,
            fields: self.save_fields(),
        };
        if whole.has_any() { whole.serialize(serializer) } else { whole.conversation.serialize(serializer) }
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

/// A sub-agent's conversation. It tracks no path to an error, which would take thrice the code.
pub(crate) fn load_nested(text: &str) -> Result<Conversation, String> {
    let stored = text.parse::<Value>().and_then(keys::Loaded::deserialize);
    load(stored.map_err(|error| error.to_string())?)
}

/// `Err` has the place and the cause of the damage.
fn load(stored: keys::Loaded) -> Result<Conversation, String> {
    if let Some(key) = stored.missing_key() {
        return Err(format!("missing field `{key}`"));
    }
    let messages = stored.messages;
    check_saved_messages(&messages).map_err(|error| error.to_string())?;
    let paused =
        stored.paused.flatten().map(PausedTurn::load).transpose().map_err(|fault| format!("paused.{fault}"))?;
    if let Some(paused) = &paused {
        check_paused(paused, &messages)?;
    }
    check_queued(stored.queued.as_deref().unwrap_or_default())?;
    let (trims, measure) = stored.context.map(load_context).unwrap_or_default();
    check_trims(&trims, &messages)?;
    let lane = Lane {
        trims: Arc::new(trims),
        guess: stored.guess.map(|guess| load_guess(guess, &messages)).transpose()?,
        prefix_hash: stored.prefix_hash.flatten(),
        drops_stale_thinking: stored.drop_stale_thinking,
    };
    let mut fallbacks = BTreeMap::new();
    for (name, saved) in stored.fallbacks.into_iter().flatten() {
        let lane = load_fallback(saved, &messages).map_err(|fault| format!("fallbacks[{}].{fault}", quoted(&name)))?;
        fallbacks.insert(name, lane);
    }
    let usage = tree(stored.usage.unwrap_or_default().into_iter().map(|(model, counts)| (model, counts_of(&counts))));
    Ok(Conversation {
        messages: Arc::new(messages),
        container: stored.container.flatten(),
        paused,
        answered: stored.answered,
        lane,
        fallbacks: Arc::new(fallbacks),
        queued: stored.queued.unwrap_or_default(),
        metadata: stored.metadata.unwrap_or_default(),
        awaits_answer: stored.awaits_answer,
        unreported: stored.unreported.unwrap_or_default(),
        key: stored.key,
        working: Working::loaded(measure, usage),
    })
}
