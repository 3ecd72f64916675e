//! One fenced write, whole or not at all.

use sqlx::SqlitePool;
use toolwright::serde_json::Value;
use toolwright::store::Changes;

use crate::database::Database;
use crate::postgres::Postgres;
use crate::text::labels;

/// A lower revision is an earlier write that was given up, and has come late.
const FENCE: &str = "UPDATE toolwright_conversations
    SET revision = $3, held_until = {now} + $4, updated_at = {now}, status = $5, metadata = coalesce($6, metadata)
    WHERE number = $1 AND fence = $2 AND revision < $3";

const WRITE_PARTS: &str = ", written AS (
    INSERT INTO toolwright_parts SELECT number, name, content FROM held, unnest($8, $9) AS part (name, content)
    ON CONFLICT (conversation, name) DO UPDATE SET content = excluded.content
)";

/// Each part is looked up by itself. Given `name = ANY(..)`, the planner reads all of the conversation's rows.
const REMOVE_PARTS: &str = ", removed AS (
    DELETE FROM toolwright_parts WHERE ctid = ANY(ARRAY(
        SELECT (SELECT ctid FROM toolwright_parts WHERE conversation = number AND name = gone) FROM held, unnest($7) AS gone
    ))
)";

const REPLACE_LABELS: &str =
    ", unlabelled AS (DELETE FROM toolwright_labels WHERE conversation = (SELECT number FROM held))
    , labelled AS (INSERT INTO toolwright_labels SELECT number, label FROM held, unnest($10) AS label)";

pub(crate) struct Write {
    pub(crate) number: i64,
    pub(crate) fence: i64,
    pub(crate) revision: i64,
    pub(crate) lease_millis: i64,
    pub(crate) changes: Changes,
}

impl Write {
    /// `false` if the lease is lost.
    pub(crate) async fn run(&self, database: &Database) -> sqlx::Result<bool> {
        let _turn = database.turn_to_write().await;
        match database {
            Database::Sqlite { pool, .. } => self.in_sqlite(database, pool).await,
            Database::Postgres(postgres) => self.in_postgres(database, postgres).await,
        }
    }

    /// One statement, since each more would cost two round trips.
    async fn in_postgres(&self, database: &Database, postgres: &Postgres) -> sqlx::Result<bool> {
        let (names, contents): (Vec<&str>, Vec<&str>) = self.changes.written().unzip();
        let removed: Vec<&str> = self.changes.removed().collect();
        // Most steps need neither, and planning them costs as much as the write.
        let remove = if removed.is_empty() { "" } else { REMOVE_PARTS };
        let relabel = if self.changes.metadata().is_none() { "" } else { REPLACE_LABELS };
        let sql =
            format!("WITH held AS ({FENCE} RETURNING number){WRITE_PARTS}{remove}{relabel} SELECT count(*) FROM held");
        let query = sqlx::query_as(database.sql(&sql))
            .bind(self.number)
            .bind(self.fence)
            .bind(self.revision)
            .bind(self.lease_millis)
            .bind(self.changes.status().as_str())
            .bind(self.metadata())
            .bind(removed)
            .bind(names)
            .bind(contents)
            .bind(self.changes.metadata().map(labels).unwrap_or_default());
        Ok(postgres.fetch::<(i64,)>(query).await? == [(1,)])
    }

    async fn in_sqlite(&self, database: &Database, pool: &SqlitePool) -> sqlx::Result<bool> {
        let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
        let fenced = sqlx::query(database.sql(FENCE))
            .bind(self.number)
            .bind(self.fence)
            .bind(self.revision)
            .bind(self.lease_millis)
            .bind(self.changes.status().as_str())
            .bind(self.metadata());
        if fenced.execute(&mut *transaction).await?.rows_affected() == 0 {
            return transaction.rollback().await.map(|()| false);
        }
        for name in self.changes.removed() {
            let remove = sqlx::query("DELETE FROM toolwright_parts WHERE conversation = $1 AND name = $2");
            remove.bind(self.number).bind(name).execute(&mut *transaction).await?;
        }
        for (name, content) in self.changes.written() {
            let write = sqlx::query("INSERT OR REPLACE INTO toolwright_parts VALUES ($1, $2, $3)");
            write.bind(self.number).bind(name).bind(content).execute(&mut *transaction).await?;
        }
        if let Some(metadata) = self.changes.metadata() {
            let unlabel = sqlx::query("DELETE FROM toolwright_labels WHERE conversation = $1");
            unlabel.bind(self.number).execute(&mut *transaction).await?;
            for label in labels(metadata) {
                let insert = sqlx::query("INSERT INTO toolwright_labels VALUES ($1, $2)");
                insert.bind(self.number).bind(label).execute(&mut *transaction).await?;
            }
        }
        transaction.commit().await.map(|()| true)
    }

    fn metadata(&self) -> Option<String> {
        self.changes.metadata().map(|metadata| Value::from(metadata.clone()).to_string())
    }
}
