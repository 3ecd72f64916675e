use std::error::Error;
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use tokio::task::JoinSet;
use toolwright::store::{Listing, Query, StoreErrorKind, test_store};
use toolwright::{Conversation, RunError, Runner, ScriptedTransport, Stop, Store};
use toolwright_sql::SqlStore;

use crate::common::*;
use crate::databases::Database;
use crate::{allow, on_both, runner};

on_both!(
    passes_the_suite,
    workers_that_start_at_once_make_the_tables_once_and_one_gets_the_chat,
    a_lease_is_renewed_through_a_slow_tool,
    a_dropped_chat_lets_go,
    two_workers_cannot_both_resume_an_approval,
    damage_and_newer_formats_are_refused_by_name,
    a_write_that_fails_halfway_leaves_nothing,
    the_tables_of_version_1_open_whole,
    recent_chats_come_first_in_pages,
    many_chats_at_once_keep_their_own_messages,
);

const EXPIRE: &str = "UPDATE toolwright_conversations SET held_until = 0";

pub async fn put(store: &SqlStore, id: &str, text: &str) -> Conversation {
    let mut chat = store.open(id).await.unwrap();
    chat.conversation_mut().push_user(text).unwrap();
    let saved = chat.conversation().clone();
    chat.close().await.unwrap();
    saved
}

async fn passes_the_suite(database: Database) {
    let store = database.store().await;
    test_store(&store, async |_| assert_eq!(database.execute(EXPIRE).await, 1)).await.unwrap();
    for table in ["conversations", "parts", "labels"] {
        assert_eq!(database.execute(&format!("DELETE FROM toolwright_{table}")).await, 0, "{table}");
    }
    assert_eq!(store.open(&"x".repeat(513)).await.unwrap_err().kind(), StoreErrorKind::InvalidInput);

    let long: String = (0..9000).map(|_| fastrand::alphanumeric()).collect();
    let mut chat = store.open(&long[..512]).await.unwrap();
    chat.conversation_mut().set_metadata("notes", long.as_str());
    chat.close().await.unwrap();
    for (notes, found) in [(&long[..], 1), (&long[..8999], 0)] {
        assert_eq!(store.list(&Query::new().with_metadata("notes", notes)).await.unwrap().len(), found);
    }
}

async fn workers_that_start_at_once_make_the_tables_once_and_one_gets_the_chat(database: Database) {
    let mut workers = JoinSet::new();
    for _ in 0..8 {
        let url = database.url.clone();
        workers.spawn(async move { SqlStore::connect(&url).await.unwrap().open("a").await });
    }
    let opened = workers.join_all().await;
    assert_eq!(opened.iter().filter(|chat| chat.as_ref().is_err_and(|error| error.is_busy())).count(), 7, "{opened:?}");
    assert_eq!(database.execute("UPDATE toolwright_schema SET version = 1").await, 1);
}

async fn a_lease_is_renewed_through_a_slow_tool(database: Database) {
    let store = database.store().await.lease(Duration::from_millis(1500));
    let other = store.clone();
    let slow = tool_of("slow", move |_| {
        let store = other.clone();
        async move {
            tokio::time::sleep(Duration::from_millis(3500)).await;
            Ok(store.open("a").await.unwrap_err().to_string())
        }
    });
    let runner = Runner::new(ScriptedTransport::new().reply(calling(&["slow"])).text("Done."), toolbox(slow), "m");
    let mut chat = store.open("a").await.unwrap();
    chat.conversation_mut().push_user("Go.").unwrap();
    let chat = tokio::spawn(async move { runner.run_stored(&mut chat).await.map(|_| chat) }).await.unwrap().unwrap();
    assert_has(&chat.conversation().messages()[2], &["is open elsewhere"]);
    chat.close().await.unwrap();
}

async fn a_dropped_chat_lets_go(database: Database) {
    let store = database.store().await.lease(Duration::from_secs(3600));
    drop(store.open("a").await.unwrap());
    let reopening = async {
        while store.open("a").await.is_err() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), reopening).await.unwrap();
}

async fn two_workers_cannot_both_resume_an_approval(database: Database) {
    let (store, log) = (database.store().await, Log::default());
    let runner = runner(&log, &["refund"]);
    let mut first = store.open("a").await.unwrap();
    first.conversation_mut().push_user("NUL \0 stays.").unwrap();
    runner.run_stored(&mut first).await.unwrap();
    database.execute(EXPIRE).await;
    let mut second = database.store().await.open("a").await.unwrap();
    assert_eq!(second.conversation(), first.conversation());
    allow(first.conversation_mut(), "1");
    allow(second.conversation_mut(), "1");
    assert_has(runner.run_stored(&mut first).await.unwrap_err(), &["\"a\" has lapsed", "open it again"]);
    assert_eq!(runner.run_stored(&mut second).await.unwrap().stop(), &Stop::Finished);
    assert_eq!(log.events(), ["ask 1", "refund"]);
}

async fn damage_and_newer_formats_are_refused_by_name(database: Database) {
    let store = database.store().await;
    for (damage, words) in [
        ("UPDATE toolwright_parts SET content = '{\"role' WHERE name = 'm0'", "its part \"m0\" cannot be read"),
        ("DELETE FROM toolwright_parts WHERE name = 'm0'", "its part `m0` is missing"),
        ("UPDATE toolwright_parts SET content = '{\"version\":2}' WHERE name = 'state'", "upgrade toolwright"),
    ] {
        put(&store, "a", "Hello.").await;
        database.execute(damage).await;
        assert_has(store.open("a").await.unwrap_err(), &["conversation \"a\"", words]);
        assert!(store.delete("a").await.unwrap());
    }
    database.execute("UPDATE toolwright_schema SET version = 2").await;
    assert_eq!(SqlStore::connect(&database.url).await.unwrap_err().kind(), StoreErrorKind::NewerFormat);
}

async fn a_write_that_fails_halfway_leaves_nothing(database: Database) {
    let (store, log) = (database.store().await, Log::default());
    let before = put(&store, "a", "Go.").await;
    let (fail, mend) = if database.is_sqlite() {
        (
            "CREATE TRIGGER fail BEFORE INSERT ON toolwright_parts WHEN NEW.name = 'm2' BEGIN SELECT RAISE(ABORT, 'no'); END",
            "DROP TRIGGER fail",
        )
    } else {
        (
            "ALTER TABLE toolwright_parts ADD CONSTRAINT fail CHECK (name <> 'm2')",
            "ALTER TABLE toolwright_parts DROP CONSTRAINT fail",
        )
    };
    database.execute(fail).await;
    let runner = runner(&log, &["read"]);
    let mut chat = store.open("a").await.unwrap();
    assert!(matches!(runner.run_stored(&mut chat).await, Err(RunError::Store(_))));
    assert_eq!((store.read("a").await.unwrap(), log.events().len()), (Some(before), 0));

    database.execute(mend).await;
    runner.run_stored(&mut chat).await.unwrap();
    assert_eq!((store.read("a").await.unwrap().as_ref(), log.events().len()), (Some(chat.conversation()), 1));
}

/// Never change these files: they stand for what users have stored.
async fn the_tables_of_version_1_open_whole(database: Database) {
    let tables = if database.is_sqlite() {
        include_str!("../fixtures/tables-1-sqlite.sql")
    } else {
        include_str!("../fixtures/tables-1-postgres.sql")
    };
    database.execute(tables).await;
    database.execute(include_str!("../fixtures/tables-1-rows.sql")).await;
    let store = database.store().await;
    let listed = store.list(&Query::new().with_metadata("owner", "ada")).await.unwrap();
    assert_eq!(
        (listed[0].id(), listed[0].updated_at()),
        ("chat-1", std::time::UNIX_EPOCH + Duration::from_secs(1_798_000_000))
    );
    assert_eq!(put(&store, "chat-1", "Again.").await.messages()[0]["content"], "Hello.");
    // It fails unless the tables have been migrated.
    database.execute("DROP INDEX toolwright_conversations_updated").await;
}

async fn recent_chats_come_first_in_pages(database: Database) {
    let store = database.store().await;
    for (id, time) in [("a", 3), ("b", 1), ("c", 2), ("d", 2)] {
        put(&store, id, "Hello.").await;
        database.execute(&format!("UPDATE toolwright_conversations SET updated_at = {time} WHERE id = '{id}'")).await;
    }
    let ids = |listings: &[Listing]| listings.iter().map(Listing::id).collect::<String>();
    let query = Query::new().with_limit(2);
    let first = store.list_recent(&query, None).await.unwrap();
    let second = store.list_recent(&query, first.last()).await.unwrap();
    assert_eq!([ids(&first), ids(&second)], ["ad", "cb"]);

    store.open("c").await.unwrap().close().await.unwrap();
    put(&store, "b", "Again.").await;
    assert_eq!(ids(&store.list_recent(&Query::new(), None).await.unwrap()), "badc");
}

async fn many_chats_at_once_keep_their_own_messages(database: Database) {
    let (store, mut chats) = (database.store().await, JoinSet::new());
    for number in 0..50 {
        let (store, id) = (store.clone(), format!("chat-{number}"));
        chats.spawn(async move {
            for _ in 0..3 {
                let saved = put(&store, &id, &id).await;
                assert!(!store.delete(&format!("no-{id}")).await.unwrap());
                assert_eq!(store.read(&id).await.unwrap(), Some(saved));
            }
        });
    }
    chats.join_all().await;
    assert_eq!(store.list(&Query::new()).await.unwrap().len(), 50);
}

#[test]
fn the_locked_sqlite_has_the_fix_for_the_wal_race() {
    assert!(rusqlite::version_number() >= 3_051_003, "{}", rusqlite::version());
}

#[tokio::test]
async fn a_read_only_file_of_version_1_is_read_and_a_write_names_the_repair() {
    let database = Database::sqlite().await;
    let saved = put(&database.store().await, "a", "Hello.").await;
    database.execute("DROP INDEX toolwright_conversations_updated").await;
    let pool = sqlx::SqlitePool::connect(&format!("{}?mode=ro", database.url)).await.unwrap();
    let store = SqlStore::from_sqlite_pool(pool).await.unwrap();
    assert_eq!(store.read("a").await.unwrap(), Some(saved));
    assert_has(store.open("a").await.unwrap_err(), &["the file is read-only"]);
}

#[tokio::test]
async fn a_full_disk_says_so_and_the_applications_pool_is_used() {
    let folder = tempfile::tempdir().unwrap();
    let options = SqliteConnectOptions::new().filename(folder.path().join("app.db")).create_if_missing(true);
    let pool = SqlitePoolOptions::new().max_connections(1).connect_with(options.foreign_keys(false)).await.unwrap();
    let store = SqlStore::from_sqlite_pool(pool.clone()).await.unwrap();
    let before = put(&store, "a", "Hello.").await;
    sqlx::raw_sql("PRAGMA max_page_count = 30").execute(&pool).await.unwrap();
    let mut chat = store.open("a").await.unwrap();
    chat.conversation_mut().push_user("x".repeat(500_000)).unwrap();
    assert_has(chat.save().await.unwrap_err(), &["cannot save conversation \"a\"", "disk is full", "free some space"]);
    assert_eq!(store.read("a").await.unwrap(), Some(before));

    sqlx::raw_sql("PRAGMA max_page_count = 100000").execute(&pool).await.unwrap();
    chat.close().await.unwrap();
    assert_eq!(store.read("a").await.unwrap().unwrap().messages().len(), 2);
}

#[tokio::test]
async fn a_database_in_memory_needs_no_file() {
    let store = SqlStore::connect("sqlite::memory:").await.unwrap();
    assert_eq!(Some(put(&store, "a", "Hello.").await), store.read("a").await.unwrap());
}

#[tokio::test]
async fn a_bad_url_gives_the_repair_and_never_the_password() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (url, words) in [
        (format!("postgres://ada:hunter2@{closed}/chats"), "cannot connect to Postgres at 127.0.0.1"),
        (format!("postgres://{closed}/chats?password=hunter2&sslmode=hunter2"), "not valid"),
        (format!("postgres://ada:hunter2/x@{closed}/chats"), "percent-encode"),
        (format!("postgres://ada:12#hunter2@{closed}/chats"), "percent-encode"),
        (format!("mysql://ada:hunter2@{closed}/chats"), "neither `sqlite:` nor `postgres:`"),
        ("sqlite://chats.db?key=hunter2".into(), "a parameter is not valid"),
        ("sqlite:///no/such/folder/chats.db".into(), "its folder exists"),
    ] {
        let error = SqlStore::connect(&url).await.unwrap_err();
        assert_has(&error, &[words]);
        assert!(!format!("{error} {error:?} {:?}", error.source()).contains("hunter2"), "{error:?}");
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_lost_connection_is_an_error_and_the_chat_goes_on_once_it_is_back() {
    let database = Database::postgres().await;
    let wrong = SqlStore::connect(&database.url.replace("test-password", "hunter2")).await.unwrap_err();
    assert!(wrong.to_string().contains("check the URL's user") && !format!("{wrong:?}").contains("hunter2"));

    let store = SqlStore::from_postgres_pool(sqlx::PgPool::connect(&database.url).await.unwrap()).await.unwrap();
    assert!(!format!("{store:?}").contains("test-password"));
    let before = put(&store, "a", "Hello.").await;
    database
        .execute(
            "CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS
             $$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(5); RETURN NEW; END $$;
             CREATE TRIGGER hang_up AFTER INSERT ON toolwright_parts FOR EACH ROW EXECUTE FUNCTION hang_up()",
        )
        .await;
    let mut chat = store.open("a").await.unwrap();
    chat.conversation_mut().push_user("Again.").unwrap();
    assert_has(chat.save().await.unwrap_err(), &["cannot save conversation \"a\"", "try again"]);
    assert_eq!(store.read("a").await.unwrap(), Some(before));
    database.execute("DROP TRIGGER hang_up ON toolwright_parts").await;
    chat.close().await.unwrap();
    assert_eq!(store.read("a").await.unwrap().unwrap().messages().len(), 2);
}
