//! Words the database's errors for the programmer.

use std::fmt;
use std::io::ErrorKind;
use std::time::Duration;

use tokio::task::JoinHandle;
use toolwright::StoreError;
use toolwright::store::StoreErrorKind;

/// A connection that is cut without a word would otherwise hang for ever.
const TIMEOUT: Duration = Duration::from_secs(60);

const OUTAGE: &str = "check that the database is running and can be reached, and try again";
const LOGIN: &str = "check the URL's user, password and database, and that user's rights";
const TLS: &str = "check the URL's `sslmode`, that `sslrootcert` names the root of the server's certificate, \
                   and that the certificate has this host's name";

/// What was being done, and to which conversation or place.
#[derive(Clone, Copy)]
pub(crate) enum Task<'a> {
    Connect(&'a str),
    MakeTables,
    List,
    Open(&'a str),
    Read(&'a str),
    Save(&'a str),
    Renew(&'a str),
    Release(&'a str),
    Delete(&'a str),
}

pub(crate) async fn in_time<T>(task: Task<'_>, work: impl Future<Output = sqlx::Result<T>>) -> Result<T, StoreError> {
    match tokio::time::timeout(TIMEOUT, work).await {
        Ok(done) => done.map_err(|error| failed(task, error)),
        Err(_) => {
            let message =
                format!("cannot {task}: the database gave no answer in {TIMEOUT:?}; check that it can be reached");
            Err(StoreError::new(StoreErrorKind::Backend, message))
        }
    }
}

/// Gives `work` a task of its own. A caller that stops polling, as behind a slow reader, then holds neither a
/// connection nor the turn to write, and one that is dropped leaves nothing half done.
pub(crate) async fn detached<T: Send + 'static>(
    task: Task<'_>,
    work: impl Future<Output = Result<T, StoreError>> + Send + 'static,
) -> Result<T, StoreError> {
    joined(task, tokio::spawn(work)).await
}

pub(crate) async fn joined<T>(task: Task<'_>, handle: JoinHandle<Result<T, StoreError>>) -> Result<T, StoreError> {
    handle.await.map_err(|_| failed(task, sqlx::Error::WorkerCrashed))?
}

pub(crate) fn failed(task: Task<'_>, error: sqlx::Error) -> StoreError {
    if let sqlx::Error::ColumnDecode { .. } = error {
        let message = format!("cannot {task}: a row is damaged ({error}); restore it from a backup, or delete it");
        return StoreError::new(StoreErrorKind::Damaged, message);
    }
    let repair = match &error {
        sqlx::Error::Database(refusal) => repair_of_refusal(task, &error, refusal.message()),
        sqlx::Error::Tls(_) => TLS,
        // rustls reports a certificate that it refuses like this.
        sqlx::Error::Io(error) if error.kind() == ErrorKind::InvalidData => TLS,
        sqlx::Error::Io(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            "check that each certificate, key or socket that the URL names exists, and may be read"
        }
        sqlx::Error::Configuration(_) => "correct the URL's parameters",
        sqlx::Error::PoolClosed => "the program has closed its pool; keep it open while the store is in use",
        sqlx::Error::PoolTimedOut => "the database cannot be reached, or all of the pool's connections are in use",
        _ => OUTAGE,
    };
    // sqlx adds the line of the server's own source, which reads like a line of SQL.
    let words = error.as_database_error().map_or_else(|| error.to_string(), |refusal| refusal.message().to_owned());
    StoreError::new(StoreErrorKind::Backend, format!("cannot {task}: {words}; {repair}")).with_source(error)
}

/// SQLite's codes are numbers of up to four digits, and Postgres's have five characters.
fn repair_of_refusal(task: Task<'_>, error: &sqlx::Error, message: &str) -> &'static str {
    let code = code(error).unwrap_or_default();
    match code.as_str() {
        "13" | "53100" => "free some space on the database's disk, and try again",
        "14" => "check that its folder exists, and may be written",
        "11" | "26" => "the file is no SQLite database, or is damaged; restore it from a backup",
        "8" | "1032" | "1544" => "the file is read-only; let this program write it and its folder",
        "25006" => "the database is read-only; connect to the primary, as a user who may write",
        "22P05" | "22021" => "the database's encoding cannot hold this text; use a database with the encoding UTF8",
        "42501" | "3F000" if matches!(task, Task::MakeTables) => {
            "check the URL's user: if it may not create tables, have an administrator run the files in \
             `migrations/postgres` of toolwright-sql, and grant it SELECT, INSERT, UPDATE and DELETE on the tables"
        }
        "28P01" | "28000" | "3D000" | "42501" => LOGIN,
        "42P01" => "a table is gone, or the `search_path` has changed; set that for the role, with `ALTER ROLE`",
        "53300" => "the server has no connection left; use a smaller pool or a pooler, and try again",
        "55P03" | "40P01" => "another transaction is holding a lock; try again",
        "25P03" => "this program stalled inside a transaction, so the server ended it; try again",
        _ if is_locked(error) => "another process is holding SQLite's one write lock; try again",
        // PgBouncer has one code for all of its errors.
        "08P01" if message.contains("startup parameter") => {
            "the pooler refuses that parameter; set it for the role, with `ALTER ROLE`, and not on the connection. \
             A pool of your own needs `extra_float_digits(None)`"
        }
        "08P01" if message.contains("statement pooling") => "set the pooler's `pool_mode` to `transaction`",
        "08P01" if message.contains("authentication") || message.contains("no such") => LOGIN,
        "08P01" if message.contains("SSL") => TLS,
        // A lost connection, a conflict, a lack of resources, a shutdown or a fault of the system.
        _ if code.len() == 5 && matches!(code.get(..2), Some("08" | "40" | "53" | "57" | "58")) => OUTAGE,
        _ => "the database has refused; check its log, and what else has changed the `toolwright_` tables",
    }
}

/// `SQLITE_BUSY` or one of its extended codes, or a lock that Postgres has given up on.
pub(crate) fn is_locked(error: &sqlx::Error) -> bool {
    matches!(code(error).as_deref(), Some("5" | "261" | "517" | "773" | "55P03" | "40P01"))
}

/// The user lacks a right, or the database is read-only.
pub(crate) fn is_not_permitted(error: &sqlx::Error) -> bool {
    matches!(code(error).as_deref(), Some("8" | "1032" | "1544" | "42501" | "25006"))
}

fn code(error: &sqlx::Error) -> Option<String> {
    Some(error.as_database_error()?.code()?.into_owned())
}

impl fmt::Display for Task<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (action, id) = match self {
            Self::Connect(place) => return write!(formatter, "connect to {place}"),
            Self::MakeTables => return formatter.write_str("set up the `toolwright_` tables"),
            Self::List => return formatter.write_str("list conversations"),
            Self::Open(id) => ("open", id),
            Self::Read(id) => ("read", id),
            Self::Save(id) => ("save", id),
            Self::Renew(id) => ("renew the lease on", id),
            Self::Release(id) => ("let go of", id),
            Self::Delete(id) => ("delete", id),
        };
        write!(formatter, "{action} conversation {id:?}")
    }
}
