//! Rules for the calls that need no new approval.

mod rules;
mod words;

pub use self::rules::{Permission, Permissions};
