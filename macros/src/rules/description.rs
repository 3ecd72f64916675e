//! When a description is too short. These are `const fn`, so that rustc can judge a constant.

pub const DESCRIPTION_RULE: &str =
    "write at least three sentences and 60 bytes: what the tool does, when to use it, and when not to";

/// Text of 240 bytes passes whatever its sentences, since some scripts do not mark their ends.
pub const fn is_short(description: &str) -> bool {
    let text = description.as_bytes().trim_ascii();
    text.len() < 240 && (text.len() < 60 || sentences(text) < 3)
}

const fn sentences(text: &[u8]) -> usize {
    let mut count = 0;
    let mut has_words = false;
    let mut at = 0;
    while at < text.len() {
        let (before, rest) = text.split_at(at);
        let end_mark = match rest {
            // The UTF-8 of `。`, `！` and `？`, which no space follows.
            [0xE3, 0x80, 0x82, ..] | [0xEF, 0xBC, 0x81 | 0x9F, ..] => 3,
            [b'!' | b'?', after @ ..] if is_break(after) => 1,
            [b'.', after @ ..] if is_break(after) && !ends_in_abbreviation(before) => 1,
            _ => 0,
        };
        if end_mark == 0 {
            // The lead bytes left out start quotation marks and other punctuation.
            has_words |= text[at].is_ascii_alphabetic() || text[at] > 0xC2 && text[at] != 0xE2;
            at += 1;
        } else {
            count += has_words as usize;
            has_words = false;
            at += end_mark;
        }
    }
    count + has_words as usize
}

/// Whether only closing marks stand before the next space.
const fn is_break(mut after: &[u8]) -> bool {
    while let [b'"' | b'\'' | b')' | b'*', rest @ ..] | [0xE2, 0x80, 0x99 | 0x9D, rest @ ..] = after {
        after = rest;
    }
    after.is_empty() || after[0].is_ascii_whitespace()
}

const fn ends_in_abbreviation(before: &[u8]) -> bool {
    matches!(before, [.., b'e' | b'E', b'.', b'g'] | [.., b'i' | b'I', b'.', b'e'] | [.., b' ', b'v', b's'])
}
