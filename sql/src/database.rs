//! The two databases, and the little in which they differ.

use std::sync::Arc;

use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, PgPool, SqlitePool};
use tokio::sync::{Mutex, MutexGuard};

#[derive(Clone)]
pub(crate) enum Database {
    Sqlite { pool: SqlitePool, writer: Arc<Mutex<()>> },
    Postgres(PgPool),
}

/// Runs the same code on either pool. A generic function would need a bound for each type that it binds or reads.
macro_rules! on_pool {
    ($database:expr, |$pool:ident| $body:expr) => {
        match &$database {
            $crate::database::Database::Sqlite { pool: $pool, .. } => $body,
            $crate::database::Database::Postgres($pool) => $body,
        }
    };
}

pub(crate) use on_pool;

impl Database {
    pub(crate) fn sqlite(pool: SqlitePool) -> Self {
        Self::Sqlite { pool, writer: Arc::default() }
    }

    /// Puts the database's own clock, in milliseconds, in place of `{now}`. `sql` must hold nothing from outside.
    pub(crate) fn sql(&self, sql: &str) -> AssertSqlSafe<String> {
        let now = match self {
            Self::Sqlite { .. } => "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
            Self::Postgres(_) => "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
        };
        AssertSqlSafe(sql.replace("{now}", now))
    }

    /// The same database over a new pool, for another runtime.
    pub(crate) fn reconnected(&self) -> Self {
        match self {
            Self::Sqlite { pool, .. } => {
                let options = SqliteConnectOptions::clone(&pool.connect_options());
                Self::sqlite(pool.options().clone().min_connections(0).connect_lazy_with(options))
            }
            Self::Postgres(pool) => {
                let options = PgConnectOptions::clone(&pool.connect_options());
                Self::Postgres(pool.options().clone().min_connections(0).connect_lazy_with(options))
            }
        }
    }

    /// SQLite has one writer, and makes the others sleep and try again, which can starve a renewal. This is a fair queue.
    pub(crate) async fn turn_to_write(&self) -> Option<MutexGuard<'_, ()>> {
        match self {
            Self::Sqlite { writer, .. } => Some(writer.lock().await),
            Self::Postgres(_) => None,
        }
    }
}
