//! The commands that the editor and the memory share.

use schemars::JsonSchema;
use serde::Deserialize;

use super::edits;
use super::folder::{Location, MAX_FILE_BYTES};

/// One flat object, which every API takes. So what each command needs is checked here.
#[derive(Deserialize, JsonSchema)]
#[schemars(description = "")]
pub(super) struct Arguments {
    /// For `view`: the first and the last line, from 1. A last line of -1 is the end.
    #[schemars(length(max = 2))]
    view_range: Option<Vec<i64>>,
    /// For `create`: all the text of the file.
    file_text: Option<String>,
    /// For `str_replace`: the text to replace. It must occur exactly once, with the same spaces.
    old_str: Option<String>,
    /// For `str_replace`: what takes its place. Leave it out to delete the text.
    new_str: Option<String>,
    /// For `insert`: the line to insert after, or 0 for the top.
    insert_line: Option<usize>,
    /// For `insert`: the lines to insert.
    insert_text: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Edit {
    Create,
    Replace,
    Insert,
}

/// An edit that is worked out, and not yet written.
pub(super) struct Change {
    /// `None` for a new file.
    pub(super) old: Option<String>,
    pub(super) new: String,
}

impl Arguments {
    pub(super) fn view_range(&self) -> Result<Option<&[i64]>, String> {
        match self.view_range.as_deref() {
            Some([_]) => Err("`view_range` needs two lines, the first and the last; -1 means the end".to_owned()),
            range => Ok(range),
        }
    }

    pub(super) fn plan(&self, edit: Edit, location: &Location<'_>) -> Result<Change, String> {
        let is_new = !location.check_writable()? && matches!(edit, Edit::Create);
        let old = if is_new { None } else { Some(location.read_text()?) };
        let new = self.apply(edit, old.as_deref().unwrap_or_default());
        let new = new.map_err(|fault| format!("{location} was not changed: {fault}"))?;
        if new.len() as u64 > MAX_FILE_BYTES {
            return Err(format!("{location} was not changed: it would pass the limit of {MAX_FILE_BYTES} bytes"));
        }
        Ok(Change { old, new })
    }

    fn apply(&self, edit: Edit, text: &str) -> Result<String, String> {
        match edit {
            Edit::Create => Ok(edits::overwrite(text, self.file_text.as_deref().ok_or("`create` needs `file_text`")?)),
            Edit::Replace => {
                let old = self.old_str.as_deref().ok_or("`str_replace` needs `old_str`")?;
                let new = self.new_str.as_deref().unwrap_or_default();
                // Otherwise a text under the wrong key would delete the old one.
                if new.is_empty() && self.file_text.iter().chain(&self.insert_text).any(|text| !text.is_empty()) {
                    return Err("`str_replace` takes its new text as `new_str`".to_owned());
                }
                edits::replace(text, old, new)
            }
            Edit::Insert => {
                // Earlier versions of the tool had `new_str` here.
                let new = self.insert_text.as_ref().or(self.new_str.as_ref()).ok_or("`insert` needs `insert_text`")?;
                edits::insert(text, self.insert_line.ok_or("`insert` needs `insert_line`")?, new)
            }
        }
    }
}

impl Change {
    pub(super) fn write(&self, location: &Location<'_>) -> Result<String, String> {
        location.write(&self.new)?;
        let done = if self.old.is_some() { "Changed" } else { "Created" };
        Ok(format!("{done} {location}. It has {} line(s).", self.new.lines().count()))
    }
}
