//! [`SqlStore`], and its queries.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use sqlx::{PgPool, SqlitePool};
use toolwright::store::{Listing, Parts, Query};
use toolwright::{Chat, Store, StoreError};

use crate::connect::{connect, sqlite_file};
use crate::database::{Database, Param};
use crate::error::{Task, detached, in_time};
use crate::in_flight::InFlight;
use crate::lease::SqlLease;
use crate::list::{Order, list};
use crate::postgres::Postgres;
use crate::schema::migrate;
use crate::text::id_column;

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

    /// As [`connect`](Self::connect), to the SQLite file at a path, which may have any characters.
    ///
    /// # Errors
    ///
    /// As [`connect`](Self::connect).
    pub async fn from_sqlite_file(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::new(sqlite_file(path.as_ref()).await?).await
    }

    /// Uses a pool that the application has already, and makes the tables if its `search_path` has none.
    ///
    /// An open chat holds no connection. If the pool stays exhausted for longer than a lease, leases lapse.
    ///
    /// # Errors
    ///
    /// As [`connect`](Self::connect).
    pub async fn from_postgres_pool(pool: PgPool) -> Result<Self, StoreError> {
        Self::new(Database::Postgres(Postgres::new(pool))).await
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
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease.clamp(SHORTEST_LEASE, LONGEST_LEASE);
        if let Database::Postgres(postgres) = &mut self.database {
            postgres.set_lease(lease);
        }
        self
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
        self.list_in(Order::Id, query).await
    }

    async fn list_recent(&self, query: &Query, after: Option<&Listing>) -> Result<Vec<Listing>, StoreError> {
        self.list_in(Order::Recent { after: after.cloned() }, query).await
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
    async fn list_in(&self, order: Order, query: &Query) -> Result<Vec<Listing>, StoreError> {
        let (database, query) = (self.database.clone(), query.clone());
        detached(Task::List, async move { in_time(Task::List, list(&database, &query, order)).await }).await
    }

    async fn delete_now(&self, id: &str) -> Result<bool, StoreError> {
        let (database, column) = (&self.database, id_column(id)?);
        let params = [Param::Text(&column)];
        let deleted: Vec<(Option<String>,)> = in_time(Task::Delete(id), async {
            let _turn = database.turn_to_write().await;
            database.fetch(DELETE, &params).await
        })
        .await?;
        if let [(status,)] = &deleted[..] {
            return Ok(status.is_some());
        }
        let held: Vec<(i64,)> = in_time(Task::Delete(id), database.fetch(IS_HELD, &params)).await?;
        if held.is_empty() { Ok(false) } else { Err(StoreError::busy(id)) }
    }

    async fn acquire_now(&self, id: &str) -> Result<(SqlLease, Parts), StoreError> {
        let (database, column) = (&self.database, id_column(id)?);
        let (asked_at, millis) = (Instant::now(), self.lease.as_millis() as i64);
        let rows: Vec<(i64, i64)> = in_time(Task::Open(id), async {
            let _turn = database.turn_to_write().await;
            database.fetch(ACQUIRE, &[Param::Text(&column), Param::Integer(millis)]).await
        })
        .await?;
        let [(number, fence)] = rows[..] else { return Err(StoreError::busy(id)) };
        let lease = SqlLease::start(database.clone(), id, (number, fence), self.lease, asked_at);
        Ok((lease, self.read_now(id).await?))
    }

    async fn read_now(&self, id: &str) -> Result<Parts, StoreError> {
        let column = id_column(id)?;
        let rows: Vec<(String, String)> =
            in_time(Task::Read(id), self.database.fetch(READ, &[Param::Text(&column)])).await?;
        Ok(rows.into_iter().collect())
    }
}

/// Without the pool, whose options hold the password.
impl fmt::Debug for SqlStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SqlStore").field("lease", &self.lease).finish_non_exhaustive()
    }
}
