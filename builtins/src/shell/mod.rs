//! A shell for each chat.

mod capture;
mod drain;
mod kill;
mod pool;
mod session;
mod tool;

pub use self::tool::Shell;
