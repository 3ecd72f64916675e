//! Postgres as hosts set it up: with TLS, roles, replication and a pooler.

use std::time::Duration;

use sqlx::PgPool;
use toolwright::Store;
use toolwright_sql::SqlStore;

use crate::common::*;
use crate::databases::Database;
use crate::sql::put;

const DDL: &str = concat!(
    include_str!("../../sql/migrations/postgres/1_tables.sql"),
    include_str!("../../sql/migrations/postgres/2_recent_and_replication.sql"),
);

/// A new role with no rights, and the URL that logs in as it.
async fn role(database: &Database) -> (String, String) {
    let name = format!("role_{}", fastrand::u64(..));
    database.execute(&format!("CREATE ROLE {name} LOGIN PASSWORD 'test-password'")).await;
    let url = database.url.replace("//test:", &format!("//{name}:"));
    (name, url)
}

fn assert_lasting(error: toolwright::StoreError, words: &[&str]) {
    assert!(!error.to_string().contains("try again"), "{error}");
    assert_has(error, words);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_root_certificate_that_is_given_is_checked() {
    let (database, roots) = (Database::postgres().await, std::env::var("TOOLWRIGHT_ROOTS").unwrap());
    let connect = async |host: &str, mode: &str, root: &str| {
        SqlStore::connect(&format!("{}?sslmode={mode}&sslrootcert={root}", database.url.replace("127.0.0.1", host)))
            .await
    };
    let (right, wrong) = (format!("{roots}/right.crt"), format!("{roots}/wrong.crt"));
    for mode in ["allow", "prefer", "require", "verify-ca", "verify-full"] {
        put(&connect("localhost", mode, &right).await.unwrap(), mode, "Hello.").await;
        for root in [&wrong, "system"] {
            assert_lasting(connect("localhost", mode, root).await.unwrap_err(), &["UnknownIssuer", "`sslrootcert`"]);
        }
    }
    assert!(connect("127.0.0.1", "require", &right).await.is_ok());
    assert_lasting(connect("127.0.0.1", "verify-full", &right).await.unwrap_err(), &["this host's name"]);
    assert_lasting(connect("localhost", "require", "no-such.crt").await.unwrap_err(), &["exists, and may be read"]);
    assert!(SqlStore::connect(&format!("{}?sslmode=require", database.url)).await.is_ok());
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_role_that_cannot_create_tables_uses_the_published_ones() {
    for ddl in [DDL, include_str!("../fixtures/tables-1-postgres.sql")] {
        let database = Database::postgres().await;
        let (name, url) = role(&database).await;
        assert_lasting(SqlStore::connect(&url).await.unwrap_err(), &["`migrations/postgres`"]);

        database.execute(ddl).await;
        database
            .execute(&format!("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {name}"))
            .await;
        let saved = put(&SqlStore::connect(&url).await.unwrap(), "a", "Hello.").await;
        // A schema of its own comes first in its `search_path`, and must not get a second store.
        database.execute(&format!("CREATE SCHEMA AUTHORIZATION {name}")).await;
        assert_eq!(SqlStore::connect(&url).await.unwrap().read("a").await.unwrap(), Some(saved));
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn new_and_migrated_tables_work_under_logical_replication() {
    for tables in ["", include_str!("../fixtures/tables-1-postgres.sql")] {
        let database = Database::postgres().await;
        database.execute(&format!("{tables}; CREATE PUBLICATION everything FOR ALL TABLES")).await;
        let store = database.store().await;
        for owner in ["ada", "bob"] {
            let mut chat = store.open("a").await.unwrap();
            chat.conversation_mut().set_metadata("owner", owner);
            chat.close().await.unwrap();
        }
        assert!(store.delete("a").await.unwrap());
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_hosts_public_role_gets_no_transcripts() {
    let database = Database::postgres().await;
    database
        .execute("DROP ROLE IF EXISTS anon; CREATE ROLE anon; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon")
        .await;
    put(&database.store().await, "a", "Hello.").await;
    let pool = PgPool::connect(&database.url).await.unwrap();
    let read = sqlx::raw_sql("SET ROLE anon; SELECT * FROM toolwright_parts").execute(&pool).await;
    assert_has(read.unwrap_err(), &["permission denied"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_lasting_fault_names_its_repair() {
    let database = Database::postgres().await;
    put(&database.store().await, "a", "Hello.").await;
    database.execute(&format!("ALTER DATABASE {} SET default_transaction_read_only = on", database.name())).await;
    let replica = database.store().await;
    assert!(replica.read("a").await.unwrap().is_some());
    assert_lasting(replica.open("a").await.unwrap_err(), &["connect to the primary"]);

    let pooled = Database::pgbouncer().await;
    pooled.execute(&format!("CREATE DATABASE {}_latin ENCODING LATIN1 TEMPLATE template0", pooled.name())).await;
    let latin = SqlStore::connect(&format!("{}_latin", pooled.url)).await.unwrap();
    assert_lasting(latin.open("東京").await.unwrap_err(), &["the encoding UTF8"]);

    for (url, words) in [
        (format!("{}?options[search_path]=chats", pooled.url), "`ALTER ROLE`"),
        (format!("{}?sslmode=require", pooled.url), "`sslmode`"),
        (pooled.url.replace("test-password", "wrong"), "check the URL's user"),
    ] {
        assert_lasting(SqlStore::connect(&url).await.unwrap_err(), &[words]);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Postgres"]
async fn a_stricter_default_isolation_fails_no_save() {
    let database = Database::postgres().await;
    database
        .execute(&format!("ALTER DATABASE {} SET default_transaction_isolation = serializable", database.name()))
        .await;
    let store = database.store().await.lease(Duration::from_secs(3600));
    let mut chats = tokio::task::JoinSet::new();
    for id in 0..20 {
        let store = store.clone();
        chats.spawn(async move { put(&store, &id.to_string(), "Hello.").await.messages().len() });
    }
    assert_eq!(chats.join_all().await, [1; 20]);
}
