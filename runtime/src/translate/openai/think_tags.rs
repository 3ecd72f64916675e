//! Some servers leave a model's reasoning at the start of its text, between `<think>` and `</think>`.

use crate::wire::anthropic::piece::Piece;

const OPENING: &str = "<think>";
const CLOSING: &str = "</think>";

/// A tag can be split between two pieces of a stream, so what may be the start of one is held back.
#[derive(Default)]
pub(super) struct ThinkTags {
    state: State,
    held: String,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Start,
    Thinking,
    AfterThinking,
    Text,
}

impl ThinkTags {
    pub(super) fn push(&mut self, piece: &str, emit: &mut dyn FnMut(Piece<'_>)) {
        self.held.push_str(piece);
        if self.state == State::Start {
            match self.held.trim_start().strip_prefix(OPENING) {
                Some(rest) => (self.state, self.held) = (State::Thinking, rest.to_owned()),
                None if OPENING.starts_with(self.held.trim_start()) => return,
                None => self.state = State::Text,
            }
        }
        if self.state == State::Thinking {
            let Some((thinking, rest)) = self.held.split_once(CLOSING) else {
                let open = (1..CLOSING.len()).rfind(|length| self.held.ends_with(&CLOSING[..*length])).unwrap_or(0);
                let rest = self.held.split_off(self.held.len() - open);
                emit(Piece::Thinking(&std::mem::replace(&mut self.held, rest)));
                return;
            };
            emit(Piece::Thinking(thinking));
            (self.state, self.held) = (State::AfterThinking, rest.to_owned());
        }
        let text = if self.state == State::AfterThinking { self.held.trim_start() } else { &self.held };
        if !text.is_empty() {
            emit(Piece::Text(text));
            self.state = State::Text;
        }
        self.held.clear();
    }

    pub(super) fn is_open(&self) -> bool {
        self.state == State::Thinking
    }

    pub(super) fn finish(&mut self, emit: &mut dyn FnMut(Piece<'_>)) {
        match std::mem::take(&mut self.held) {
            held if held.trim().is_empty() => {}
            held if self.state == State::Thinking => emit(Piece::Thinking(&held)),
            held => emit(Piece::Text(&held)),
        }
    }
}
