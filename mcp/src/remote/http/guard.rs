//! Runs one of the program's hooks inside a request.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use toolwright_core::BoxError;

const PATIENCE: Duration = Duration::from_secs(30);

/// A panic would end the session, and a hook that hangs would hold up every request.
pub(super) async fn guarded<T>(what: &str, hook: impl Future<Output = Result<T, BoxError>>) -> Result<T, BoxError> {
    match tokio::time::timeout(PATIENCE, AssertUnwindSafe(hook).catch_unwind()).await {
        Ok(Ok(ended)) => ended,
        Ok(Err(_)) => Err(format!("{what} has panicked").into()),
        Err(_) => Err(format!("{what} did not end in {PATIENCE:?}").into()),
    }
}
