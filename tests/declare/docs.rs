use serde_json::json;
use toolwright::{tool, tools};

use crate::common::*;

#[test]
fn rustdoc_only_parts_do_not_reach_the_model() {
    /// Search the [`Catalog`] for [books](https://example.com/a_(b)) and
    /// [maps][atlas]. Use it with a [Query]. It takes `[0, 1]`, [0, 100] and items[0].
    ///
    /// Sorted by:
    /// - title, when
    ///   given
    ///   - then by year
    /// 1. Ties stay.
    ///
    /// # Arguments
    ///
    /// * `query` - Words to
    ///   look for.
    /// - limit: The most to return.
    /// * `r#type` — The kind.
    ///
    /// # Errors
    ///
    /// If the catalog is closed.
    ///
    /// # Examples
    ///
    /// ```text
    /// # not a heading
    /// ```
    ///
    /// # Syntax
    ///
    /// ```text
    /// author:eco
    ///   year:1980
    /// ```
    ///
    /// # Panics
    ///
    /// Never.
    ///
    /// [atlas]: https://example.com/atlas
    #[tool]
    fn search(
        query: &str,
        _limit: u8,
        /** Its own comment wins. */
        r#type: &str,
    ) -> String {
        format!("{query} {type}")
    }
    let definition = definition(tools![search]);
    assert_eq!(
        definition["description"],
        "Search the `Catalog` for books and maps. Use it with a Query. It takes `[0, 1]`, [0, 100] and \
         items[0].\n\nSorted by:\n- title, when given\n  - then by year\n1. Ties stay.\n\n# \
         Syntax\n\n```text\nauthor:eco\n  year:1980\n```"
    );
    let described = |key: &str| definition["input_schema"]["properties"][key]["description"].clone();
    assert_eq!(
        ["query", "limit", "type"].map(described),
        ["Words to look for.", "The most to return.", "Its own comment wins."]
    );
    assert_eq!(ok(tools![search], json!({ "query": "a", "limit": 1, "type": "b" })), "a b");
}

#[test]
fn block_comments() {
    /**
     * Tell the time. Use it when the user
     * asks. It knows no dates at all.
     *
     * * In UTC.
     */
    #[tool]
    fn starred() {}

    /** Tell the time. Use it when the user
    asks. It knows no dates at all.

    * In UTC. */
    #[tool]
    fn plain() {}
    for tool in tools![starred, plain] {
        assert_eq!(
            definition(tool.clone())["description"],
            "Tell the time. Use it when the user asks. It knows no dates at all.\n\n* In UTC."
        );
        assert_eq!(ok(tool, json!({})), "");
    }
}

#[test]
fn included_docs() {
    #[doc = include_str!("included.md")]
    #[tool]
    fn station(code: &str, #[doc = concat!("The ", "day.")] _day: u8) -> String {
        code.to_uppercase()
    }
    let definition = definition(tools![station]);
    assert_eq!(
        definition["description"],
        "Look up a `Station` by its code. Use it before any booking. It does not list trains."
    );
    assert_eq!(definition["input_schema"]["properties"]["code"]["description"], "The station's code.");
    assert_eq!(definition["input_schema"]["properties"]["day"]["description"], "The day.");
    assert_eq!(ok(tools![station], json!({ "code": "rom", "day": 1 })), "ROM");
}

#[test]
fn the_description_key_is_sent_as_written() {
    const TEXT: &str = "Keep [`this`] as\nit is. Use it {always}. It is long enough to pass the rule.";
    /// Only for rustdoc.
    #[tool(description = TEXT)]
    fn constant() {}
    #[tool(description = concat!("Keep [`this`] as\nit is. ", "Use it {always}. It is long enough to pass the rule."))]
    fn joined() {}
    #[tool(description = "Keep [`this`] as\nit is. Use it {always}. It is long enough to pass the rule.")]
    fn literal() {}
    for tool in tools![constant, joined, literal] {
        assert_eq!(definition(tool.clone())["description"], TEXT);
        assert_eq!(ok(tool, json!({})), "");
    }
}

#[test]
fn the_length_rule() {
    let passes = |description: &str| {
        toolwright::Toolbox::new(toolwright::Tool::new("t", description, json!({}), |_, _| async { Ok(()) })).is_ok()
    };
    assert!(passes("都市の現在の天気を取得します。今の天気を聞かれたら使います！予報には使えますか？"));
    assert!(!passes("都市の現在の天気を取得します。今の天気を聞かれたときに使ってください。"));
    assert!(passes(&"x".repeat(240)) && !passes(&"x".repeat(239)));
    assert!(passes(&format!("A. B. {}.", "c".repeat(53))) && !passes(&format!("A. B. {}.", "c".repeat(52))));
    assert!(passes("Says \"hello.\" Use it to greet (but only once!) It never says goodbye?"));
    assert!(!passes("Converts units, e.g. miles, i.e. lengths, as in v1.2 of the table. Rounds 3.5 up."));
    assert!(!passes(&format!("Gets the weather{}", ". ".repeat(40))));
}
