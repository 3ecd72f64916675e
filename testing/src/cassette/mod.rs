//! Records a transport's exchanges, and replays them.

mod api;
mod format;
mod miss;
mod player;
mod recorder;
mod secrets;
mod tape;

pub use self::api::Cassette;
