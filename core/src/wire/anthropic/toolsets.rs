//! The API's rules for the results of the computer and browser toolsets.

use std::collections::HashSet;

use serde_json::Value;

use super::images::{MAX_IMAGE_TOKENS, image_tokens};
use crate::content::ToolCall;
use crate::util::json::type_of;

const MAX_TABS: usize = 100;
const MAX_STATE_CHANGES: usize = 200;
const MAX_SCREENSHOT_PIXELS: usize = 2576;

/// The exact text for a step that does not run because an earlier one failed.
pub(crate) fn halted_text(toolset: &str) -> &'static str {
    if toolset == "computer" {
        "Not executed: an earlier computer action in this turn failed."
    } else {
        "Not executed: an earlier action in this turn failed."
    }
}

/// Whether the call's result, if it succeeds, is one `browser_state` and nothing else.
#[inline]
pub(super) fn returns_only_state(call: &ToolCall<'_>) -> bool {
    call.toolset() == Some("browser") && matches!(&*call.name, "new_tab" | "switch_tab" | "close_tab" | "list_tabs")
}

/// The API scales other images down, but refuses these.
pub(super) fn check_screenshot(width: usize, height: usize) -> Result<(), String> {
    if width.max(height) > MAX_SCREENSHOT_PIXELS || image_tokens(width, height) > MAX_IMAGE_TOKENS {
        return Err(format!(
            "the screenshot is {width}x{height} pixels, and a toolset's limits are {MAX_SCREENSHOT_PIXELS} pixels a \
             side and {MAX_IMAGE_TOKENS} patches of 28x28; the program must scale it down"
        ));
    }
    Ok(())
}

pub(super) fn check_browser_state(member: &str, tabs: &[Value], changes: &[Value]) -> Result<(), String> {
    if tabs.len() > MAX_TABS || changes.len() > MAX_STATE_CHANGES {
        return Err(format!("a `browser_state` holds at most {MAX_TABS} tabs and {MAX_STATE_CHANGES} state changes"));
    }
    let mut ids: HashSet<&str> = HashSet::new();
    for tab in tabs {
        let (Some(id), true) = (tab["tab_id"].as_str(), tab["title"].is_string() && tab["url"].is_string()) else {
            return Err("each tab of a `browser_state` needs a `tab_id`, a `title` and a `url`, all strings".into());
        };
        ids.insert(id);
    }
    if ids.len() < tabs.len() {
        return Err("two tabs of its `browser_state` have one `tab_id`".into());
    }
    let active: Vec<&Value> = tabs.iter().filter(|tab| tab["active"] == true).collect();
    if !tabs.is_empty() && active.len() != 1 {
        return Err("exactly one tab of a `browser_state` must be `active`".into());
    }
    if member == "new_tab" {
        let opened: Vec<&Value> = changes.iter().filter(|change| type_of(change) == "tab_opened").collect();
        if !matches!((&opened[..], &active[..]), ([opened], [active]) if opened["tab_id"] == active["tab_id"]) {
            return Err("the result of `new_tab` needs one `tab_opened` state change, for the active tab".into());
        }
    }
    Ok(())
}
