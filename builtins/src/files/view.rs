//! Shows a file or a folder.

use std::io;

use cap_std::fs::Dir;
use toolwright_core::{Image, Output};

use super::folder::Location;
use crate::util::shortened;

/// Below a toolbox's cap, so that the way to go on is never cut off.
const MAX_VIEW_BYTES: usize = 50_000;
const MAX_LINE_CHARS: usize = 2000;
const MAX_ENTRIES: usize = 500;
const IMAGE_EXTENSIONS: [&str; 5] = ["gif", "jpeg", "jpg", "png", "webp"];

/// Whether a listing has the names that start with a dot.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hidden {
    Shown,
    LeftOut,
}

pub(super) fn view(location: &Location<'_>, range: Option<&[i64]>, hidden: Hidden) -> Result<Output, String> {
    if location.metadata()?.is_some_and(|metadata| metadata.is_dir()) {
        return Ok(listing(location, hidden).map_err(|error| location.explain(error))?.into());
    }
    let bytes = location.read()?;
    if !bytes.contains(&0) {
        let text = String::from_utf8_lossy(&bytes);
        let mut shown = numbered(text.trim_start_matches('\u{feff}'), range)?;
        if text.as_bytes() != bytes {
            shown += "[This file is not UTF-8. Some bytes are shown as \u{fffd}, and it cannot be edited.]";
        }
        return Ok(shown.into());
    }
    let image = Output::from(Image::bytes(&bytes));
    let extension = location.path.extension().unwrap_or_default();
    match image.fault() {
        None => Ok(image),
        Some(fault) if IMAGE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) => {
            Err(format!("{location} cannot be shown: {fault}"))
        }
        Some(_) => Err(format!("{location} is a binary or UTF-16 file of {} bytes, and cannot be shown", bytes.len())),
    }
}

fn numbered(text: &str, range: Option<&[i64]>) -> Result<String, String> {
    let count = text.lines().count();
    if count == 0 {
        return Ok("[The file is empty.]".to_owned());
    }
    let (first, last) = match range {
        Some(&[first, last]) => (usize::try_from(first).unwrap_or(1).max(1), usize::try_from(last).unwrap_or(count)),
        _ => (1, count),
    };
    if first > count.min(last) {
        return Err(format!("`view_range` has no line in it; the file has lines 1 to {count}, and -1 means the end"));
    }
    let mut shown = String::new();
    for (number, line) in (1..=last).zip(text.lines()).skip(first - 1) {
        if shown.len() > MAX_VIEW_BYTES {
            return Ok(format!("{shown}[The file has {count} lines. Go on with `view_range` [{number}, -1].]"));
        }
        shown += &format!("{number:6}\t{}\n", shortened(line, MAX_LINE_CHARS));
    }
    Ok(shown)
}

/// Two levels. The first comes whole before any of the second, so that one large folder does not hide the others.
fn listing(location: &Location<'_>, hidden: Hidden) -> io::Result<String> {
    let dir = location.dir.open_dir(location.path)?;
    let mut entries = entries_of(&dir, "", hidden)?;
    for folder in entries.clone().iter().filter(|entry| entry.ends_with('/')) {
        if entries.len() <= MAX_ENTRIES {
            entries
                .extend(dir.open_dir(folder).and_then(|inner| entries_of(&inner, folder, hidden)).unwrap_or_default());
        }
    }
    let which = if hidden == Hidden::Shown { "" } else { ", apart from hidden entries" };
    if entries.is_empty() {
        return Ok(format!("{location} is empty{which}."));
    }
    let more = if entries.len() > MAX_ENTRIES { "\n[There are more. View a folder to see its entries.]" } else { "" };
    entries.truncate(MAX_ENTRIES);
    entries.sort();
    Ok(format!("In {location}, two levels deep{which}:\n{}{more}", entries.join("\n")))
}

/// A folder ends in `/`. A link is not followed.
fn entries_of(dir: &Dir, prefix: &str, hidden: Hidden) -> io::Result<Vec<String>> {
    let mut entries = Vec::new();
    for entry in dir.entries()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if hidden == Hidden::Shown || !name.starts_with('.') {
            entries.push(format!("{prefix}{name}{}", if entry.file_type()?.is_dir() { "/" } else { "" }));
        }
    }
    entries.sort();
    Ok(entries)
}
