//! Answers a refusal with another request.
//!
//! What the server states, and the request bears out, is believed at once. For anything else the same request goes
//! again, and only a refusal that repeats leads to a guess.

mod facts;
mod policy;
mod remedies;

pub(super) use self::policy::{Next, Recovery, Refused};
