//! The saved forms. They share no type with the live code, so that code can change and they cannot.

pub(crate) mod added;
#[path = "../../../core/src/stored/lock.rs"]
pub(crate) mod lock;
pub(crate) mod parts;
pub(crate) mod read;
#[path = "../../../core/src/stored/turn.rs"]
pub(crate) mod turn;
#[path = "../../../core/src/stored/turn_v1.rs"]
pub(crate) mod turn_v1;
pub(crate) mod v1;
pub(crate) mod v2;
