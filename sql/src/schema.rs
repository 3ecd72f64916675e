//! Makes and migrates the tables, from the files in `migrations/`.

use toolwright::StoreError;
use toolwright::store::StoreErrorKind;

use crate::database::{Database, Param};
use crate::error::{Task, in_time, is_locked, is_not_permitted};

const VERSION: i64 = 1;

/// One step, for each database.
struct Migration {
    sqlite: &'static str,
    postgres: &'static str,
}

const TABLES: Migration = Migration {
    sqlite: include_str!("../migrations/sqlite/1_tables.sql"),
    postgres: include_str!("../migrations/postgres/1_tables.sql"),
};
const RECENT: Migration = Migration {
    sqlite: include_str!("../migrations/sqlite/2_recent.sql"),
    postgres: concat!(
        // Behind a backup's lock, this would hold up every worker.
        "SET LOCAL lock_timeout = '2s';",
        include_str!("../migrations/postgres/2_recent_and_replication.sql")
    ),
};

/// Once the tables are up to date, starting takes no lock, and no right to create any.
pub(crate) async fn migrate(database: &Database) -> Result<(), StoreError> {
    let version = in_time(Task::MakeTables, async {
        if !exists(database, "toolwright_schema").await? {
            apply(database, &TABLES).await?;
        }
        database.fetch::<(Option<i64>,)>("SELECT max(version) FROM toolwright_schema", &[]).await
    });
    match version.await?[..] {
        [(Some(VERSION),)] => in_time(Task::MakeTables, improve(database)).await,
        [(Some(version),)] if version > VERSION => {
            let message = format!(
                "the `toolwright_` tables have version {version}, and this toolwright-sql knows {VERSION}; upgrade it"
            );
            Err(StoreError::new(StoreErrorKind::NewerFormat, message))
        }
        _ => Err(StoreError::new(
            StoreErrorKind::Damaged,
            "`toolwright_schema` holds no valid version; restore it from a backup",
        )),
    }
}

/// The store works without this step, so a worker that may not or cannot take it now starts all the same.
async fn improve(database: &Database) -> sqlx::Result<()> {
    if exists(database, "toolwright_conversations_updated").await? {
        return Ok(());
    }
    match apply(database, &RECENT).await {
        Err(error) if is_not_permitted(&error) || is_locked(&error) => Ok(()),
        applied => applied,
    }
}

/// On Postgres it follows the whole `search_path`, as the queries do.
async fn exists(database: &Database, name: &str) -> sqlx::Result<bool> {
    let sql = match database {
        Database::Sqlite { .. } => "SELECT count(*) > 0 FROM sqlite_master WHERE name = $1",
        Database::Postgres(_) => "SELECT to_regclass($1) IS NOT NULL",
    };
    Ok(database.fetch::<(bool,)>(sql, &[Param::Text(name)]).await? == [(true,)])
}

async fn apply(database: &Database, migration: &Migration) -> sqlx::Result<()> {
    match database {
        Database::Sqlite { pool, .. } => {
            let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
            sqlx::raw_sql(migration.sqlite).execute(&mut *transaction).await?;
            transaction.commit().await
        }
        Database::Postgres(postgres) => {
            let mut transaction = postgres.begin().await?;
            sqlx::raw_sql("SELECT pg_advisory_xact_lock(8390047166194938217)").execute(&mut *transaction).await?;
            sqlx::raw_sql(migration.postgres).execute(&mut *transaction).await?;
            transaction.commit().await
        }
    }
}
