//! Finds text in a result, and shows the lines around it.

use std::ops::Range;

use toolwright_core::internal::util::quoted;

use super::text::char_start;

/// On each side of a match.
const CONTEXT_LINES: usize = 2;
/// For the words above each passage.
const HEADING_BYTES: usize = 40;

/// One page of the matches from `offset` on. Only if nothing matches exactly is the case of ASCII letters ignored.
pub(super) fn find(text: &str, wanted: &str, offset: usize, page_bytes: usize) -> String {
    let lowered;
    let (searched, needle) = if text.contains(wanted) {
        (text, wanted.to_owned())
    } else {
        lowered = text.to_ascii_lowercase();
        (lowered.as_str(), wanted.to_ascii_lowercase())
    };
    let (mut shown, mut from) = (String::new(), offset);
    let (mut line, mut counted) = (1, 0);
    while let Some(start) = searched[from..].find(&needle).map(|distance| from + distance) {
        let passage = around(text, start..start + needle.len(), page_bytes / 10);
        if !shown.is_empty() && shown.len() + HEADING_BYTES + passage.len() > page_bytes {
            return format!("{shown}[There are more matches. Search on with `offset` {start}.]");
        }
        line += text[counted..start].bytes().filter(|byte| *byte == b'\n').count();
        shown += &format!("[Line {line}, offset {start}]\n{}\n", &text[passage.clone()]);
        // The next may begin in this passage, if that shows only a part of it.
        from = char_start(text, passage.end + 1 - needle.len()).max(start + needle.len());
        counted = start;
    }
    if shown.is_empty() {
        return format!(
            "{} is not in bytes {offset} to {}. It is plain text, and no pattern.",
            quoted(wanted),
            text.len()
        );
    }
    shown + "[There are no more matches.]"
}

/// A line can be the whole result, so this reaches no further than `reach` on either side.
fn around(text: &str, found: Range<usize>, reach: usize) -> Range<usize> {
    let (first, last) = (char_start(text, found.start.saturating_sub(reach)), char_start(text, found.end + reach));
    let before = text[first..found.start].rmatch_indices('\n').nth(CONTEXT_LINES);
    let after = text[found.end..last].match_indices('\n').nth(CONTEXT_LINES);
    before.map_or(first, |(place, _)| first + place + 1)..after.map_or(last, |(place, _)| found.end + place)
}
