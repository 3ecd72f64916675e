//! The evaluation, on a scripted model that goes by the words of the descriptions.

use std::sync::{Arc, Mutex};

use pollster::block_on;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use toolwright::{ScriptedTransport, Tool, Toolbox, Tools, TransportError, tool, toolbox};
use toolwright_test::{Cassette, Evaluation};

const MODEL: &str = "claude-sonnet-5-6";

fn shop(track: &str, refund: &str, asks: usize) -> Tools {
    let schema = json!({ "properties": { "order": { "type": "integer" } }, "required": ["order"] });
    let tool = |name: &str, description: &str, word: &str| {
        let never = |_, _| async { if true { std::process::abort() } else { Ok(()) } };
        Tool::foreign(name, description, schema.clone(), never).asks((0..asks).map(|order| format!("{word} {order}")))
    };
    [tool("track", track, "parcel").not_for(["money 9"]), tool("refund", refund, "money")].into()
}

/// Calls the tool whose description is the request's first word, with its second word.
fn model() -> ScriptedTransport {
    ScriptedTransport::new().reply_with(|body| {
        let (word, order) = body["messages"][0]["content"].as_str().unwrap().split_once(' ').unwrap();
        match body["tools"].as_array().unwrap().iter().find(|tool| tool["description"] == word) {
            Some(tool) => ScriptedTransport::new().call(tool["name"].as_str().unwrap(), json!({ "order": order })),
            None => ScriptedTransport::new().text("I cannot."),
        }
    })
}

fn file_of(cases: &[Value]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(file.path(), cases.iter().map(|case| format!("{case}\r\n")).collect::<String>()).unwrap();
    file
}

#[test]
fn it_reports_tools_arguments_and_confusions() {
    let file = file_of(&[
        json!({ "request": "parcel 7", "tool": "track", "accepted": { "order": [8] } }),
        json!({ "request": "parcel seven", "tool": "track" }),
        json!({ "request": "parcel 5", "tool": "refund" }),
        json!({ "request": "parcel 6", "tool": null, "tools": ["refund"] }),
    ]);
    let progress = Arc::new(Mutex::new(Vec::new()));
    let seen = progress.clone();
    let evaluation = Evaluation::new(model(), MODEL).cases_from(file.path()).unwrap();
    let evaluation = evaluation.on_progress(move |done, total, _| seen.lock().unwrap().push((done, total)));
    let scores = block_on(evaluation.run(&Toolbox::new(shop("parcel", "money", 1)).unwrap())).unwrap();

    assert_eq!(*progress.lock().unwrap(), (1..=7).map(|done| (done, 7)).collect::<Vec<_>>());
    assert_eq!(scores.accuracy(), 6.0 / 7.0);
    let table = scores.to_string();
    for part in [
        "track          3           3                    1",
        "All            7           6                    4",
        "1 × expected refund, chose track",
        r#"{"order":"7"}: wrong arguments (order: expected one of [8])"#,
        "wrong arguments (order: expected an integer",
    ] {
        assert!(table.contains(part), "{part:?} is not in:\n{table}");
    }
}

#[test]
fn a_swap_is_beyond_chance_only_with_enough_cases() {
    let compare = |asks: usize| {
        let [good, swapped] =
            [shop("parcel", "money", asks), shop("money", "parcel", asks)].map(|tools| Toolbox::new(tools).unwrap());
        block_on(Evaluation::new(model(), MODEL).compare(&good, &swapped)).unwrap()
    };
    let (few, many) = (compare(2), compare(3));
    assert!((few.p_value() - 2.0 / 32.0).abs() < 1e-9 && !few.is_worse() && few.to_string().contains("within chance"));
    assert!((many.p_value() - 2.0 / 128.0).abs() < 1e-9 && many.is_worse() && !many.is_better());
}

#[test]
fn it_replays_from_a_cassette() {
    let (file, toolbox) = (NamedTempFile::new().unwrap(), Toolbox::new(shop("parcel", "", 2)).unwrap());
    let run = |cassette| block_on(Evaluation::new(cassette, MODEL).run(&toolbox)).unwrap().to_string();
    let recorded = run(Cassette::record(model(), file.path()).unwrap());
    assert_eq!(run(Cassette::replay(file.path()).unwrap()), recorded);
}

#[test]
fn the_model_may_search_first_and_actions_count() {
    struct Lamp;
    #[toolbox(as_tool = "lamp", allow(short_description), defer_loading)]
    impl Lamp {
        #[tool(asks = ["Light!"], not_for = ["Dark!"])]
        fn on(&self) {}
        #[tool]
        fn off(&self, #[context] _user: &String) {}
    }
    let search = |script: ScriptedTransport| script.call("search_tools", json!({ "query": "lamp" }));
    let off = |script: ScriptedTransport| script.call("lamp", json!({ "action": "off" }));
    let script = off(off(search(ScriptedTransport::new())));
    let toolbox = Toolbox::builder().tools(Lamp.into_tools()).local_search().build().unwrap();
    let scores = block_on(Evaluation::new(script.clone(), "qwen3").run(&toolbox)).unwrap();
    assert!(scores.to_string().contains("expected lamp (on), chose lamp (off)"), "{scores}");
    assert_eq!((scores.accuracy(), &script.requests()[1]["tools"][1]["name"]), (0.5, &json!("lamp")));
}

#[test]
fn what_goes_wrong_is_an_error_and_runs_no_tool() {
    let toolbox = Toolbox::new(shop("parcel", "money", 1)).unwrap();
    let error = |evaluation: Evaluation| block_on(evaluation.run(&toolbox)).unwrap_err().to_string();
    let down = || Evaluation::new(ScriptedTransport::new().error(TransportError::api(529, "Overloaded")), MODEL);
    assert!(error(down()).contains("the case \"money 0\" has failed"));
    assert!(error(down().runner(|runner| runner.fallback(model(), "other"))).contains("remove any fallback"));
    let file = file_of(&[json!({ "request": "Hi", "tool": "trak" })]);
    assert!(error(down().cases_from(file.path()).unwrap()).contains("`trak`"));
    let file = file_of(&[json!({ "request": "Hi" }), json!({ "request": "Hi", "tol": "track" })]);
    assert!(down().cases_from(file.path()).unwrap_err().to_string().contains("line 2 is no case: unknown field `tol`"));
}

#[test]
fn arguments_are_judged_as_the_tool_would_get_them() {
    #[tool(allow(short_description, undocumented_arguments))]
    fn forecast(#[arg(alias = "town")] _city: &str, #[arg(default = 3)] _days: u8) {}

    let case = |accepted: Value| json!({ "request": "Rain?", "tool": "forecast", "accepted": accepted });
    let file = file_of(&[case(json!({ "city": ["rome"], "days": [3] })), case(json!({ "cty": ["Rome"] }))]);
    let toolbox = Toolbox::new(toolwright::tools![forecast]).unwrap();
    let run = |script| block_on(Evaluation::new(script, MODEL).cases_from(file.path()).unwrap().run(&toolbox));

    let scores =
        run(ScriptedTransport::new()
            .reply_with(|_| ScriptedTransport::new().call("forecast", json!({ "town": "Rome" }))))
        .unwrap();
    assert!(scores.trials()[0].has_right_arguments());
    assert!(scores.trials()[1].to_string().contains("no argument `cty`; correct the case"));
    let cut_off = ScriptedTransport::new().reply(json!({ "content": [], "stop_reason": "max_tokens" }));
    assert!(run(cut_off).unwrap_err().to_string().contains("raise `max_tokens`"));
}
