//! A server that counts in UTF-16 can cut a character in two. JSON can say that, and a Rust string cannot.

use std::borrow::Cow;

const ESCAPE_BYTES: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Half {
    First,
    Second,
}

/// The JSON with U+FFFD for each half of a character.
pub(super) fn without_halves(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    for (place, _) in halves(json) {
        mended.to_mut().replace_range(place..place + ESCAPE_BYTES, r"\ufffd");
    }
    mended
}

/// Whether a string in this event ends in a first half, so that the next event may have the second.
pub(super) fn ends_in_half(json: &str) -> bool {
    first_half_at_end(json).is_some()
}

/// Moves the second half of a character from the start of `later` to its first half in `earlier`.
pub(super) fn join(earlier: &mut String, later: &mut String) {
    let is_at_start = |(place, half): &(usize, Half)| *half == Half::Second && later[..*place].ends_with('"');
    if let (Some(first), Some((second, _))) = (first_half_at_end(earlier), halves(later).into_iter().find(is_at_start))
    {
        earlier.insert_str(first + ESCAPE_BYTES, later.drain(second..second + ESCAPE_BYTES).as_str());
    }
}

fn first_half_at_end(json: &str) -> Option<usize> {
    let is_at_end =
        |(place, half): &(usize, Half)| *half == Half::First && json[place + ESCAPE_BYTES..].starts_with('"');
    halves(json).into_iter().find(is_at_end).map(|(place, _)| place)
}

/// Where each escape starts that is half of a character and lacks the other half.
fn halves(json: &str) -> Vec<(usize, Half)> {
    let mut found = Vec::new();
    let mut next = 0;
    for (place, _) in json.match_indices('\\') {
        if place < next {
            continue;
        }
        next = place + 2;
        match half_at(json, place) {
            Some(Half::First) if half_at(json, place + ESCAPE_BYTES) == Some(Half::Second) => {
                next = place + 2 * ESCAPE_BYTES
            }
            Some(half) => found.push((place, half)),
            None => {}
        }
    }
    found
}

fn half_at(json: &str, place: usize) -> Option<Half> {
    match u16::from_str_radix(json.get(place..place + ESCAPE_BYTES)?.strip_prefix(r"\u")?, 16).ok()? {
        0xD800..0xDC00 => Some(Half::First),
        0xDC00..0xE000 => Some(Half::Second),
        _ => None,
    }
}
