//! The report of one trim.

use std::fmt;

/// Something that requests leave out from now on. The conversation's messages still hold it.
///
/// `Display` writes a line for a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trim {
    kind: TrimKind,
    count: usize,
    is_by_server: bool,
    is_partial: bool,
}

/// What a [`Trim`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TrimKind {
    /// Old tool results were replaced with notes.
    Cleared,
    /// The oldest messages were replaced with a summary.
    Summarized,
    /// Blocks that were too large for the window were shortened.
    Cut,
    /// Images or PDFs were replaced with notes, since a request holds only so many.
    FilesDropped,
    /// Blocks that the server refused were replaced with notes.
    SetAside,
    /// The server refused the container's id or failed with it, so the conversation goes on without it.
    ContainerDropped,
    /// The usage shows that the server has dropped messages without a word, as Ollama does, so the model has answered
    /// without them. From now on the runner trims to the window that this suggests.
    SilentlyDropped,
}

impl Trim {
    /// What it did.
    pub fn kind(&self) -> TrimKind {
        self.kind
    }

    /// How many blocks it changed. For a summary, how many messages it replaced. For what a server has dropped, about
    /// how many tokens.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether the API's own clearing or compaction did it.
    pub fn is_by_server(&self) -> bool {
        self.is_by_server
    }

    /// Whether it is a summary that the model did not write whole, so that excerpts of the messages stand in.
    /// [`reset_trims`](crate::Conversation::reset_trims) has the next run ask again.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    pub(crate) fn new(kind: TrimKind, count: usize) -> Self {
        Self { kind, count, is_by_server: false, is_partial: false }
    }

    pub(crate) fn by_server(kind: TrimKind, count: usize) -> Self {
        Self { is_by_server: true, ..Self::new(kind, count) }
    }

    pub(super) fn partial_summary(count: usize) -> Self {
        Self { is_partial: true, ..Self::new(TrimKind::Summarized, count) }
    }
}

impl fmt::Display for Trim {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, noun, reason) = match self.kind {
            TrimKind::Cleared => ("cleared", "old result", ""),
            TrimKind::Summarized if self.is_partial => {
                ("summarized", "message", " with excerpts, since the summary was cut off or missing")
            }
            TrimKind::Summarized => ("summarized", "message", ""),
            TrimKind::Cut => ("cut", "block", " to fit the window"),
            TrimKind::FilesDropped => ("left out", "file", " to fit the request"),
            TrimKind::SetAside => ("left out", "block", " that the server would not take"),
            TrimKind::SilentlyDropped => {
                let repair = "give the model a larger context on the server, and the runner its `context_window`";
                return write!(
                    formatter,
                    "the server seems to have dropped about {} tokens of the request; {repair}",
                    self.count
                );
            }
            TrimKind::ContainerDropped => {
                return formatter.write_str("dropped the container, since the server failed with it");
            }
        };
        let (who, plural) = (if self.is_by_server { "the API " } else { "" }, if self.count == 1 { "" } else { "s" });
        write!(formatter, "{who}{verb} {} {noun}{plural}{reason}", self.count)
    }
}
