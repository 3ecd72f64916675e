//! The words with which a server says that it does not know a session. A tool's own error can speak of a session too,
//! such as a browser's, and its call must not be sent again.

use rmcp::ErrorData;

const PHRASES: [&str; 14] = [
    "session id",
    "session-id",
    "mcp session",
    "session not found",
    "no session",
    "no valid session",
    "unknown session",
    "invalid session",
    "missing session",
    "session expired",
    "session has expired",
    "session has been terminated",
    "server not initialized",
    "expect initialize",
];
/// Those of the official SDKs, and JSON-RPC's for a request that is not valid.
const CODES: [i32; 3] = [-32000, -32001, -32600];

pub(super) fn names_session(words: &str) -> bool {
    let words = words.to_lowercase();
    PHRASES.iter().any(|phrase| words.contains(phrase))
}

pub(in crate::remote) fn is_about_session(error: &ErrorData) -> bool {
    CODES.contains(&error.code.0) && names_session(&error.message)
}
