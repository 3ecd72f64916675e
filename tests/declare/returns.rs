use std::borrow::Cow;
use std::collections::BTreeMap;
use std::error::Error;
use std::{fmt, io};

use anyhow::Context;
use serde_json::json;
use toolwright::{Failure, tools};

use crate::bare;
use crate::common::*;

#[derive(Debug, thiserror::Error)]
enum StoreError {
    #[error("cannot load")]
    Load(#[source] io::Error),
    #[error("cannot save: {0}")]
    Save(#[source] io::Error),
}

fn disk() -> io::Error {
    io::Error::other("disk full")
}

#[test]
fn values() {
    #[derive(serde::Serialize)]
    struct Reading {
        degrees: u8,
        note: Option<&'static str>,
    }
    type Text = String;
    bare! {
        fn string() -> Text { "say \"hi\"\n".into() }
        fn cow() -> io::Result<Cow<'static, str>> { Ok("cow".into()) }
        fn unit() {}
        fn ok_unit() -> anyhow::Result<()> { Ok(()) }
        fn object() -> Reading { Reading { degrees: 18, note: None } }
        fn opaque() -> impl serde::Serialize { [1, 2] }
        fn none() -> Option<u8> { None }
    }
    let texts: Vec<_> =
        tools![string, cow, unit, ok_unit, object, opaque, none].into_iter().map(|tool| ok(tool, json!({}))).collect();
    assert_eq!(texts, ["say \"hi\"\n", "cow", "", "", r#"{"degrees":18,"note":null}"#, "[1,2]", "null"]);
    assert_eq!(
        json!(answer(&toolbox(tools![unit]), &calling(&["unit"]))),
        json!([{ "type": "tool_result", "tool_use_id": "1" }])
    );
}

#[test]
fn errors_with_their_causes() {
    struct OnlyDisplay;
    impl fmt::Display for OnlyDisplay {
        fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("shown")
        }
    }
    bare! {
        fn own() -> Result<u8, StoreError> { Err(StoreError::Load(disk())) }
        fn quoting() -> Result<u8, StoreError> { Err(StoreError::Save(disk())) }
        fn alias() -> io::Result<u8> { Err(disk()) }
        fn any() -> anyhow::Result<u8> { Err(StoreError::Load(disk())).context("no order") }
        fn boxed() -> Result<u8, Box<dyn Error + Send + Sync>> { Err(StoreError::Load(disk()))? }
        fn local() -> Result<u8, Box<dyn Error>> { Err(StoreError::Load(disk()))? }
        fn string() -> Result<u8, String> { Err("owned".into()) }
        fn slice(reason: &str) -> Result<u8, &str> { Err(reason) }
        fn display() -> Result<u8, OnlyDisplay> { Err(OnlyDisplay) }
    }
    let load = "cannot load: disk full";
    let expected = [
        load,
        "cannot save: disk full",
        "disk full",
        "no order: cannot load: disk full",
        load,
        load,
        "owned",
        "lent",
        "shown",
    ];
    for (tool, expected) in
        tools![own, quoting, alias, any, boxed, local, string, slice, display].into_iter().zip(expected)
    {
        let input = if tool.name() == "slice" { json!({ "reason": "lent" }) } else { json!({}) };
        let result = call(tool, input);
        assert_eq!((result.failure(), result.text()), (Some(Failure::Error), expected));
    }
    assert!(matches!(call(tools![own], json!({})).error().unwrap().downcast_ref(), Some(StoreError::Load(_))));
}

#[test]
fn a_value_that_fails_to_serialize_is_an_error() {
    bare! { fn keyed() -> BTreeMap<(u8, u8), u8> { [((1, 2), 3)].into() } }
    let result = call(tools![keyed], json!({}));
    assert_eq!(result.failure(), Some(Failure::InvalidOutput));
    assert_has(result.text(), &["The tool ran", "key must be a string"]);
}

#[test]
fn a_function_that_never_returns() {
    bare! { fn later() -> ! { panic!("not written") } }
    #[toolwright::tool(allow(short_description))]
    fn now() -> ! {
        panic!("not written")
    }
    for tool in [tools![later], tools![now]] {
        assert_eq!(call(tool, json!({})).failure(), Some(Failure::Panic));
    }
}

#[test]
fn the_error_inside_anyhow_can_be_downcast() {
    bare! {
        fn plain() -> anyhow::Result<()> { Err(io::Error::other("disk full"))? }
        fn explained() -> anyhow::Result<()> { Err(io::Error::other("disk full")).context("no order") }
    }
    assert!(call(tools![plain], json!({})).error().unwrap().is::<io::Error>());
    assert!(call(tools![explained], json!({})).error().unwrap().source().unwrap().is::<io::Error>());
}
