//! A server's process, with all that it starts. `npx` and `uvx` keep the real server as a child of their own.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStdin, ChildStdout};

/// Dropping it kills the processes at once, with or without a runtime.
pub(super) struct Child(Box<dyn ChildWrapper>);

/// A command that can be started again and again.
pub(super) fn prepare(mut command: Command) -> CommandWrap {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut command = CommandWrap::from(tokio::process::Command::from(command));
    #[cfg(unix)]
    command.wrap(process_wrap::tokio::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::tokio::JobObject);
    command
}

impl Child {
    pub(super) fn spawn(command: &mut CommandWrap) -> io::Result<(Self, (ChildStdout, ChildStdin))> {
        let mut child = Self(command.spawn()?);
        let pipes = child.0.stdout().take().zip(child.0.stdin().take());
        Ok((child, pipes.ok_or(io::ErrorKind::BrokenPipe)?))
    }

    /// Waits a while for it to end by itself, and says how it did.
    pub(super) async fn ending(mut self, patience: Duration) -> Option<String> {
        let status = tokio::time::timeout(patience, self.0.inner_mut().wait()).await.ok()?.ok()?;
        Some(status.to_string())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // It fails only if they have all ended.
        let _ = self.0.start_kill();
    }
}
