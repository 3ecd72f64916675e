use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Decision, Failure, ProblemKind, Tool, Toolbox, ToolboxBuilder, Tools, TurnOutcome, tool, toolbox};

use crate::common::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Draft {
    /// The title.
    title: String,
}

struct PullRequests;

/// Work with pull requests. Use it for any change to one. It cannot touch issues.
#[toolbox(as_tool = "pull_request")]
impl PullRequests {
    /// Merge one for good.
    #[tool(approval, example = { "number": 7 })]
    async fn merge(
        &self,
        /** Its number. */
        number: u32,
        /** Squash it. */
        #[arg(default = true)]
        squash: bool,
    ) -> String {
        format!("merged {number} {squash}")
    }

    #[tool(read_only)]
    fn list(&self) -> &'static str {
        "none open"
    }

    #[tool(name = "open")]
    fn create(&self, #[arg(flatten)] draft: Draft) -> String {
        draft.title
    }

    #[tool(timeout = "10ms")]
    async fn watch(
        &self,
        /** Its number. */
        #[arg(maximum = 99)]
        number: Option<u16>,
    ) {
        std::future::pending::<Option<u16>>().await.or(number);
    }
}

fn deciding(tools: Tools, decision: Decision) -> ToolboxBuilder {
    builder(tools).approval(move |_, _| std::future::ready(decision.clone()))
}

fn result(input: Value) -> toolwright::ToolResult {
    call_in(&deciding(PullRequests.into_tools(), Decision::Allow).build().unwrap(), input)
}

#[test]
fn the_schema_is_one_plain_object() {
    let toolbox = deciding(PullRequests.into_tools(), Decision::Allow).build().unwrap();
    let actions = "merge: Merge one for good. Takes number, squash (optional).\nlist: Takes no arguments.\n\
                   open: Takes title.\nwatch: Takes number (optional).";
    let number = "For merge: Its number.\nFor watch: Its number. {maximum: 99}";
    let expected = json!({
        "name": "pull_request",
        "description": "Work with pull requests. Use it for any change to one. It cannot touch issues.",
        "input_schema": {
            "type": "object",
            "properties": {
                "action": { "type": "string", "description": actions, "enum": ["merge", "list", "open", "watch"] },
                "number": { "type": "integer", "description": number, "minimum": 0 },
                "squash": { "type": "boolean", "description": "For merge: Squash it.", "default": true },
                "title": { "type": "string", "description": "For open: The title." },
            },
            "required": ["action"],
        },
        "input_examples": [{ "action": "merge", "number": 7 }],
    });
    assert_eq!(toolbox.definitions(), [expected]);
    let info = toolbox.tools().next().unwrap();
    assert!(info.needs_approval() && !info.is_read_only());

    let strict = deciding(PullRequests.into_tools().map(Tool::strict), Decision::Allow).build().unwrap();
    assert_eq!(strict.definitions()[0]["input_schema"]["additionalProperties"], false);
    assert_eq!(call_in(&strict, json!({ "action": "list" })).text(), "none open");
}

#[test]
fn each_call_is_checked_against_its_own_action() {
    assert_eq!(result(json!({ "action": "merge", "number": 700 })).text(), "merged 700 true");
    assert_eq!(result(json!({ "action": "open", "title": "Fix", "number": null })).text(), "Fix");
    for (input, parts) in [
        (json!({ "action": "merge" }), ["number: required", "The action `merge` takes number, squash (optional)."]),
        (json!({ "action": "list", "number": 7 }), ["number: expected nothing", "`list` takes no arguments"]),
        (json!({ "action": "watch", "number": 700 }), ["from 0 to 99", "`watch` takes"]),
        (json!({ "action": "close", "number": 7 }), ["action: expected one of", "\"merge\", \"list\""]),
        (json!({ "number": 7 }), ["action: required", "\"merge\", \"list\""]),
    ] {
        assert_eq!(result(input.clone()).failure(), Some(Failure::InvalidInput));
        assert_has(result(input).text(), &parts);
    }
}

#[test]
fn approval_holds_for_its_action_in_every_form_and_for_no_other() {
    let toolbox = deciding(PullRequests.into_tools(), Decision::Deny("No.".into())).build().unwrap();
    let merge = json!({ "action": "merge", "number": 7 });
    let forms = [
        json!({ "action": "MERGE", "number": 7 }),
        json!(merge.to_string()),
        json!({ "input": merge }),
        json!([merge]),
        merge,
    ];
    for input in forms {
        assert_eq!(call_in(&toolbox, input.clone()).failure(), Some(Failure::Denied), "{input}");
    }
    assert_eq!(call_in(&toolbox, json!({ "action": "list" })).text(), "none open");
    let all = deciding(PullRequests.into_tools().map(Tool::approval), Decision::Deny("No.".into())).build().unwrap();
    assert_eq!(call_in(&all, json!({ "action": "list" })).failure(), Some(Failure::Denied));
    assert_eq!(
        Toolbox::new(PullRequests.into_tools()).unwrap_err().problems()[0].kind(),
        ProblemKind::MissingApprovalHook
    );
}

#[tokio::test]
async fn one_action_waits_while_another_times_out() {
    let toolbox =
        deciding(PullRequests.into_tools().prefix("gh_"), Decision::Later).timeout(Duration::MAX).build().unwrap();
    let calls = [("1", json!({ "action": "merge", "number": "7" })), ("2", json!({ "action": "watch" }))];
    let reply = reply("tool_use", calls.map(|(id, input)| tool_use(id, "gh_pull_request", input)));
    let TurnOutcome::Paused(paused) = toolbox.turn().respond(&reply).await.unwrap() else { panic!("not paused") };
    let mut paused: toolwright::PausedTurn = serde_json::from_value(json!(paused)).unwrap();
    assert_eq!(paused.pending().next().unwrap().input(), &json!({ "action": "merge", "number": 7, "squash": true }));
    paused.decide("1", Decision::Allow).unwrap();
    let TurnOutcome::Answered(message) = toolbox.turn().resume(paused).await.unwrap() else { panic!("not answered") };
    assert_eq!(
        (message.results()[0].text(), message.results()[1].failure()),
        ("merged 7 true", Some(Failure::Timeout))
    );
}

#[test]
fn what_only_the_schemas_show_is_a_build_error() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Step {
        #[serde(rename = "action")]
        _action: String,
    }
    struct Mixed;
    #[toolbox(as_tool = "mixed", allow(short_description, undocumented_arguments))]
    impl Mixed {
        #[tool]
        fn one(&self, _ids: Vec<u8>) {}
        #[tool]
        fn other(&self, _ids: Vec<String>, #[arg(flatten)] _step: Step) {}
    }
    let error = Toolbox::new(Mixed.into_tools()).unwrap_err();
    assert_has(
        error,
        &["at `ids`: the actions `one` and `other` take this key as different types", "at `action`: two arguments"],
    );
}
