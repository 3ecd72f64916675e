//! What a refusal may be about when it names no place.

use toolwright_core::internal::wire::{Kind, Role};

use super::draft::Draft;
use super::files::files_in;
use crate::conversation::{Edit, Part, Place};

/// A shorter id could stand in a message by chance.
const MIN_QUOTED_BYTES: usize = 6;

/// "New" is what has come since the last request that the server took: the last reply, and all after it.
#[derive(Default)]
pub(crate) struct Suspects {
    /// Files and calls whose address or id the server's message holds.
    pub(crate) quoted: Vec<Place>,
    pub(crate) new_files: Vec<Place>,
    /// Those that the API must fetch, which can fail at any time.
    pub(crate) remote_files: Vec<Place>,
    pub(crate) files: Vec<Place>,
    pub(crate) new_results: Vec<Place>,
    /// All that is new, and all that is not plain text or a call.
    pub(crate) everything: Vec<Place>,
}

impl Suspects {
    pub(crate) fn new(draft: &Draft, message: &str) -> Self {
        let reply = draft.first_unseen().saturating_sub(1);
        let is_quoted = |name: Option<&str>| name.is_some_and(|name| is_named_in(message, name));
        let mut suspects = Self::default();
        for part in draft.view.parts() {
            let is_new = part.place.message >= reply;
            if is_quoted(part.block.answers()) {
                suspects.quoted.push(part.place);
            }
            for file in files_in(part) {
                suspects.files.push(file.place);
                if is_new {
                    suspects.new_files.push(file.place);
                }
                if file.block.address().is_some() {
                    suspects.remote_files.push(file.place);
                }
                if is_quoted(file.block.address()) {
                    suspects.quoted.push(file.place);
                }
            }
            if is_a_note(draft, part) {
                continue;
            }
            if is_new && part.kind == Kind::Result {
                suspects.new_results.push(part.place);
            }
            let is_plain = matches!(part.kind, Kind::Text | Kind::Call | Kind::Compaction);
            if part.role != Role::System && (is_new || !is_plain) {
                suspects.everything.push(part.place);
            }
        }
        suspects
    }
}

fn is_a_note(draft: &Draft, part: Part<'_>) -> bool {
    matches!(draft.edit_at(part.place), Some(Edit::Note(_) | Edit::Replace(_)))
}

/// `toolu_1` is not named by `toolu_12`.
fn is_named_in(message: &str, name: &str) -> bool {
    let goes_on =
        |start: usize| message[start + name.len()..].starts_with(|char: char| char.is_alphanumeric() || char == '_');
    name.len() >= MIN_QUOTED_BYTES && message.match_indices(name).any(|(start, _)| !goes_on(start))
}
