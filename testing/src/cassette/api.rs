//! [`Cassette`].

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, fs, io};

use serde_json::Value;
use toolwright::internal::{emit_recorded, load_error, load_profile, save_error, send_recorded};
use toolwright::{BoxTransport, ErrorCause, Profile, Request, Transport, TransportError, TransportErrorKind};
use toolwright_core::internal::util::{sleep, yield_now};

use super::format::End;
use super::player::Player;
use super::recorder::Recorder;
use super::secrets::Secrets;
use super::tape::Asked;

/// How long a request that was dropped in the recording waits to be dropped again.
const WAIT_FOR_DROP: Duration = Duration::from_secs(10);

/// A [`Transport`] that records another to a file, or replays that file with no key and no network.
///
/// It keeps replies, streamed pieces, errors and each model's profile. A request is found by its content, whatever the
/// order of its keys, so sub-agents and chats may ask in any order. Clones share one file. The [crate's page](crate)
/// has an example.
#[derive(Clone)]
pub struct Cassette(Arc<Inner>);

struct Inner {
    path: PathBuf,
    mode: Mode,
    secrets: Mutex<Secrets>,
}

enum Mode {
    Recording(BoxTransport, Mutex<Recorder>),
    Replaying(Mutex<Player>),
}

impl Cassette {
    /// Sends each request through `transport`, and adds it to the file as it ends. An earlier file is replaced.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn record(transport: impl Transport + 'static, path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let recorder =
            Recorder::create(path, transport.caches_by_default()).map_err(|error| about("write", path, &error))?;
        Ok(Self::new(path, Mode::Recording(BoxTransport::new(transport), Mutex::new(recorder))))
    }

    /// Answers from a file that [`record`](Self::record) wrote. A request that is not there fails, and the error names the
    /// first place where it differs from the nearest one.
    ///
    /// # Errors
    ///
    /// If the file is missing, which has the kind `NotFound`, or is damaged.
    pub fn replay(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let read =
            |text: String| Player::read(&text).map_err(|fault| io::Error::new(io::ErrorKind::InvalidData, fault));
        let player = fs::read_to_string(path).and_then(read).map_err(|error| about("read", path, &error))?;
        Ok(Self::new(path, Mode::Replaying(Mutex::new(player))))
    }

    /// Writes `[redacted]` wherever this text would stand. In a replay, give the text that stands in its place.
    ///
    /// Headers are never recorded. Anthropic's keys, and the address and token of an MCP server, are always redacted.
    #[must_use]
    pub fn redact(self, secret: impl AsRef<str>) -> Self {
        lock(&self.0.secrets).add(secret.as_ref());
        self
    }

    fn new(path: &Path, mode: Mode) -> Self {
        Self(Arc::new(Inner { path: path.to_owned(), mode, secrets: Mutex::default() }))
    }

    async fn play(&self, player: &Mutex<Player>, asked: &Asked, request: Request<'_>) -> Result<Value, TransportError> {
        let miss = |reason: &str| {
            let path = self.0.path.display();
            failure(format!("the cassette {path} has no answer: {reason}; if the change is meant, record it again"))
        };
        let (pieces, end) = lock(player).take(asked).map_err(|reason| miss(&reason))?;
        for piece in &pieces {
            emit_recorded(request, piece);
            yield_now().await;
        }
        match end {
            End::Reply(reply) => Ok(reply),
            End::Error(error) => Err(load_error(&error)),
            End::Dropped => {
                sleep(WAIT_FOR_DROP).await;
                Err(miss("this request was cancelled in the recording, and now is not"))
            }
        }
    }
}

impl Transport for Cassette {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let mut asked = Asked::new(request);
        lock(&self.0.secrets).clean_request(&mut asked);
        let (transport, recorder) = match &self.0.mode {
            Mode::Replaying(player) => return self.play(player, &asked, request).await,
            Mode::Recording(transport, recorder) => (transport, recorder),
        };
        let mut exchange =
            OpenExchange { recorder, secrets: &self.0.secrets, asked: Some(asked), pieces: Mutex::default() };
        let sent = send_recorded(transport, request, &|piece| lock(&exchange.pieces).push(piece)).await;
        let end = match &sent {
            Ok(reply) => End::Reply(reply.clone()),
            Err(error) => End::Error(save_error(error)),
        };
        exchange.write(end).map_err(|error| failure(about("write", &self.0.path, &error).to_string()))?;
        sent
    }

    fn caches_by_default(&self) -> bool {
        match &self.0.mode {
            Mode::Recording(transport, _) => transport.caches_by_default(),
            Mode::Replaying(player) => lock(player).caches_by_default,
        }
    }

    fn profile(&self, model: &str) -> Profile {
        match &self.0.mode {
            Mode::Recording(transport, recorder) => {
                let profile = transport.profile(model);
                lock(recorder).add_profile(model, &profile);
                profile
            }
            Mode::Replaying(player) => lock(player)
                .profiles
                .get(model)
                .map_or_else(|| Profile::for_model(model), |saved| load_profile(model, saved)),
        }
    }
}

/// One exchange under way. It is written also if the caller drops it.
struct OpenExchange<'a> {
    recorder: &'a Mutex<Recorder>,
    secrets: &'a Mutex<Secrets>,
    /// `None` once it is written.
    asked: Option<Asked>,
    pieces: Mutex<Vec<Value>>,
}

impl OpenExchange<'_> {
    fn write(&mut self, mut end: End) -> io::Result<()> {
        let Some(asked) = self.asked.take() else { return Ok(()) };
        if let End::Reply(value) | End::Error(value) = &mut end {
            lock(self.secrets).clean(value);
        }
        let pieces = lock(self.secrets).clean_pieces(&lock(&self.pieces));
        lock(self.recorder).add_exchange(&asked, pieces, end)
    }
}

impl Drop for OpenExchange<'_> {
    fn drop(&mut self) {
        // Nobody is left to tell, and the next exchange writes these lines again.
        let _ = self.write(End::Dropped);
    }
}

impl fmt::Debug for Cassette {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Cassette").field("path", &self.0.path).finish_non_exhaustive()
    }
}

/// Its cause makes a runner return it at once, and not try to mend the request.
fn failure(message: String) -> TransportError {
    TransportError::new(TransportErrorKind::Other, message).with_cause(ErrorCause::Rejected)
}

fn about(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} the cassette {}: {error}", path.display()))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
