//! How a conversation's last run ended, which its messages cannot tell.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LastRun {
    pub(crate) end: End,
    /// How often a sweep has taken it up since it last came to a stop.
    pub(crate) tries: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum End {
    /// With a final answer or a call that waits, which the conversation records. Or it has not ended.
    #[default]
    None,
    /// It has not ended, though the last message is a reply that was cut off.
    Continuing,
    /// It has not ended, and asks the model about calls that an earlier run was interrupted in. So those are not running.
    Recovering,
    /// Its future was dropped among its calls, by a program that lives on. That is how many programs cancel.
    Dropped,
    /// On purpose, with work left that only the program may take up.
    Stopped,
    GivenUp,
}

impl End {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Continuing => "continuing",
            Self::Recovering => "recovering",
            Self::Dropped => "dropped",
            Self::Stopped => "stopped",
            Self::GivenUp => "given_up",
        }
    }

    /// An end that a later release knows is a stop.
    pub(crate) fn from_name(name: &str) -> Self {
        [Self::None, Self::Continuing, Self::Recovering, Self::Dropped, Self::GivenUp]
            .into_iter()
            .find(|end| end.name() == name)
            .unwrap_or(Self::Stopped)
    }
}
