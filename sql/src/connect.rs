//! From a URL to a pool.

use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, Instant};

use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgSslMode};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
use sqlx::{ConnectOptions, Connection};
use toolwright::StoreError;
use toolwright::store::StoreErrorKind;
use url::Url;

use crate::database::Database;
use crate::error::{Task, in_time, is_locked};
use crate::postgres::Postgres;

/// For a free connection, or for another process's write to SQLite.
const WAIT: Duration = Duration::from_secs(10);
const FILE_CONNECTIONS: u32 = 4;

pub(crate) async fn connect(url: &str) -> Result<Database, StoreError> {
    let url = url.trim();
    match url.split_once(':').map(|(scheme, _)| scheme) {
        Some("sqlite") => sqlite(url).await,
        Some("postgres" | "postgresql") => postgres(url).await,
        _ => Err(invalid_url("it starts with neither `sqlite:` nor `postgres:`")),
    }
}

async fn sqlite(url: &str) -> Result<Database, StoreError> {
    let options =
        SqliteConnectOptions::from_str(url).map_err(|_| invalid_url("its path or a parameter is not valid"))?;
    // A database in memory lives only as long as its one connection.
    let connections = if url.contains(":memory:") || url.contains("mode=memory") { 1 } else { FILE_CONNECTIONS };
    sqlite_with(options, connections).await
}

pub(crate) async fn sqlite_file(path: &Path) -> Result<Database, StoreError> {
    sqlite_with(SqliteConnectOptions::new().filename(path), FILE_CONNECTIONS).await
}

async fn sqlite_with(options: SqliteConnectOptions, connections: u32) -> Result<Database, StoreError> {
    let options = options.create_if_missing(true).journal_mode(SqliteJournalMode::Wal).busy_timeout(WAIT);
    let pool = SqlitePoolOptions::new()
        .max_connections(connections)
        .idle_timeout(None)
        .max_lifetime(None)
        .acquire_timeout(WAIT);
    let deadline = Instant::now() + WAIT;
    let place = format!("the file {:?}", options.get_filename());
    let connecting = async {
        loop {
            match pool.clone().connect_with(options.clone()).await {
                // SQLite does not wait for another process that is turning on WAL.
                Err(error) if is_locked(&error) && Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                connected => return connected,
            }
        }
    };
    in_time(Task::Connect(&place), connecting).await.map(Database::sqlite)
}

async fn postgres(url: &str) -> Result<Database, StoreError> {
    let unescaped = "it cannot be read; percent-encode any `/`, `?`, `#` or `@` in the password";
    // With such a character, a part of the password would be taken for the host or the database, and be quoted as that.
    let (_, after_host) =
        url.split_once("//").and_then(|(_, rest)| rest.split_once(['/', '?', '#'])).unwrap_or_default();
    if after_host.split(['?', '=']).next().is_some_and(|path| path.contains('@')) {
        return Err(invalid_url(unescaped));
    }
    let url = Url::parse(url).map_err(|_| invalid_url(unescaped))?;
    let options = PgConnectOptions::from_url(&url)
        .map_err(|_| invalid_url(&format!("{unescaped}, and check its parameters, such as `sslmode=verify-full`")))?;
    // PgBouncer refuses this startup parameter, and the store reads no floats.
    let options = verify_given_root(options, &url).extra_float_digits(None);
    if matches!(options.get_ssl_mode(), PgSslMode::VerifyCa) {
        // In this mode sqlx takes the process's provider, and rustls panics if it has two to choose from.
        // It fails only if the program has chosen already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    }
    // A pool would try until its time is up, and then report only that.
    let place = format!("Postgres at {}:{}", options.get_host(), options.get_port());
    in_time(Task::Connect(&place), async { options.connect().await?.close().await }).await?;
    Ok(Database::Postgres(Postgres::new(PgPoolOptions::new().acquire_timeout(WAIT).connect_lazy_with(options))))
}

/// Whoever names a root certificate expects it to be checked, as libpq does. sqlx ignores it in the weaker modes.
fn verify_given_root(options: PgConnectOptions, url: &Url) -> PgConnectOptions {
    let mut mode = options.get_ssl_mode();
    let mut root = None;
    // The variable may be meant for another server, so it counts only where this one must have TLS.
    if matches!(mode, PgSslMode::Require | PgSslMode::VerifyCa | PgSslMode::VerifyFull) {
        root = std::env::var("PGSSLROOTCERT").ok();
    }
    for (key, value) in url.query_pairs() {
        if matches!(&*key, "sslrootcert" | "ssl-root-cert" | "ssl-ca") {
            root = Some(value.into_owned());
        }
    }
    // A root in the URL outweighs a `PGSSLMODE` that turns TLS off.
    if matches!(mode, PgSslMode::Disable) && !url.query_pairs().any(|(key, _)| key == "sslmode" || key == "ssl-mode") {
        mode = PgSslMode::Prefer;
    }
    match (root.as_deref(), mode) {
        (None | Some(""), _) | (_, PgSslMode::Disable) => options,
        // The public roots are always trusted.
        (Some("system"), _) => options.ssl_root_cert_from_pem(Vec::new()).ssl_mode(PgSslMode::VerifyFull),
        (Some(_), PgSslMode::VerifyFull) => options,
        (Some(_), _) => options.ssl_mode(PgSslMode::VerifyCa),
    }
}

/// It quotes nothing, since any part of a URL that cannot be read may be the password.
fn invalid_url(fault: &str) -> StoreError {
    let message = format!(
        "the database URL is not valid: {fault}. Write `sqlite://chats.db` or `postgres://user:password@host/database`"
    );
    StoreError::new(StoreErrorKind::InvalidInput, message)
}
