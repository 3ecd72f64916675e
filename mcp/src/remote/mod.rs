//! The client: another server's tools, as tools of a toolbox.

mod api;
mod child;
mod config;
mod connection;
mod content;
mod endpoint;
mod error;
mod faults;
mod handler;
mod http;
mod incoming;
mod input;
mod json;
mod keys;
mod lenient;
mod pipes;
mod secrets;
mod subscription;
mod supervisor;
mod target;

pub use self::api::Remote;
pub use self::config::RemoteConfig;
pub use self::error::RemoteError;
#[cfg(feature = "oauth")]
pub use self::http::OAuth;
pub use self::input::Question;
