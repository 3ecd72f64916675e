//! Finds text in a result, and shows the lines around it.

use std::ops::Range;

use toolwright_core::internal::util::quoted;

use super::text::char_start;

/// On each side of a match.
const CONTEXT_LINES: usize = 2;
/// A line can be the whole result, so the context is also bounded: by a tenth of a page, or else by this.
const MIN_CONTEXT_BYTES: usize = 200;
/// For the words above each passage.
const HEADING_BYTES: usize = 40;

/// One page of the matches from `offset` on. Only if nothing there matches exactly is the case of ASCII letters ignored.
pub(super) fn find(text: &str, wanted: &str, offset: usize, page_bytes: usize) -> String {
    let lowered;
    let (searched, needle) = if text[offset..].contains(wanted) {
        (&text[offset..], wanted.to_owned())
    } else {
        lowered = text[offset..].to_ascii_lowercase();
        (lowered.as_str(), wanted.to_ascii_lowercase())
    };
    // Each with the start of its first match.
    let mut passages: Vec<(usize, Range<usize>)> = Vec::new();
    let (mut bytes, mut ending) = (0, "[There are no more matches.]".to_owned());
    for start in searched.match_indices(&needle).map(|(place, _)| offset + place) {
        let passage = around(text, start..start + needle.len(), MIN_CONTEXT_BYTES.max(page_bytes / 10));
        let joined = passages.last_mut().map(|(_, last)| last).filter(|last| last.end >= passage.start);
        let added = joined.as_ref().map_or(HEADING_BYTES + passage.len(), |last| passage.end.saturating_sub(last.end));
        if bytes > 0 && bytes + added > page_bytes {
            ending = format!("[There are more matches. Search on with `offset` {start}.]");
            break;
        }
        bytes += added;
        match joined {
            Some(last) => last.end = last.end.max(passage.end),
            None => passages.push((start, passage)),
        }
    }
    if passages.is_empty() {
        return format!(
            "{} is not in bytes {offset} to {}. It is plain text, and no pattern.",
            quoted(wanted),
            text.len()
        );
    }
    show(text, passages) + &ending
}

fn around(text: &str, found: Range<usize>, reach: usize) -> Range<usize> {
    let (first, last) = (char_start(text, found.start.saturating_sub(reach)), char_start(text, found.end + reach));
    let before = text[first..found.start].rmatch_indices('\n').nth(CONTEXT_LINES);
    let after = text[found.end..last].match_indices('\n').nth(CONTEXT_LINES);
    before.map_or(first, |(place, _)| first + place + 1)..after.map_or(last, |(place, _)| found.end + place)
}

fn show(text: &str, passages: Vec<(usize, Range<usize>)>) -> String {
    let (mut shown, mut line, mut counted) = (String::new(), 1, 0);
    for (start, passage) in passages {
        line += text[counted..start].matches('\n').count();
        counted = start;
        let (before, after) = (&text[..passage.start], &text[passage.end..]);
        let opening = if before.is_empty() || before.ends_with('\n') { "" } else { "…" };
        let closing = if after.is_empty() || after.starts_with('\n') { "" } else { "…" };
        shown += &format!("[Line {line}, offset {start}]\n{opening}{}{closing}\n", &text[passage]);
    }
    shown
}
