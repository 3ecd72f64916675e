use pollster::block_on;
use toolwright::{MemoryStore, Store};

use super::*;
use crate::api::{Api, Edits};

#[test]
fn a_hook_and_an_edit_redact_what_is_kept() {
    let text = format!("{} key-1 card-2 {}", log(9000), log(9000));
    let tools =
        builder(returning("build", text)).after_call(|_, result, _| result.map_text(|text| text.replace("key-1", "*")));
    let (script, mut conversation) =
        (ScriptedTransport::new().call("build", json!({})).text("Done."), Conversation::new());
    ask(&runner(script, tools.build().unwrap()), &mut conversation);
    let find = |conversation: &Conversation| read(conversation, json!({ "id": "toolu_1", "find": "failed * " }));
    assert_has(find(&conversation), &["failed * card-2"]);

    let redact = |messages: &mut Vec<Value>| {
        *messages = serde_json::from_str(&json!(messages).to_string().replace("card-2", "#")).unwrap();
    };
    conversation.edit(redact).unwrap();
    assert_has(find(&conversation), &["failed * #"]);
    assert!(!json!(conversation).to_string().contains("card-2"));
}

#[test]
fn past_the_limit_both_ends_are_kept() {
    let (conversation, sent) = chat_with(format!("start{}end", "x".repeat(21_000_000)));
    let kept = content(&conversation.messages()[2]["content"][0]);
    assert!(kept.len() <= 20_000_000 && kept.contains("the result was 21000008 bytes long"));
    assert!(content(&sent).starts_with("start") && content(&sent).ends_with("end"));
}

#[test]
fn a_store_has_it_once_and_another_worker_reads_it() {
    let (store, tools) = (MemoryStore::new(), || toolbox(returning("build", log(20_000))));
    let turn = |script: ScriptedTransport| {
        let mut chat = block_on(store.open("ada")).unwrap();
        chat.conversation_mut().push_user("Go on.").unwrap();
        block_on(runner(script.clone().text("Done."), tools()).run_stored(&mut chat)).unwrap();
        block_on(chat.close()).unwrap();
        last_sent(&script)
    };
    turn(ScriptedTransport::new().call("build", json!({})));
    let found = turn(ScriptedTransport::new().call("read_result", json!({ "id": "toolu_1", "find": "step 9999 " })));
    assert_has(found, &["step 10000"]);
    let parts = block_on(store.read_parts("ada")).unwrap();
    assert_eq!(parts.values().filter(|part| part.contains("step 5000 ")).count(), 1);
}

#[test]
fn a_cleared_result_is_read_again_and_thinking_stays_valid() {
    let mut api = Api::new(20_000, Edits::Refuses);
    api.thinks = true;
    let paging = runner(api.clone(), toolbox(returning("lookup", log(500)))).page_results(4000).context_window(20_000);
    let mut conversation = Conversation::new();
    for _ in 0..14 {
        ask(&paging, &mut conversation);
    }
    let id = conversation.messages()[2]["content"][0]["tool_use_id"].as_str().unwrap().to_owned();
    assert_has(
        api.seen(),
        &[&format!("5900 bytes of text from `lookup`. To see it again, call `read_result` with the id `{id}`")],
    );
    assert_has(read(&conversation, json!({ "id": id, "find": "step 250 " })), &["step 251"]);

    ask(&paging.page_results(600), &mut conversation);
    assert!(api.stats().refusals.iter().all(|refusal| refusal.starts_with("context_management")));
}
