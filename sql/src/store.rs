//! [`SqlStore`], and its queries.

use std::fmt;
use std::time::{Duration, SystemTime};

use sqlx::{PgPool, SqlitePool};
use toolwright::store::{Listing, Parts, Query, Status};
use toolwright::{Chat, Store, StoreError, serde_json};

use crate::connect::connect;
use crate::database::{Database, on_pool};
use crate::error::{Task, detached, in_time};
use crate::in_flight::InFlight;
use crate::lease::SqlLease;
use crate::schema::migrate;
use crate::text::{escape_id, id_column, labels, unescape_id};

const SHORTEST_LEASE: Duration = Duration::from_millis(100);
const LONGEST_LEASE: Duration = Duration::from_secs(365 * 24 * 3600);

const ACQUIRE: &str = "INSERT INTO toolwright_conversations (id, held_until) VALUES ($1, {now} + $2)
    ON CONFLICT (id) DO UPDATE SET fence = toolwright_conversations.fence + 1, revision = 0, held_until = {now} + $2
    WHERE toolwright_conversations.held_until <= {now}
    RETURNING number, fence";
const READ: &str = "SELECT name, content FROM toolwright_parts
    WHERE conversation = (SELECT number FROM toolwright_conversations WHERE id = $1)";
const DELETE: &str = "DELETE FROM toolwright_conversations WHERE id = $1 AND held_until <= {now} RETURNING status";
const IS_HELD: &str = "SELECT number FROM toolwright_conversations WHERE id = $1";

/// A [`Store`] in SQLite or Postgres. It clones cheaply. The [crate's page](crate) has an example.
#[derive(Clone)]
#[must_use]
pub struct SqlStore {
    database: Database,
    lease: Duration,
}

impl SqlStore {
    /// Connects to `sqlite://path`, `sqlite::memory:` or `postgres://user:password@host/database`. It
    /// makes the SQLite file and the tables if they are missing, safely if several workers start at once.
    ///
    /// # Errors
    ///
    /// If the URL is neither, the database cannot be reached, or a later release has made its tables.
    /// No error holds the password.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        Self::new(connect(url).await?).await
    }

    /// Uses a pool that the application has already, and makes the tables in its current schema.
    ///
    /// An open chat holds no connection. If the pool stays exhausted for longer than a lease, leases lapse.
    ///
    /// # Errors
    ///
    /// As [`connect`](Self::connect).
    pub async fn from_postgres_pool(pool: PgPool) -> Result<Self, StoreError> {
        Self::new(Database::Postgres(pool)).await
    }

    /// As [`from_postgres_pool`](Self::from_postgres_pool). The pool's settings stay, so turn on WAL yourself.
    ///
    /// # Errors
    ///
    /// As [`connect`](Self::connect).
    pub async fn from_sqlite_pool(pool: SqlitePool) -> Result<Self, StoreError> {
        Self::new(Database::sqlite(pool)).await
    }

    /// Sets how long a dead worker's conversations stay held: 30 seconds by default, and at least 0.1.
    ///
    /// It does not bound a run. A task renews the lease three times in each period while the chat is open.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: lease.clamp(SHORTEST_LEASE, LONGEST_LEASE), ..self }
    }

    /// The same as [`Store::open`], without importing that trait.
    ///
    /// # Errors
    ///
    /// As there, and if the id is longer than 512 bytes.
    pub async fn open(&self, id: &str) -> Result<Chat, StoreError> {
        Store::open(self, id).await
    }

    async fn new(database: Database) -> Result<Self, StoreError> {
        migrate(&database).await?;
        Ok(Self { database, lease: Duration::from_secs(30) })
    }
}

impl Store for SqlStore {
    type Lease = SqlLease;

    async fn list(&self, query: &Query) -> Result<Vec<Listing>, StoreError> {
        let (store, query) = (self.clone(), query.clone());
        detached(Task::List, async move { store.list_now(&query).await }).await
    }

    async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        let (store, own, _in_flight) = (self.clone(), id.to_owned(), InFlight::after_others(id).await);
        detached(Task::Delete(id), async move { store.delete_now(&own).await }).await
    }

    async fn acquire(&self, id: &str) -> Result<(SqlLease, Parts), StoreError> {
        let (store, own, in_flight) = (self.clone(), id.to_owned(), InFlight::after_others(id).await);
        // If the caller is gone, the lease is dropped first, and its release takes over from `in_flight`.
        let acquiring = async move { Ok((store.acquire_now(&own).await?, in_flight)) };
        Ok(detached(Task::Open(id), acquiring).await?.0)
    }

    async fn read_parts(&self, id: &str) -> Result<Parts, StoreError> {
        let (store, own) = (self.clone(), id.to_owned());
        detached(Task::Read(id), async move { store.read_now(&own).await }).await
    }
}

impl SqlStore {
    async fn list_now(&self, query: &Query) -> Result<Vec<Listing>, StoreError> {
        let mut sql = String::from(
            "SELECT id, status, metadata, held_until > {now}, updated_at FROM toolwright_conversations
             WHERE status IS NOT NULL",
        );
        // Only the numbers of the parameters go into the text.
        let mut values: Vec<String> = Vec::new();
        let mut require = |condition: &str, value: String| {
            values.push(value);
            sql.push_str(&condition.replace('?', &format!("${}", values.len() + 1)));
        };
        if let Some(status) = query.status() {
            require(" AND status = ?", status.as_str().to_owned());
        }
        if let Some(id) = query.after() {
            require(" AND id > ?", escape_id(id));
        }
        for label in labels(query.metadata()) {
            let condition = " AND number IN (SELECT conversation FROM toolwright_labels
                WHERE substr(label, 1, 200) = substr(?, 1, 200) AND label = ?)";
            require(condition, label);
        }
        sql.push_str(" ORDER BY id LIMIT $1");

        let limit = i64::try_from(query.limit()).unwrap_or(i64::MAX);
        let rows: Vec<(String, String, String, bool, i64)> = in_time(Task::List, async {
            on_pool!(self.database, |pool| {
                let mut statement = sqlx::query_as(self.database.sql(&sql)).bind(limit);
                for value in &values {
                    statement = statement.bind(value);
                }
                statement.fetch_all(pool).await
            })
        })
        .await?;
        Ok(rows.into_iter().map(listing).collect())
    }

    async fn delete_now(&self, id: &str) -> Result<bool, StoreError> {
        let (database, column) = (&self.database, id_column(id)?);
        let deleted: Option<Option<String>> = in_time(Task::Delete(id), async {
            let _turn = database.turn_to_write().await;
            on_pool!(database, |pool| sqlx::query_scalar(database.sql(DELETE))
                .bind(&column)
                .fetch_all(pool)
                .await
                .map(first))
        })
        .await?;
        if let Some(status) = deleted {
            return Ok(status.is_some());
        }
        let held: Option<i64> = in_time(Task::Delete(id), async {
            on_pool!(database, |pool| sqlx::query_scalar(IS_HELD).bind(&column).fetch_optional(pool).await)
        })
        .await?;
        if held.is_some() { Err(StoreError::busy(id)) } else { Ok(false) }
    }

    async fn acquire_now(&self, id: &str) -> Result<(SqlLease, Parts), StoreError> {
        let (database, column) = (&self.database, id_column(id)?);
        let (asked_at, millis) = (std::time::Instant::now(), self.lease.as_millis() as i64);
        let row: Option<(i64, i64)> = in_time(Task::Open(id), async {
            let _turn = database.turn_to_write().await;
            on_pool!(database, |pool| {
                sqlx::query_as(database.sql(ACQUIRE)).bind(&column).bind(millis).fetch_all(pool).await.map(first)
            })
        })
        .await?;
        let (number, fence) = row.ok_or_else(|| StoreError::busy(id))?;
        let lease = SqlLease::start(database.clone(), id, (number, fence), self.lease, asked_at);
        Ok((lease, self.read_now(id).await?))
    }

    async fn read_now(&self, id: &str) -> Result<Parts, StoreError> {
        let column = id_column(id)?;
        let rows: Vec<(String, String)> = in_time(Task::Read(id), async {
            on_pool!(self.database, |pool| sqlx::query_as(READ).bind(&column).fetch_all(pool).await)
        })
        .await?;
        Ok(rows.into_iter().collect())
    }
}

/// SQLite commits a statement only once all its rows are read, so one that writes is always read to its end.
fn first<T>(rows: Vec<T>) -> Option<T> {
    rows.into_iter().next()
}

/// A row that cannot be read is listed as failed, so that it hides no other.
fn listing((id, status, metadata, is_held, updated_at): (String, String, String, bool, i64)) -> Listing {
    let id = unescape_id(&id);
    let (status, metadata) = match (Status::from_name(&status), serde_json::from_str(&metadata)) {
        (Some(status), Ok(metadata)) => (status, metadata),
        (_, metadata) => (Status::Failed, metadata.unwrap_or_default()),
    };
    let since_epoch = Duration::from_millis(updated_at.try_into().unwrap_or(0));
    let updated_at = SystemTime::UNIX_EPOCH.checked_add(since_epoch).unwrap_or(SystemTime::UNIX_EPOCH);
    Listing::new(id, status, metadata, is_held, updated_at)
}

/// Without the pool, whose options hold the password.
impl fmt::Debug for SqlStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SqlStore").field("lease", &self.lease).finish_non_exhaustive()
    }
}
