//! Postgres, used so that a pooler may give each transaction another server connection.

use std::time::Duration;

use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::QueryAs;
use sqlx::{AssertSqlSafe, FromRow, PgPool, Transaction};

const SHORTEST_IDLE: Duration = Duration::from_secs(1);
const LONGEST_IDLE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Postgres {
    pub(crate) pool: PgPool,
    /// The server ends a transaction that is idle for this long, so a frozen worker's lock lapses with its lease.
    idle_limit: Duration,
}

impl Postgres {
    pub(crate) fn new(pool: PgPool) -> Self {
        Self { pool, idle_limit: LONGEST_IDLE }
    }

    pub(crate) fn set_lease(&mut self, lease: Duration) {
        self.idle_limit = lease.clamp(SHORTEST_IDLE, LONGEST_IDLE);
    }

    /// Under a stricter isolation, which may be the database's default, a renewal beside a save would fail.
    pub(crate) async fn begin(&self) -> sqlx::Result<Transaction<'static, sqlx::Postgres>> {
        let millis = self.idle_limit.as_millis();
        let begin =
            format!("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = {millis}");
        self.pool.begin_with(AssertSqlSafe(begin)).await
    }

    /// A statement with a name would be left on a server connection that others use. One without is parsed and bound
    /// in two exchanges, and only a transaction keeps another client's statement from coming between them.
    pub(crate) async fn fetch<Row>(
        &self,
        query: QueryAs<'_, sqlx::Postgres, Row, PgArguments>,
    ) -> sqlx::Result<Vec<Row>>
    where
        Row: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let mut transaction = self.begin().await?;
        let rows = query.persistent(false).fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(rows)
    }
}
