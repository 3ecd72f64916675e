//! Notices when `tools` or `system` is not what a conversation's thinking is bound to.

use serde_json::{Value, json};

use super::event::Event;
use super::settings::Settings;
use crate::conversation::{Change, Conversation};
use crate::wire::anthropic::message::Kind;

pub(super) fn track_prefix(settings: &Settings, conversation: &mut Conversation) {
    let hash = prefix_hash(settings.turn.toolbox.definitions(), settings.body.system());
    let has_changed = conversation.prefix_hash().is_some_and(|earlier| earlier != hash);
    conversation.apply(Change::SetPrefixHash(hash));
    if has_changed {
        // A model that never thought may refuse the `thinking` field that the escape needs.
        if conversation.blocks().any(|block| block.kind() == Kind::Thinking) {
            conversation.apply(Change::SetDropStaleThinking(true));
        }
        settings.emit(Event::ToolsOrSystemChanged);
    }
}

/// FNV-1a of the JSON. It is stored, so it must not be a hasher that may change between releases.
fn prefix_hash(tools: &[Value], system: &Value) -> String {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}", json!([tools, system]).to_string().bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}
