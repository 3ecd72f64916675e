//! Takes in what a transport says while a request is under way, and passes it on as events and usage.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::event::{BlockKind, Event};
use super::scope::RunScope;
use super::settings::Settings;
use crate::transport::Notice;
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::usage::Usage;

pub(super) struct Listener<'a> {
    settings: &'a Settings,
    scope: &'a RunScope,
    /// A summary is not shown.
    is_for_user: bool,
    heard: Mutex<Heard>,
}

#[derive(Default)]
pub(super) struct Heard {
    /// The one that the request went to.
    pub(super) model: String,
    pub(super) text: String,
    pub(super) has_text: bool,
    pub(super) has_thinking: bool,
    /// The id and the name of each call whose input was shown.
    pub(super) calls: Vec<(String, String)>,
    open_block: Option<BlockKind>,
}

impl<'a> Listener<'a> {
    pub(super) fn new(settings: &'a Settings, scope: &'a RunScope, model: &str, is_for_user: bool) -> Self {
        Self { settings, scope, is_for_user, heard: Mutex::new(Heard { model: model.to_owned(), ..Heard::default() }) }
    }

    pub(super) fn hear(&self, notice: Notice<'_>) {
        match notice {
            // At once, so that it counts if the run is dropped.
            Notice::Usage(usage) => self.scope.add_usage(Usage::of_reply(&self.heard().model, usage)),
            Notice::Model(model) => model.clone_into(&mut self.heard().model),
            Notice::Retry(error, delay) => {
                self.enter(None);
                self.heard().has_thinking = false;
                self.scope.emit(Event::Retry { error, delay });
            }
            Notice::Piece(piece) => self.show(piece),
        }
    }

    pub(super) fn show(&self, piece: Piece<'_>) {
        match piece {
            _ if !self.is_for_user => {}
            Piece::Text(text) => {
                self.enter(Some(BlockKind::Text));
                self.heard().has_text = true;
                self.heard().text.push_str(text);
                self.scope.emit(Event::Text(text));
            }
            Piece::Thinking(thinking) if !thinking.is_empty() => {
                self.enter(Some(BlockKind::Thinking));
                self.heard().has_thinking = true;
                self.scope.emit(Event::Thinking(thinking));
            }
            Piece::Input { id, name, json } if !json.is_empty() => {
                if self.heard().calls.last().is_none_or(|(last, _)| last != id) {
                    self.enter(None);
                    self.heard().calls.push((id.to_owned(), name.to_owned()));
                }
                self.enter(Some(BlockKind::Input));
                self.scope.emit(Event::Input { id, name, json });
            }
            Piece::BlockEnd => self.enter(None),
            Piece::Thinking(_) | Piece::Input { .. } => {}
        }
    }

    pub(super) fn finish(&self) -> Heard {
        self.enter(None);
        std::mem::take(&mut self.heard())
    }

    fn enter(&self, block: Option<BlockKind>) {
        let earlier = std::mem::replace(&mut self.heard().open_block, block);
        if earlier == block || !self.settings.marks_boundaries {
            return;
        }
        if let Some(kind) = earlier {
            self.scope.emit(Event::BlockEnd { kind });
        }
        if let Some(kind) = block {
            self.scope.emit(Event::BlockStart { kind });
        }
    }

    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
