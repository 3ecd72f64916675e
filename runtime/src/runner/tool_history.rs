//! Keeps `tools` as it was first sent, and tells the model of changes in messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use toolwright_core::Toolbox;
use toolwright_core::internal::ToolboxExt;

use crate::conversation::ToolHistory;
use crate::window::Draft;
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::prefix::prefix_hash;
use crate::wire::anthropic::tool_changes::changes_to;
use crate::wire::anthropic::transcript::last_turn_start;

pub(super) fn start(draft: &mut Draft, toolbox: &Toolbox) {
    let first = Arc::new(toolbox.definitions().to_vec());
    draft.retrim(|trims, _| trims.tools = Some(ToolHistory { first, changes: BTreeMap::new() }));
}

/// Records how the toolbox differs from the tools that the model was last given. `false` if no message can say that.
pub(super) fn follow(draft: &mut Draft, toolbox: &Toolbox, body: &Body, transcript: &[Value]) -> bool {
    let Some(mut tools) = draft.view.trims().tools.clone() else { return false };
    // No reply is bound to a change after the last one, and a user's message may have followed it since.
    let summarized = draft.view.trims().summary.as_ref().map_or(0, |summary| summary.end + 1);
    tools.changes.split_off(&last_turn_start(transcript).max(summarized));
    let wanted = toolbox.definitions();
    let blocks = changes_to(&tools.first, tools.changes.values().flatten(), wanted, &|defined| {
        toolbox.fits_strict_limits(defined)
    });
    let Some(blocks) = blocks else { return false };
    if body.breakpoints(&tools.first) != body.breakpoints(wanted) {
        return false;
    }
    if !blocks.is_empty() {
        tools.changes.entry(transcript.len()).or_default().extend(blocks);
    }
    draft.fixed = body.size(&tools.first);
    draft.retrim(|trims, _| trims.tools = Some(tools));
    true
}

/// From here on `tools` is the toolbox's. Returns whether that changes it.
pub(super) fn end(draft: &mut Draft, toolbox: &Toolbox, body: &Body) -> bool {
    let Some(tools) = draft.view.trims().tools.clone() else { return false };
    draft.fixed = body.size(toolbox.definitions());
    draft.retrim(|trims, transcript| {
        trims.tools = None;
        if let Some(first) = tools.changes.keys().next() {
            trims.mark_stale_from(*first, transcript);
        }
    });
    let hash = |entries: &[Value]| prefix_hash(entries, &Value::Null).finish();
    hash(&tools.first) != hash(toolbox.definitions())
}
