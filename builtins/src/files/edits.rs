//! Changes to a text. The model writes `\n`, and the text keeps its own line ends and its byte order mark.

use crate::util::shortened;

const BOM: char = '\u{feff}';
const MAX_LISTED_MATCHES: usize = 10;
/// Comparing lines is slow, so the search for a similar one stops at these.
const MAX_COMPARED_LINES: usize = 5000;
const MAX_COMPARED_BYTES: usize = 200;

pub(super) fn overwrite(old: &str, new: &str) -> String {
    let mut text = if new.contains('\r') { new.to_owned() } else { with_line_ends_of(old, new) };
    if old.starts_with(BOM) && !new.starts_with(BOM) {
        text.insert(0, BOM);
    }
    text
}

pub(super) fn replace(text: &str, old: &str, new: &str) -> Result<String, String> {
    if old.is_empty() {
        return Err("`old_str` is empty; give the text to replace, or use `insert`".to_owned());
    }
    let (plain, old) = (text.replace("\r\n", "\n"), old.replace("\r\n", "\n"));
    match matches(&plain, &old)[..] {
        [] => Err(format!("`old_str` was not found. {}", nearest(&plain, &old))),
        [start] => {
            let (start, end) = (offset_in(text, start), offset_in(text, start + old.len()));
            Ok([&text[..start], &with_line_ends_of(text, new), &text[end..]].concat())
        }
        ref starts => {
            let line_of = |start: &usize| (plain[..*start].matches('\n').count() + 1).to_string();
            let lines: Vec<String> = starts.iter().take(MAX_LISTED_MATCHES).map(line_of).collect();
            let more = if starts.len() > MAX_LISTED_MATCHES { " and more" } else { "" };
            Err(format!("`old_str` matches more than once, at lines {}{more}; add lines around it", lines.join(", ")))
        }
    }
}

pub(super) fn insert(text: &str, after_line: usize, new: &str) -> Result<String, String> {
    let body = text.strip_prefix(BOM).unwrap_or(text);
    let count = body.lines().count();
    if after_line > count {
        return Err(format!("`insert_line` is past the end; give 0 to {count}"));
    }
    let length: usize = body.split_inclusive('\n').take(after_line).map(str::len).sum();
    let (before, after) = text.split_at(text.len() - body.len() + length);
    let mut new = new.to_owned();
    if after_line > 0 && !before.ends_with('\n') {
        new.insert(0, '\n');
    } else if !new.ends_with('\n') {
        new.push('\n');
    }
    Ok([before, &with_line_ends_of(text, &new), after].concat())
}

/// `new`, with the line ends that most lines of `text` have.
fn with_line_ends_of(text: &str, new: &str) -> String {
    let plain = new.replace("\r\n", "\n");
    if 2 * text.matches("\r\n").count() > text.matches('\n').count() { plain.replace('\n', "\r\n") } else { plain }
}

/// Those that overlap count too.
fn matches(text: &str, wanted: &str) -> Vec<usize> {
    let step = wanted.chars().next().map_or(1, char::len_utf8);
    let (mut starts, mut from) = (Vec::new(), 0);
    while starts.len() <= MAX_LISTED_MATCHES
        && let Some(distance) = text[from..].find(wanted)
    {
        starts.push(from + distance);
        from += distance + step;
    }
    starts
}

/// Where a place is in `text`, from where it is once each `\r\n` has become `\n`.
fn offset_in(text: &str, plain_offset: usize) -> usize {
    let mut offset = plain_offset;
    for (place, _) in text.match_indices("\r\n") {
        if place >= offset {
            break;
        }
        offset += 1;
    }
    offset
}

/// Shows the lines that the model has probably meant.
fn nearest(text: &str, wanted: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let trimmed: Vec<&str> = lines.iter().map(|line| line.trim()).collect();
    // The longest line is the least likely to match by chance.
    let (before, longest) =
        wanted.lines().map(str::trim).enumerate().max_by_key(|(_, line)| line.len()).unwrap_or_default();
    let mut found = trimmed.iter().position(|line| line.contains(longest));
    if found.is_none() && longest.len() <= MAX_COMPARED_BYTES {
        let is_short = |line: &&str| line.len() <= MAX_COMPARED_BYTES;
        let candidates: Vec<&str> = trimmed.iter().copied().filter(is_short).take(MAX_COMPARED_LINES).collect();
        let closest = similar::get_close_matches(longest, &candidates, 1, 0.6);
        found = trimmed.iter().position(|line| closest.first() == Some(line));
    }
    let Some(found) = found else { return "No line is like it; `view` the file first".to_owned() };
    let first = found.saturating_sub(before);
    let mut shown = format!("It must match exactly, with its spaces. The nearest is at line {}:", first + 1);
    for (number, line) in (1..).zip(&lines).skip(first).take(wanted.lines().count().min(20)) {
        shown += &format!("\n{number:6}\t{}", shortened(line, 500));
    }
    shown
}
