use std::borrow::Cow;
use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use toolwright::{Failure, tools};

use crate::bare;
use crate::common::*;
use crate::json::value;

thread_local!(static DOC: RefCell<String> = const { RefCell::new(String::new()) });

/// A type whose doc comment is `DOC`.
#[derive(serde::Deserialize)]
struct Documented;

impl schemars::JsonSchema for Documented {
    fn schema_name() -> Cow<'static, str> {
        "Documented".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "null", "description": DOC.with_borrow(String::clone) })
    }
}

bare! { fn documented(_value: Documented) {} }

fn pieces(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..30).prop_map(|pieces| pieces.concat())
}

const MARKDOWN: &[&str] = &[
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "    ",
    "\t",
    "\u{a0}",
    "# ",
    "Examples",
    "Errors",
    "```",
    "~~~",
    "`",
    "[",
    "]",
    "(",
    ")",
    ": ",
    "* ",
    "- ",
    "1. ",
    "> ",
    "|",
    "\\",
    "<",
    ">",
    "é",
    "😀",
    "word",
    "crate::a",
    "https://a.b",
];
const JSON: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ":",
    ",",
    "\"",
    "'",
    "\\",
    "\\u",
    "d83d",
    "é",
    "\n",
    " ",
    "//",
    "/*",
    "*/",
    "```",
    "a",
    "\"a\":",
    "1",
    "-",
    ".",
    "e",
    "999999999999999999999",
    "true",
    "None",
];

proptest! {
    #![proptest_config(crate::config(500))]

    #[test]
    fn a_doc_comment_keeps_its_first_words(rest in pieces(MARKDOWN)) {
        DOC.set(format!("Kept here.\n\n{rest}"));
        let description = schema(tools![documented])["properties"]["value"]["description"].take();
        prop_assert!(description.as_str().unwrap().starts_with("Kept here."));
    }

    #[test]
    fn text_is_read_as_serde_reads_it_or_refused(text in pieces(JSON)) {
        let text = format!("{{\"b\": {text}}}");
        let result = call(foreign(json!({})), json!(text));
        prop_assert!(matches!(result.failure(), None | Some(Failure::InvalidInput)));
        if let Ok(parsed) = serde_json::from_str::<Value>(&text) {
            let written = parsed.to_string();
prop_assert!(result.text() == written || result.text().contains("\n- b"), "{}", result.text());
        }
    }

    #[test]
    fn text_that_is_cut_off_never_runs(value in value(), end in any::<Index>()) {
        let text = json!({ "a": value }).to_string();
        prop_assert_eq!(ok(foreign(json!({})), json!(text)), text.as_str());
        let result = call(foreign(json!({})), json!(text[..1 + end.index(text.len() - 1)]));
        prop_assert!(result.is_error());
    }
}
