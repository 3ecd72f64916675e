//! What a tool does with data.

use super::support::Flags;

/// What a tool does with data. Text that a stranger wrote can steer the model to read private data and send it out,
/// so a toolbox with all three marks builds only if every sender needs approval.
///
/// Each is a key of [`#[tool]`](macro@crate::tool) and a method of [`Tool`](crate::Tool), and
/// [`ToolboxBuilder::mark`](crate::ToolboxBuilder::mark) puts it on any tool by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mark {
    /// It returns text that a stranger can write, such as a web page, an email or a ticket.
    UntrustedOutput,
    /// It returns data that must not leak.
    PrivateData,
    /// It puts its input where a stranger can read it. Fetching a URL of the model's choice does.
    SendsOut,
}

impl Mark {
    /// A sender that needs approval does not count.
    pub(crate) fn is_on(self, mut flags: Flags) -> bool {
        *self.flag(&mut flags) && !(self == Self::SendsOut && flags.approval)
    }

    pub(crate) fn flag(self, flags: &mut Flags) -> &mut bool {
        match self {
            Self::UntrustedOutput => &mut flags.untrusted_output,
            Self::PrivateData => &mut flags.private_data,
            Self::SendsOut => &mut flags.sends_out,
        }
    }
}
