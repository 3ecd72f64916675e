//! The saved forms of a conversation. They share no type with the live code, so that code can change and they cannot.

pub(crate) mod keys;
pub(crate) mod parts;
pub(crate) mod v1;
pub(crate) mod v2;
