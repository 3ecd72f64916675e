//! Holds today's code to the bytes that each release sent and saved.
//!
//! The first release wrote the files in `tests/fixtures/released/`, and the second those in `released-2/`.

#[path = "../long_chats/api.rs"]
mod api;
#[path = "../common/mod.rs"]
mod common;

mod definitions;
mod long_chats;
mod names;
mod requests;
mod saves;
mod second_saves;

use std::path::{Path, PathBuf};

use serde_json::Value;

fn path_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/released/{name}.json"))
}

fn fixture(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(path_of(name)).unwrap()).unwrap()
}

/// Compares `actual` with its fixture, key order included, and gives the fixture's text.
///
/// With `TOOLWRIGHT_PIN=1` a missing fixture is written. One that exists never is.
#[track_caller]
fn pinned(name: &str, actual: &Value) -> String {
    let path = path_of(name);
    let actual = format!("{actual:#}\n");
    if !path.exists() && std::env::var_os("TOOLWRIGHT_PIN").is_some() {
        std::fs::write(&path, &actual).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap();
    for (number, (actual, expected)) in (1..).zip(actual.lines().zip(expected.lines())) {
        assert_eq!(actual, expected, "line {number} of {name}.json");
    }
    assert_eq!(actual.len(), expected.len(), "the length of {name}.json");
    expected
}
