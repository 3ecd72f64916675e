//! Builds the next request, one step for each field that the runner fills.

use serde_json::Value;

use super::settings::Settings;
use crate::conversation::Conversation;
use crate::toolbox::Toolbox;
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::message::{BlockRef, Kind, blocks_mut};

pub(super) fn build(settings: &Settings, conversation: &Conversation, raised_max_tokens: Option<u64>) -> Body {
    let mut body = settings.body.clone();
    let mut messages = conversation.messages().to_vec();
    tools(&mut body, &settings.turn.toolbox);
    tool_choice(&mut body, settings, conversation);
    mcp_servers(&mut body, &settings.turn.toolbox);
    container(&mut body, conversation);
    stale_thinking(&mut body, &mut messages, conversation);
    max_tokens(&mut body, raised_max_tokens);
    body.set_messages(messages);
    body
}

fn tools(body: &mut Body, toolbox: &Toolbox) {
    if !toolbox.definitions().is_empty() {
        body.set_tools(toolbox.definitions());
    }
}

fn tool_choice(body: &mut Body, settings: &Settings, conversation: &Conversation) {
    if let Some(choice) = &settings.tool_choice
        && !settings.turn.toolbox.definitions().is_empty()
    {
        let mut choice = choice.to_raw();
        // Once the first call is made, a forced choice would never let the model finish.
        if !conversation.is_at_start_of_turn() {
            choice.relax();
        }
        body.set_tool_choice(choice);
    }
}

fn mcp_servers(body: &mut Body, toolbox: &Toolbox) {
    if !toolbox.mcp_servers().is_empty() {
        body.add_mcp_servers(toolbox.mcp_servers());
    }
}

fn container(body: &mut Body, conversation: &Conversation) {
    if let Some(id) = conversation.container() {
        body.set_container(id);
    }
}

fn stale_thinking(body: &mut Body, messages: &mut Vec<Value>, conversation: &Conversation) {
    if !conversation.drops_stale_thinking() {
        return;
    }
    if !body.is_thinking_off() {
        body.ask_to_drop_stale_thinking();
        return;
    }
    // With thinking turned off there is no escape to ask for, so the blocks are not sent.
    messages.retain_mut(|message| match blocks_mut(message) {
        Some(blocks) => {
            blocks.retain(|block| BlockRef(block).kind() != Kind::Thinking);
            !blocks.is_empty()
        }
        None => true,
    });
}

fn max_tokens(body: &mut Body, raised: Option<u64>) {
    if let Some(tokens) = raised {
        body.set_max_tokens(tokens);
    }
}
