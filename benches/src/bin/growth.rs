//! How time and memory grow with the number of tools, the size of an input and the calls in a reply.

use serde_json::{Value, json};
use toolwright::{Tool, Toolbox, tool, tools};
use toolwright_bench::{Samples, finish, seconds};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Row<'a> {
    label: &'a str,
    #[schemars(range(max = 1000))]
    count: u32,
}

#[tool(allow(short_description, undocumented_arguments))]
fn total(rows: Vec<Row<'_>>) -> usize {
    rows.iter().map(|row| row.label.len() * row.count as usize).sum()
}

fn report<T>(work: &str, size: usize, runs: usize, mut run: impl FnMut() -> T) {
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    drop(run());
    let peak = (HEAP.peak_usage() - before) as f64 / 1e3;
    let mut microseconds = Samples::default();
    (0..9).for_each(|_| microseconds.push(1e6 * seconds(runs, &mut run)));
    println!("| {work} | {size} | {microseconds} | {peak:.1} |");
}

fn many_tools(count: usize) -> Vec<Tool> {
    let schema =
        json!({ "type": "object", "properties": { "id": { "type": "integer", "description": "The record." } } });
    let description = "Look up a record. Use it when the user asks about one. It changes nothing.";
    (0..count)
        .map(|index| Tool::new(format!("tool_{index}"), description, schema.clone(), |_, _| async { Ok("ok") }))
        .collect()
}

fn rows(bytes: usize, count: Value) -> Value {
    let row = json!({ "label": "a label of some length", "count": count });
    json!({ "rows": vec![&row; bytes / (row.to_string().len() + 1)] })
}

fn main() {
    println!("\n| Work | Size | Time, µs | Peak heap, kB |\n|---|---|---|---|");
    for count in [10, 1_000, 10_000] {
        report("Build a toolbox, by tools", count, 1, || Toolbox::new(many_tools(count)).expect("the toolbox builds"));
    }
    for count in [10, 1_000, 10_000] {
        let (toolbox, input) = (Toolbox::new(many_tools(count)).expect("the toolbox builds"), json!({ "id": 1 }));
        report("Call one tool, by tools", count, 10_000, || {
            assert!(!finish(toolbox.call("tool_9", &input)).is_error())
        });
    }
    let toolbox = Toolbox::new(tools![total]).expect("the toolbox builds");
    for (work, count) in [("Valid input, by bytes", json!(12)), ("Repaired input, by bytes", json!("12"))] {
        for bytes in [1_000, 100_000, 1_000_000] {
            let input = rows(bytes, count.clone());
            report(work, bytes, 1_000_000 / bytes, || assert!(!finish(toolbox.call("total", &input)).is_error()));
        }
    }
    for calls in [100, 1_000, 10_000] {
        let call = |id: usize| json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": "total", "input": { "rows": [] } });
        let reply = json!({ "stop_reason": "tool_use", "content": (0..calls).map(call).collect::<Value>() });
        report("Answer a reply, by calls", calls, 10_000 / calls, || {
            finish(toolbox.respond(&reply)).expect("the reply is valid")
        });
    }
}
