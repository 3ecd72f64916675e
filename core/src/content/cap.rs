//! The cap on a result's text.

use std::ops::Range;

use serde_json::Value;

use super::block::{Block, drop_blanks, one_line};

/// What tells the model of a cut, and the bytes that it leaves for the text.
fn notice(total: usize, limit: usize) -> (String, usize) {
    let notice = format!("\n[Cut: the result was {total} bytes long, and the limit is {limit}.]");
    let room = limit.saturating_sub(notice.len());
    (notice, room)
}

/// Cuts at the last character that ends within `bytes`.
pub fn truncate(text: &mut String, bytes: usize) {
    let end = (0..=bytes.min(text.len())).rfind(|end| text.is_char_boundary(*end));
    text.truncate(end.unwrap_or_default());
}

/// Takes the middle out of several texts that are over the limit together, one text at a time.
pub(super) struct MiddleCut {
    /// The bytes that go, counted over all the texts.
    lost: Range<usize>,
    /// Where the next text starts.
    start: usize,
    /// It goes in at the first cut.
    notice: String,
}

impl MiddleCut {
    pub(super) fn new(total: usize, limit: usize) -> Self {
        let notice = format!("\n[Cut here: the result was {total} bytes long, and the limit is {limit}.]\n");
        let half = limit.saturating_sub(notice.len()) / 2;
        Self { lost: half..total - half, start: 0, notice }
    }

    pub(super) fn apply(&mut self, text: &mut String) {
        let (from, to) = (self.lost.start.saturating_sub(self.start), self.lost.end.saturating_sub(self.start));
        self.start += text.len();
        if from < text.len() && to > 0 {
            let tail =
                text.split_off((to..text.len()).find(|start| text.is_char_boundary(*start)).unwrap_or(text.len()));
            truncate(text, from);
            text.push_str(&std::mem::take(&mut self.notice));
            text.push_str(&tail);
            text.shrink_to_fit();
        }
    }
}

pub(super) fn cap_text(text: &mut String, limit: usize) {
    if text.len() > limit {
        let (notice, room) = notice(text.len(), limit);
        truncate(text, room);
        text.push_str(&notice);
        text.shrink_to_fit();
    }
}

pub(super) fn cap_blocks(blocks: &mut Vec<Block>, limit: usize) {
    let mut total = 0;
    for block in blocks.iter_mut() {
        block.for_each_text(&mut |text| total += text.len());
    }
    if total <= limit {
        return;
    }
    let (notice, mut room) = notice(total, limit);
    for block in blocks.iter_mut() {
        block.for_each_text(&mut |text| {
            let length = text.len();
            truncate(text, room);
            room = room.saturating_sub(length);
        });
    }
    drop_blanks(blocks);
    let is_alone = blocks.len() == 1;
    match blocks.last_mut() {
        // Some members must return a `browser_state` and nothing else, so the notice leads the last tab's title.
        Some(Block::BrowserState { tabs, .. }) if is_alone => {
            if let Some(Value::String(title)) = tabs.last_mut().and_then(|tab| tab.get_mut("title")) {
                *title = one_line(&format!("{} {title}", notice.trim_start()));
            }
        }
        // A text block may not stand beside search results, so the notice goes inside the last.
        Some(Block::SearchResult(result)) => result.text.push_str(&notice),
        _ => blocks.push(Block::Text(notice.trim_start().to_owned())),
    }
}
