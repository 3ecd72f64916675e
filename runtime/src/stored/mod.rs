//! The saved forms. They share no type with the live code, so that code can change and they cannot.

pub(crate) mod added;
pub(crate) mod lock;
pub(crate) mod parts;
pub(crate) mod read;
pub(crate) mod turn;
pub(crate) mod turn_v1;
pub(crate) mod v1;
pub(crate) mod v2;
