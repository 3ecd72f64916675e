use pollster::block_on;
use serde_json::json;
use toolwright::{Call, Conversation, MemoryStore, Runner, ScriptedTransport, Store, Tool};

use crate::common::*;

fn runner() -> Runner<ScriptedTransport> {
    let key = |_, call: Call| std::future::ready(Ok(call.chat_key().unwrap().to_owned()));
    let tool = Tool::new("key", "", json!({ "type": "object" }), key).allow_short_description().ends_run();
    Runner::new(ScriptedTransport::new().call("key", json!({})), toolbox(tool), "claude-sonnet-5-6")
}

fn key_of(conversation: &mut Conversation) -> String {
    conversation.push_user("Go.").unwrap();
    block_on(runner().run(conversation)).unwrap().text().to_owned()
}

#[test]
fn each_chat_has_its_own_key_which_is_saved() {
    let mut conversation = Conversation::new();
    let (mut copy, key) = (conversation.clone(), key_of(&mut conversation));
    assert_ne!(key_of(&mut copy), key);
    assert_eq!(json!(conversation)["key"], key);
    assert_eq!(key_of(&mut serde_json::from_value(json!(conversation)).unwrap()), key);
    assert_eq!(Call::new("1", "key").chat_key(), None);

    let store = MemoryStore::new();
    let stored_key = || {
        let mut chat = block_on(store.open("ada")).unwrap();
        chat.conversation_mut().push_user("Go.").unwrap();
        block_on(runner().run_stored(&mut chat)).unwrap().text().to_owned()
    };
    assert_eq!(stored_key(), stored_key());
}
