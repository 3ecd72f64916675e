//! What every store must do, as a test.

use serde_json::{Value, json};
use toolwright_core::BoxError;

use super::api::Store;
use super::error::{StoreError, StoreErrorKind};
use super::lease::Lease;
use super::listing::{Listing, Query, Status};
use crate::conversation::Conversation;

type Checked = Result<(), BoxError>;

/// Checks that an empty store keeps the rules of [`Store`] and [`Lease`]. It needs the feature `store-tests`.
///
/// `expire` must make the lease on an id lapse at once, as if its holder had died. The store's own
/// leases must last longer than this test.
///
/// ```
/// # pollster::block_on(async {
/// let store = toolwright::MemoryStore::new();
/// toolwright::store::test_store(&store, async |id| store.expire(id)).await.unwrap();
/// # });
/// ```
///
/// # Errors
///
/// The first rule that the store breaks.
pub async fn test_store(store: &impl Store, expire: impl AsyncFn(&str)) -> Result<(), BoxError> {
    let about = |topic: &'static str| move |error: BoxError| BoxError::from(format!("{topic}: {error}"));
    saves_whole(store).await.map_err(about("saving"))?;
    keeps_any_id_apart(store).await.map_err(about("ids"))?;
    has_one_holder(store).await.map_err(about("leases"))?;
    fences(store, &expire).await.map_err(about("fencing"))?;
    lists(store).await.map_err(about("listing"))
}

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(format!("the store breaks this rule: {rule}").into()) }
}

fn fails_as<T>(result: Result<T, StoreError>, kind: StoreErrorKind) -> bool {
    result.is_err_and(|error| error.kind() == kind)
}

/// Ends in two results, of which the second call waits for approval.
fn paused_conversation() -> Result<Conversation, BoxError> {
    let call = |id: &str| json!({ "type": "tool_use", "id": id, "name": "refund", "input": {} });
    let result = |id: &str| json!({ "type": "tool_result", "tool_use_id": id, "content": "NUL \0, ' and é" });
    let saved = |id: &str, input: Value, state: Value| json!({ "id": id, "name": "refund", "toolset": null, "caller": "direct", "input": input, "state": state });
    let done = json!({ "done": { "result": result("a"), "failure": null } });
    Ok(serde_json::from_value(json!({
        "version": 1,
        "messages": [
            { "role": "user", "content": "x".repeat(300_000) },
            { "role": "assistant", "content": [call("a"), call("b")] },
            { "role": "user", "content": [result("a"), result("b")] },
        ],
        "container": "c1",
        "paused": {
            "version": 1,
            "calls": [saved("a", Value::Null, done), saved("b", json!({}), json!("pending"))],
            "server_call_pending": false,
        },
        "prefix_hash": null,
        "drop_stale_thinking": false,
        "answered": false,
    }))?)
}

async fn put(store: &impl Store, id: &str, change: impl FnOnce(&mut Conversation) -> Checked) -> Checked {
    let mut chat = store.open(id).await?;
    change(chat.conversation_mut())?;
    let expected = chat.conversation().clone();
    chat.close().await?;
    require(store.read(id).await? == Some(expected), "`read` gives what was saved")
}

async fn saves_whole(store: &impl Store) -> Checked {
    store.open("whole").await?.close().await?;
    require(store.read("whole").await?.is_none(), "a conversation exists only from its first write on")?;
    require(store.list(&Query::new()).await?.is_empty(), "an id that was only opened is not listed")?;
    let paused = paused_conversation()?;
    put(store, "whole", |conversation| {
        conversation.clone_from(&paused);
        Ok(())
    })
    .await?;
    put(store, "whole", |conversation| require(*conversation == paused, "`open` gives what was saved")).await?;
    put(store, "whole", |conversation| Ok(conversation.truncate(1)?)).await?;
    put(store, "whole", |conversation| Ok(conversation.edit(|messages| messages[0]["content"] = json!("Short."))?))
        .await?;
    require(store.delete("whole").await?, "`delete` says that there was one")?;
    require(store.read("whole").await?.is_none(), "a deleted conversation is gone")?;
    require(!store.delete("whole").await?, "`delete` says that there was none")
}

async fn keeps_any_id_apart(store: &impl Store) -> Checked {
    let ids = ["a", "A", "a ", "a%", "a_", "a\0", "a\\0", "a\\", "'; DROP TABLE x; --", "日本"];
    for id in ids {
        put(store, id, |conversation| Ok(conversation.push_user(format!("I am {id}."))?)).await?;
    }
    let listed = store.list(&Query::new()).await?;
    for id in ids {
        require(store.read(id).await?.is_some_and(|one| one.messages().len() == 1), "ids that differ stay apart")?;
        require(store.listing(id).await?.is_some_and(|one| one.id() == id), "a list can start after any text")?;
        require(listed.iter().any(|listing| listing.id() == id), "an id is listed as it was given")?;
        store.delete(id).await?;
    }
    Ok(())
}

async fn has_one_holder(store: &impl Store) -> Checked {
    let mut chat = store.open("held").await?;
    require(fails_as(store.open("held").await, StoreErrorKind::Busy), "a new conversation has one holder")?;
    chat.conversation_mut().push_user("Hello.")?;
    chat.save().await?;
    require(fails_as(store.open("held").await, StoreErrorKind::Busy), "a saved conversation has one holder")?;
    require(fails_as(store.delete("held").await, StoreErrorKind::Busy), "a held conversation is not deleted")?;
    require(store.read("held").await?.is_some(), "a held conversation can be read")?;
    require(store.list(&Query::new()).await?.iter().all(Listing::is_held), "a held conversation is listed as held")?;
    store.open("other").await?.close().await?;
    chat.close().await?;
    require(store.delete("held").await?, "`close` lets the next in at once")
}

async fn fences(store: &impl Store, expire: &impl AsyncFn(&str)) -> Checked {
    for deletes in [false, true] {
        let mut frozen = store.open("fenced").await?;
        frozen.conversation_mut().push_user("Before.")?;
        frozen.save().await?;
        expire("fenced").await;
        if deletes {
            store.delete("fenced").await?;
        }
        let mut next = store.open("fenced").await?;
        next.conversation_mut().push_user("Next.")?;
        next.save().await?;

        frozen.conversation_mut().push_user("Too late.")?;
        require(fails_as(frozen.close().await, StoreErrorKind::LeaseLost), "an earlier lease cannot write")?;
        require(
            fails_as(store.open("fenced").await, StoreErrorKind::Busy),
            "an earlier lease cannot release a later one",
        )?;
        require(store.read("fenced").await?.as_ref() == Some(next.conversation()), "a refused write changes nothing")?;
        next.close().await?;
        store.delete("fenced").await?;
    }
    let (lease, _) = store.acquire("fenced").await?;
    lease.confirm().await?;
    lease.release().await?;
    require(fails_as(lease.confirm().await, StoreErrorKind::LeaseLost), "a released lease is not confirmed")
}

async fn lists(store: &impl Store) -> Checked {
    for (id, owner) in [("c", "ada"), ("a", "ada\0"), ("b", "bob")] {
        put(store, id, |conversation| {
            match id {
                "a" => conversation.push_user("Hello.")?,
                "b" => *conversation = paused_conversation()?,
                _ => {}
            }
            conversation.set_metadata("owner", owner);
            conversation.set_metadata("team", 7);
            Ok(())
        })
        .await?;
    }
    let finds = async |query: Query, ids: &[&str], rule: &str| -> Checked {
        require(store.list(&query).await?.iter().map(Listing::id).eq(ids.iter().copied()), rule)
    };
    finds(Query::new(), &["a", "b", "c"], "a list is in the order of the ids").await?;
    finds(Query::new().with_after("a").with_limit(1), &["b"], "a list has pages").await?;
    for (status, id) in [(Status::Unfinished, "a"), (Status::AwaitingApproval, "b"), (Status::Idle, "c")] {
        finds(Query::new().with_status(status), &[id], "a list finds by status").await?;
    }
    finds(Query::new().with_metadata("team", 7).with_metadata("owner", "ada"), &["c"], "all metadata must match")
        .await?;
    finds(Query::new().with_metadata("team", "7"), &[], "a number is no string").await?;
    put(store, "c", |conversation| {
        conversation.set_metadata("owner", "bob");
        Ok(())
    })
    .await?;
    put(store, "c", |conversation| Ok(conversation.push_user("Hello.")?)).await?;
    finds(Query::new().with_metadata("owner", "ada"), &[], "old metadata no longer matches").await?;
    finds(Query::new().with_metadata("owner", "bob"), &["b", "c"], "metadata outlasts other writes").await?;

    let mut by_time = store.list(&Query::new()).await?;
    by_time.sort_by(|a, b| b.recency().cmp(&a.recency()));
    require(store.list_recent(&Query::new(), None).await? == by_time, "a recent list starts with the last write")?;
    let second = store.list_recent(&Query::new().with_limit(1), by_time.first()).await?;
    require(second == by_time[1..2], "a recent list has pages")?;

    for listing in store.list(&Query::new()).await? {
        require(
            listing.metadata().get("team") == Some(&json!(7)) && !listing.is_held(),
            "a listing has the metadata, and is not held",
        )?;
        store.delete(listing.id()).await?;
    }
    Ok(())
}
