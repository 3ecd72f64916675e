//! The traits that users count on.

use std::error::Error;
use std::fmt::Debug;

use toolwright::*;

#[test]
fn public_types_can_be_shared_cloned_and_printed() {
    fn value<T: Clone + Debug + Send + Sync>() -> usize {
        size_of::<T>()
    }
    fn error<T: Error + Send + Sync + 'static>() {}
    macro_rules! each {
        ($check:ident: $($ty:ty),*) => {$($check::<$ty>();)*};
    }
    each!(value: Tool, Tools, Call, Toolbox, ToolboxBuilder, ToolInfo<'_>, Turn, TurnOutcome, UserMessage, PausedTurn);
    each!(value: ToolResult, Output, Image, Document, SearchResult, McpServer, ToolChoice, Advice, Problem, Decision);
    each!(value: Runner<ScriptedTransport>, Conversation, Outcome, Stop, Usage, Event<'_>, Request<'_>, PendingCall<'_>);
    each!(value: Trim, TrimKind, MemoryStore, store::Query, store::Listing, store::Changes, toolwright_sql::SqlStore);
    each!(value: Entry<'_>, CallEntry<'_>, CallStatus, Thinking, Effort);
    each!(error: StoreError);
    each!(error: BuildError, RespondError, MessageError, Rule, NotPending, ToolChoiceError, RunError, TransportError);
    #[cfg(feature = "client")]
    each!(value: Client, ClientBuilder, ClientError);
    // A clone is one pointer.
    assert_eq!(value::<Toolbox>(), size_of::<usize>());
}
