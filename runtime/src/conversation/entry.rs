//! The transcript as typed values, for showing a chat.

use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwright_core::internal::input_as;
use toolwright_core::internal::wire::BlockRef;
use toolwright_core::{PendingCall, ToolResult};

use super::notes::without_notes;
use crate::wire::anthropic::saved_result::saved_result;

/// One thing in a chat, from [`Conversation::entries`](crate::Conversation::entries).
///
/// `message` is its place in [`messages`](crate::Conversation::messages). That of a
/// [queued](crate::Conversation::queued) message is past the end.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// What the user wrote.
    #[non_exhaustive]
    User {
        /// The place of its message.
        message: usize,
        /// The text.
        text: &'a str,
    },
    /// An image or a document that the user sent. One in the Files API has neither `data` nor `url`.
    #[non_exhaustive]
    File {
        /// The place of its message.
        message: usize,
        /// Such as `image/png`. For a linked image it is `image/*`.
        media_type: &'a str,
        /// The file in base64 or, if it is `text/plain`, its text.
        data: Option<&'a str>,
        /// Where the API fetches it.
        url: Option<&'a str>,
        /// A document's title.
        title: Option<&'a str>,
    },
    /// An instruction of the program's, in a system message.
    #[non_exhaustive]
    System {
        /// The place of its message.
        message: usize,
        /// The text.
        text: &'a str,
    },
    /// What the model wrote. Citations split a reply into several of these, which belong together.
    #[non_exhaustive]
    Text {
        /// The place of its message.
        message: usize,
        /// The text.
        text: &'a str,
    },
    /// The model's thinking, where the API shows it.
    #[non_exhaustive]
    Thinking {
        /// The place of its message.
        message: usize,
        /// The text.
        text: &'a str,
    },
    /// A call, with its result.
    Call(CallEntry<'a>),
}

impl Entry<'_> {
    /// The place of its message.
    pub fn message(&self) -> usize {
        match *self {
            Self::User { message, .. }
            | Self::File { message, .. }
            | Self::System { message, .. }
            | Self::Text { message, .. }
            | Self::Thinking { message, .. }
            | Self::Call(CallEntry { message, .. }) => message,
        }
    }
}

/// How far a call has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallStatus {
    /// It waits for another call, or for the next run.
    Waiting,
    /// It waits for a decision or, if its tool is `external`, for its result.
    AwaitingApproval,
    /// A worker holds the chat, and has started the call.
    Running,
    /// It was cut short, as by a crash or a cancel. Its effect is unknown.
    Interrupted,
    /// It was not approved.
    Denied,
    /// Its result is an error.
    Failed,
    /// It has its result.
    Succeeded,
}

/// A call in a conversation.
#[derive(Clone, Copy, Debug)]
pub struct CallEntry<'a> {
    pub(super) message: usize,
    pub(super) id: &'a str,
    pub(super) name: &'a str,
    pub(super) input: &'a Value,
    pub(super) status: CallStatus,
    pub(super) result: Option<&'a Value>,
    pub(super) pending: Option<PendingCall<'a>>,
}

impl<'a> CallEntry<'a> {
    /// Its id. One inside a sub-agent has that agent's id and a `/` before it.
    pub fn id(&self) -> &'a str {
        self.id
    }

    /// The tool's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The input as the model sent it or, while the call awaits approval, as the tool will get it.
    pub fn input(&self) -> &'a Value {
        self.input
    }

    /// The [`input`](Self::input) as a type of yours.
    ///
    /// # Errors
    ///
    /// If it does not fit that type.
    pub fn input_as<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        input_as(self.name, self.input)
    }

    /// How far it has come.
    ///
    /// A transcript keeps an error only as text, so one whose first words a hook has changed reads as `Failed`.
    pub fn status(&self) -> CallStatus {
        self.status
    }

    /// The call as one to decide on, while it awaits approval.
    pub fn pending(&self) -> Option<PendingCall<'a>> {
        self.pending
    }

    /// What the model reads, once the call has ended. That of a server tool has no text.
    pub fn result(&self) -> Option<ToolResult> {
        self.result.map(BlockRef).map(saved_result)
    }

    /// The text of the [`result`](Self::result), to show or to parse. It lacks the notes that tell the model of an
    /// edited input, a repeated call or a repeated failure. The mark of a cut stays, and so does a sub-agent's report.
    pub fn output(&self) -> Option<String> {
        self.result().map(|result| without_notes(&result).to_owned())
    }
}
