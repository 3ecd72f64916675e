//! One bash process, which reads its commands from a pipe.
//!
//! It reports the end of each on a pipe that the command does not have, so no output can pass for that.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;
use toolwright_core::Call;

use super::capture::Capture;
use super::drain::{Drain, read_available};
use super::kill::{MARKER, kill_all};

/// 97 is for reports, and 98 for output.
const SET_UP: &str = "exec 97>&1 98>&2 1>&2\n";
const REDIRECTS: &str = "</dev/null >&98 2>&1 97>&- 98>&-";
/// The status, the folder, and commands that export the variables again. Each ends in a NUL.
///
/// It also ends `set -e`, under which any later command that fails would end the shell.
const REPORT: &str = r#"{ \builtin printf '\0%s\0%s\0' "$?" "$PWD"; \builtin set +e; \builtin export -p; \builtin printf '\0'; } >&97 2>/dev/null"#;
/// How soon a cancel or the end of the shell is noticed.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// What a new shell takes over from an earlier one.
pub(super) struct State {
    pub(super) folder: PathBuf,
    /// Commands that set the exported variables.
    pub(super) exports: Vec<u8>,
}

pub(super) enum End {
    Finished { status: i32, state: State },
    ShellExited(i32),
    TimedOut,
    Cancelled,
}

/// Dropping it kills the shell and all that it has started.
pub(super) struct Session {
    child: Box<dyn ChildWrapper>,
    marker: String,
    script: PipeWriter,
    unsent: Vec<u8>,
    reports: PipeReader,
    output: PipeReader,
    /// Between two commands.
    drain: Option<Drain>,
    /// While these are open, a command that closes its ends cannot make `poll` return at once.
    _writers: [PipeWriter; 2],
}

impl Session {
    pub(super) fn start(state: &State, variables: &[(OsString, OsString)]) -> io::Result<Self> {
        let ((commands, script), (reports, report_writer), (output, output_writer)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        rustix::io::ioctl_fionbio(&script, true)?;
        rustix::io::ioctl_fionbio(&reports, true)?;
        rustix::io::ioctl_fionbio(&output, true)?;
        let marker = new_marker();
        let mut command = Command::new("bash");
        command.args(["--noprofile", "--norc"]).current_dir(&state.folder);
        command.env_clear().envs(variables.iter().cloned()).env(MARKER, &marker);
        command.stdin(commands).stdout(report_writer.try_clone()?).stderr(output_writer.try_clone()?);
        // In a session of its own it has no terminal, so nothing can ask for a password or take the user's Ctrl-C.
        let child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
        // `cd .` corrects a `PWD` that is among the exports.
        let restore = [b"{ :\n", state.exports.as_slice(), b"cd .\n} 2>/dev/null\n"].concat();
        let unsent = [SET_UP.as_bytes(), &restore, format!("export {MARKER}={marker}\n").as_bytes()].concat();
        Ok(Self {
            child,
            marker,
            script,
            unsent,
            reports,
            output,
            drain: None,
            _writers: [report_writer, output_writer],
        })
    }

    pub(super) fn has_exited(&mut self) -> bool {
        !matches!(self.child.inner_mut().try_wait(), Ok(None))
    }

    /// After any end but `Finished`, drop the session.
    pub(super) fn run(
        &mut self,
        command: &str,
        limit: Duration,
        call: &Call,
        capture: &mut Capture<'_>,
    ) -> io::Result<End> {
        if let Some(drain) = self.drain.take() {
            capture.add(&drain.stop());
        }
        let quoted = command.replace('\'', r"'\''");
        // After an unclosed quote, bash misreads the first word of the next line, so that line is blank.
        self.unsent.extend(format!("\\builtin eval -- '{quoted}' {REDIRECTS}\n\n{REPORT}\n").bytes());
        let (started, mut report) = (Instant::now(), Vec::new());
        loop {
            self.send_and_wait()?;
            let exit = self.child.inner_mut().try_wait()?;
            report.extend(read_available(&self.reports)?);
            capture.add(&read_available(&self.output)?);
            if let [_, status, folder, exports, _] = report.splitn(5, |byte| *byte == 0).collect::<Vec<_>>()[..] {
                let status = String::from_utf8_lossy(status).parse().map_err(io::Error::other)?;
                self.drain = Some(Drain::start(self.output.try_clone()?)?);
                let state = State { folder: OsStr::from_bytes(folder).into(), exports: exports.to_vec() };
                return Ok(End::Finished { status, state });
            }
            if let Some(exit) = exit {
                return Ok(End::ShellExited(exit.code().unwrap_or_else(|| 128 + exit.signal().unwrap_or_default())));
            }
            if call.is_cancelled() {
                return Ok(End::Cancelled);
            }
            if started.elapsed() >= limit {
                return Ok(End::TimedOut);
            }
        }
    }

    /// A long command does not fit in the pipe, and the shell may write while it reads.
    fn send_and_wait(&mut self) -> io::Result<()> {
        match self.script.write(&self.unsent) {
            Ok(sent) => drop(self.unsent.drain(..sent)),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.unsent.clear(),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        let mut awaited = vec![PollFd::new(&self.reports, PollFlags::IN), PollFd::new(&self.output, PollFlags::IN)];
        if !self.unsent.is_empty() {
            awaited.push(PollFd::new(&self.script, PollFlags::OUT));
        }
        rustix::io::retry_on_intr(|| poll(&mut awaited, Some(&TICK)))?;
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(shell) = i32::try_from(self.child.id()).ok().and_then(Pid::from_raw) {
            kill_all(shell, &self.marker);
        }
        let _ = self.child.inner_mut().wait();
    }
}

fn new_marker() -> String {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!("{}-{time}-{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed))
}
