//! Turns a text or a name into the terms by which it is found.

use std::collections::HashSet;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

/// English words that say nothing of a subject. Among a few tools they would pass for rare ones.
const STOP_WORDS: &str = "\
    a about again also am an and any are as at be because been being both but by can could d did do does doing \
    during each for from further give had has have having he her here him his how i if in into is it its just know \
    let like ll m me more most my need nor not now of once only or other our own please provide re s same she should \
    so some such t tell than that the their them then there these they this those through to too us ve very want was \
    we were what when where which while who why will with would you your";
/// Words that start alike are often related, also where the English stemmer cannot tell.
const START_CHARS: usize = 4;
/// What a match of only such a start, or of one character, counts against that of a word.
const WEAK: f32 = 0.4;

/// Each with its weight. A term that comes twice is there twice.
pub(in crate::toolbox) fn terms(text: &str) -> Vec<(String, f32)> {
    // Accents go, and the rest is composed again, so that every way to type a word is the same.
    let plain: Vec<char> = text.nfkd().filter(|char| !('\u{300}'..='\u{36f}').contains(char)).nfc().collect();
    let mut terms = Vec::new();
    for run in plain.chunk_by(|one, other| class_of(*one) == class_of(*other)) {
        match class_of(run[0]) {
            Class::Letter => add_words(run, &mut terms),
            Class::Digit => terms.push((run.iter().collect(), 1.0)),
            Class::Unspaced => {
                terms.extend(run.windows(2).map(|pair| (pair.iter().collect(), 1.0)));
                // One ideograph is often a word, and one letter of Thai or kana is none.
                let singles = run.iter().filter(|char| run.len() == 1 || **char >= '\u{3400}');
                terms.extend(singles.map(|char| (char.to_string(), WEAK)));
            }
            Class::Other => {}
        }
    }
    terms
}

#[derive(PartialEq)]
enum Class {
    Letter,
    Digit,
    /// Of a script that does not mark where a word ends, or whose words take endings as Korean's do.
    Unspaced,
    Other,
}

fn class_of(char: char) -> Class {
    match u32::from(char) {
        // Thai, Lao, Tibetan, Burmese and Khmer; kana; ideographs; Hangul.
        0xE00..=0x109F | 0x1780..=0x17FF | 0x3041..=0x30FF | 0x3400..=0x9FFF | 0x20000..=0x3FFFF | 0xAC00..=0xD7AF => {
            Class::Unspaced
        }
        _ if char.is_numeric() => Class::Digit,
        _ if char.is_alphabetic() || unicode_normalization::char::is_combining_mark(char) => Class::Letter,
        _ => Class::Other,
    }
}

/// `getHTTPStatus` is three words. `GitHub` is two, and is also found as one.
fn add_words(letters: &[char], terms: &mut Vec<(String, f32)>) {
    let mut start = 0;
    for end in 1..letters.len() {
        let follows_lower = letters[end - 1].is_lowercase();
        // The `s` of `URLs` starts no word.
        let leads_lower = end + 2 < letters.len() && letters[end + 1].is_lowercase();
        if letters[end].is_uppercase() && (follows_lower || leads_lower) {
            add_word(&letters[start..end], terms);
            start = end;
        }
    }
    add_word(&letters[start..], terms);
    if start > 0 {
        add_word(letters, terms);
    }
}

fn add_word(letters: &[char], terms: &mut Vec<(String, f32)>) {
    let word = letters.iter().collect::<String>().to_lowercase();
    static STOPS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    if STOPS.contains(word.as_str()) {
        return;
    }
    if letters.len() >= START_CHARS {
        terms.push((word.chars().take(START_CHARS).chain(['*']).collect(), WEAK));
    }
    terms.push((Stemmer::new(Algorithm::English).stem(&word).into_owned(), 1.0));
}
