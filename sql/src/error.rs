//! Words the database's errors for the programmer.

use std::fmt;
use std::time::Duration;

use tokio::task::JoinHandle;
use toolwright::StoreError;
use toolwright::store::StoreErrorKind;

/// A connection that is cut without a word would otherwise hang for ever.
const TIMEOUT: Duration = Duration::from_secs(60);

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
    let repair = match (&error, code(&error).as_deref()) {
        (sqlx::Error::ColumnDecode { .. }, _) => {
            let message = format!("cannot {task}: a row is damaged ({error}); restore it from a backup, or delete it");
            return StoreError::new(StoreErrorKind::Damaged, message);
        }
        (_, Some("13" | "53100")) => "free some space on the database's disk, and try again",
        (_, Some("14")) => "check that its folder exists, and may be written",
        (_, Some("11" | "26")) => "the file is no SQLite database, or is damaged; restore it from a backup",
        (_, Some("28P01" | "28000" | "3D000" | "42501")) => {
            "check the URL's user, password and database, and that user's rights"
        }
        _ if is_locked(&error) => "another process is holding SQLite's one write lock; try again",
        (sqlx::Error::PoolTimedOut, _) => "the database cannot be reached, or all of the pool's connections are in use",
        _ => "check that the database is running and can be reached, and try again",
    };
    StoreError::new(StoreErrorKind::Backend, format!("cannot {task}: {error}; {repair}")).with_source(error)
}

/// `SQLITE_BUSY`, or one of its extended codes.
pub(crate) fn is_locked(error: &sqlx::Error) -> bool {
    matches!(code(error).as_deref(), Some("5" | "261" | "517" | "773"))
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
