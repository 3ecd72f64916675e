//! Fuzzes the parsers that we wrote. A run is short and seeded, unless `TOOLWRIGHT_FUZZ_CASES` and
//! `TOOLWRIGHT_FUZZ_SEED` say otherwise.

#[path = "../common/mod.rs"]
mod common;
#[path = "../client/server.rs"]
#[expect(dead_code, reason = "the client's tests use the rest")]
mod server;

mod json;
mod schemas;
mod texts;
mod wire;

use proptest::test_runner::{Config, RngSeed};

fn config(cases: u32) -> Config {
    let setting = |name: &str| std::env::var(name).ok().map(|number| number.parse::<u32>().unwrap());
    Config {
        cases: setting("TOOLWRIGHT_FUZZ_CASES").unwrap_or(cases),
        rng_seed: RngSeed::Fixed(setting("TOOLWRIGHT_FUZZ_SEED").unwrap_or(1).into()),
        failure_persistence: None,
        ..Config::default()
    }
}
