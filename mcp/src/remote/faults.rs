//! What a failed request means: whether it may have run, and whether its session is lost.

use rmcp::ServiceError;
use rmcp::model::ErrorCode;

use super::connection::Connection;
use super::error::{Fault, describe};
use super::http::{Rejection, is_about_session, was_not_taken};
use super::incoming::UNREADABLE;

const STREAM_CLOSED: &str = "io.modelcontextprotocol/transportClosed";

pub(super) fn not_run(fault: Fault) -> Fault {
    Fault { problem: format!("{}. The tool did not run.", fault.problem), ..fault }
}

pub(super) fn unknown_effect(problem: String) -> Fault {
    format!("{problem}. The call's effect is unknown: check before you call it again.").into()
}

pub(super) fn call_fault(connection: &Connection, error: &ServiceError) -> Fault {
    give_up_if_lost(connection, error);
    let lost = || format!("the connection was lost ({}), and the next call makes a new one", describe(error));
    match (rejection_in(error), error) {
        (Some(rejection), _) if rejection.is_refusal() => not_run(Fault::rejected("it refused the call", rejection)),
        (Some(rejection), _) => unknown_effect(format!("it failed ({rejection})")),
        (_, ServiceError::TransportSend(error)) if was_not_taken(error) => not_run(lost().into()),
        (_, ServiceError::TransportClosed | ServiceError::TransportSend(_)) => unknown_effect(lost()),
        (_, ServiceError::McpError(error)) if error.code == UNREADABLE => {
            unknown_effect(format!("its answer cannot be used, since {}", error.message))
        }
        // rmcp makes this one up, for a stream that ends before its answer.
        (_, ServiceError::McpError(error))
            if error.data.as_ref().is_some_and(|data| data.get(STREAM_CLOSED).is_some()) =>
        {
            unknown_effect(format!("the connection was lost ({})", error.message))
        }
        (_, ServiceError::McpError(error)) => match &error.data {
            Some(data) => format!("it answered with an error: {} ({data})", error.message).into(),
            None => format!("it answered with an error: {}", error.message).into(),
        },
        _ => unknown_effect(format!("its answer cannot be used ({})", describe(error))),
    }
}

pub(super) fn listing_fault(connection: &Connection, error: &ServiceError) -> Fault {
    give_up_if_lost(connection, error);
    match rejection_in(error) {
        Some(rejection) => Fault::rejected("its tools could not be listed", rejection),
        None => format!("its tools could not be listed ({}); try again", describe(error)).into(),
    }
}

/// Whether the server refused a call for want of the headers that its tool's schema now asks for.
pub(super) fn lacks_headers(error: &ServiceError) -> bool {
    let error = match error {
        ServiceError::McpError(error) => Some(error),
        _ => rejection_in(error).and_then(|rejection| rejection.error.as_ref()),
    };
    error.is_some_and(|error| error.code == ErrorCode::HEADER_MISMATCH)
}

fn give_up_if_lost(connection: &Connection, error: &ServiceError) {
    let is_lost = match (rejection_in(error), error) {
        // After a deploy, the server may also speak another version.
        (Some(rejection), _) => {
            rejection.may_have_lost_session()
                || rejection.error.as_ref().is_some_and(|error| error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION)
        }
        // Over HTTP, it may be only this request's stream that has closed.
        (_, ServiceError::TransportClosed) => connection.has_child(),
        (_, ServiceError::TransportSend(_)) => true,
        (_, ServiceError::McpError(error)) => !connection.has_child() && is_about_session(error),
        _ => false,
    };
    if is_lost {
        connection.give_up();
    }
}

fn rejection_in(error: &ServiceError) -> Option<&Rejection> {
    match error {
        ServiceError::TransportSend(error) => Rejection::inside(error),
        _ => None,
    }
}
