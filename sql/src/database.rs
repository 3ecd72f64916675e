//! The two databases, and the little in which they differ.

use std::sync::Arc;

use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::query::QueryAs;
use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{AssertSqlSafe, Encode, FromRow, SqlitePool, Type};
use tokio::sync::{Mutex, MutexGuard};

use crate::postgres::Postgres;

#[derive(Clone)]
pub(crate) enum Database {
    Sqlite { pool: SqlitePool, writer: Arc<Mutex<()>> },
    Postgres(Postgres),
}

#[derive(Clone, Copy)]
pub(crate) enum Param<'a> {
    Integer(i64),
    Text(&'a str),
}

impl Database {
    pub(crate) fn sqlite(pool: SqlitePool) -> Self {
        Self::Sqlite { pool, writer: Arc::default() }
    }

    /// Runs one statement, and commits it.
    pub(crate) async fn fetch<Row>(&self, sql: &str, params: &[Param<'_>]) -> sqlx::Result<Vec<Row>>
    where
        Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        match self {
            Self::Sqlite { pool, .. } => bind(sqlx::query_as(self.sql(sql)), params).fetch_all(pool).await,
            Self::Postgres(postgres) => postgres.fetch(bind(sqlx::query_as(self.sql(sql)), params)).await,
        }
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
            Self::Postgres(Postgres { pool, .. }) => {
                let options = PgConnectOptions::clone(&pool.connect_options());
                Self::Postgres(Postgres::new(pool.options().clone().min_connections(0).connect_lazy_with(options)))
            }
        }
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Sqlite { pool, .. } => pool.close().await,
            Self::Postgres(postgres) => postgres.pool.close().await,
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

fn bind<'q, Db: sqlx::Database, Row>(
    mut query: QueryAs<'q, Db, Row, Db::Arguments>,
    params: &[Param<'q>],
) -> QueryAs<'q, Db, Row, Db::Arguments>
where
    i64: Encode<'q, Db> + Type<Db>,
    &'q str: Encode<'q, Db> + Type<Db>,
{
    for param in params {
        query = match *param {
            Param::Integer(integer) => query.bind(integer),
            Param::Text(text) => query.bind(text),
        };
    }
    query
}
