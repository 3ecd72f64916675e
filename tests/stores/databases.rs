//! A new, empty database for each test.

use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, PgPool, SqlitePool};
use tempfile::TempDir;
use toolwright_sql::SqlStore;

pub struct Database {
    pub url: String,
    pub folder: TempDir,
}

impl Database {
    pub async fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: format!("sqlite://{}/chats.db", folder.path().display()), folder }
    }

    pub async fn postgres() -> Self {
        let server = std::env::var("TOOLWRIGHT_POSTGRES").expect("run this through .ci/postgres");
        let (name, folder) = (format!("test_{}", fastrand::u64(..)), tempfile::tempdir().unwrap());
        let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")))
            .execute(&PgPool::connect(&server).await.unwrap())
            .await
            .unwrap();
        Self { url, folder }
    }

    /// Postgres, through a pooler that gives each transaction any of its connections.
    pub async fn pgbouncer() -> Self {
        let direct = Self::postgres().await;
        let pooler = std::env::var("TOOLWRIGHT_PGBOUNCER").unwrap();
        let url = format!("{}/{}", pooler.rsplit_once('/').unwrap().0, direct.name());
        Self { url, ..direct }
    }

    pub fn name(&self) -> &str {
        self.url.rsplit_once('/').unwrap().1
    }

    pub fn is_sqlite(&self) -> bool {
        self.url.starts_with("sqlite")
    }

    pub async fn store(&self) -> SqlStore {
        SqlStore::connect(&self.url).await.unwrap()
    }

    /// Gives the number of rows that it changed.
    pub async fn execute(&self, sql: &str) -> u64 {
        let sql = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        if self.is_sqlite() {
            sql.execute(&SqlitePool::connect(&format!("{}?mode=rwc", self.url)).await.unwrap())
                .await
                .unwrap()
                .rows_affected()
        } else {
            let options = self.url.parse::<PgConnectOptions>().unwrap().extra_float_digits(None);
            sql.execute(&PgPool::connect_with(options).await.unwrap()).await.unwrap().rows_affected()
        }
    }
}

/// Makes a test for each database of each `async fn name(database: Database)`.
#[macro_export]
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$name($crate::databases::Database::sqlite().await).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs Postgres"]
            async fn postgres() {
                super::$name($crate::databases::Database::postgres().await).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs Postgres"]
            async fn pgbouncer() {
                super::$name($crate::databases::Database::pgbouncer().await).await;
            }
        }
    )*};
}
