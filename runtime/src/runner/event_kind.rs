//! The variants of an event, without their data.

use super::event::Event;

macro_rules! event_kinds {
    ($($name:ident)*) => {
        /// What an [`OwnedEvent`](crate::OwnedEvent) is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum EventKind {
            $(#[doc = concat!("[`Event::", stringify!($name), "`].")] $name,)*
            /// The run has ended with an outcome.
            End,
            /// The run has failed.
            Error,
        }

        impl EventKind {
            pub(super) fn of(event: &Event<'_>) -> Self {
                match event {
                    $(Event::$name { .. } => Self::$name,)*
                }
            }
        }
    };
}

event_kinds! {
    Text Reply Discarded Call AwaitingApproval Result ToolsOrSystemChanged Trimmed Thinking Input Retry
    Progress Background Unsupported Fallback SubAgent StepStart StepEnd BlockStart BlockEnd
}
