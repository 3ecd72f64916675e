//! A server's process, with all that it starts. `npx` and `uvx` keep the real server as a child of their own.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::runtime::Handle;

use super::pipes::Pipes;

/// How long the processes have to clean up, once they are told to end.
#[cfg(unix)]
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it tells the processes to end, and kills them after the grace, or when the runtime ends.
pub(super) struct Child {
    group: Option<Group>,
    runtime: Handle,
}

/// Dropping it kills the processes at once, with or without a runtime.
struct Group {
    leader: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    id: Option<rustix::process::Pid>,
}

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
    pub(super) fn spawn(command: &mut CommandWrap) -> io::Result<(Self, Pipes)> {
        let leader = command.spawn()?;
        let mut group = Group {
            #[cfg(unix)]
            id: leader.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)),
            leader,
        };
        let pipes = group.leader.stdout().take().zip(group.leader.stdin().take());
        let (output, input) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { group: Some(group), runtime: Handle::current() }, Pipes::new(output, input)))
    }

    pub(super) fn has_exited(&mut self) -> bool {
        self.group.as_mut().is_none_or(Group::has_leader_exited)
    }

    /// Waits a while for it to end by itself, and says how it did.
    pub(super) async fn ending(&mut self, patience: Duration) -> Option<String> {
        let exit = self.group.as_mut()?.leader.inner_mut().wait();
        Some(tokio::time::timeout(patience, exit).await.ok()?.ok()?.to_string())
    }

    /// As dropping it, but this returns when the processes have ended.
    pub(super) async fn stop(mut self) {
        if let Some(group) = self.group.take() {
            group.stop().await;
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(group) = self.group.take() {
            self.runtime.spawn(group.stop());
        }
    }
}

impl Group {
    fn has_leader_exited(&mut self) -> bool {
        matches!(self.leader.inner_mut().try_wait(), Ok(Some(_)))
    }

    /// Sends the signal at once, even if the future is never polled.
    #[cfg(unix)]
    fn stop(mut self) -> impl Future<Output = ()> {
        use rustix::process::{Signal, kill_process_group, test_kill_process_group};

        let running = self.id.filter(|id| kill_process_group(*id, Signal::TERM).is_ok());
        async move {
            let Some(id) = running else { return };
            let all_ended = async {
                while !self.has_leader_exited() || test_kill_process_group(id).is_ok() {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            };
            let _ = tokio::time::timeout(GRACE, all_ended).await;
        }
    }

    /// Windows has no signal that asks a process to end.
    #[cfg(not(unix))]
    fn stop(self) -> impl Future<Output = ()> {
        std::future::ready(())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // It fails only if they have all ended.
        let _ = self.leader.start_kill();
    }
}
