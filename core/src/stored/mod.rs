//! The saved forms of a paused turn and of a lock file. They share no type with the live code, so that code can change and they cannot.

pub(crate) mod lock;
pub mod turn;
pub mod turn_v1;
