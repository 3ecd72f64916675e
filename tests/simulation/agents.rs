//! The tools, which count their own effects, and the runners that have them.

use std::cell::Cell;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Call, Decision, Fatal, Feature, Profile, Runner, Tool, Toolbox, Tools, tool, tools};

use crate::checks;
use crate::common::*;
use crate::model::{Model, TOKENS_PER_REPLY};
use crate::world::{WorkerId, World};

const MODEL: &str = "claude-sonnet-5-6";
const TOOLS: [&str; 20] = [
    "read",
    "read",
    "read",
    "deploy",
    "deploy",
    "refund",
    "refund",
    "build",
    "crunch",
    "clerk",
    "clerk",
    "clerk",
    "runner",
    "hand_off",
    "outside",
    "fatal",
    "search_tools",
    "rare",
    "read_result",
    "read_result",
];

/// The context of the tools of a sub-agent.
struct InSubAgent;

/// Dropped as its thread ends, which is after the result has been handed over.
struct CountedThread(World);

impl Drop for CountedThread {
    fn drop(&mut self) {
        self.0.lock().threads -= 1;
    }
}

thread_local!(static THREAD: Cell<Option<CountedThread>> = const { Cell::new(None) });

#[tool(blocking, allow(short_description, undocumented_arguments))]
fn crunch(n: u64, #[context] world: &World) -> String {
    THREAD.set(Some(CountedThread(world.clone())));
    format!("result-{n}.")
}

fn working(world: &World, name: &str, ticks: u64) -> Tool {
    let world = world.clone();
    let run = move |input: Value, call: Call| {
        let world = world.clone();
        async move {
            for step in 0..world.random(..=ticks) {
                call.progress(step, None, "");
                world.sleep(1).await;
            }
            if call.name() == "fatal" && world.strikes(2) {
                return Err(Fatal::new("offline").into());
            }
            Ok(format!("result-{}. {}", input["n"], "x".repeat(world.random(..900) as usize)))
        }
    };
    Tool::new(name, "", json!({ "type": "object" }), run).allow_short_description()
}

/// Its hook runs just before each function.
fn counting(world: &World, tools: impl Into<Tools>) -> Toolbox {
    let world = world.clone();
    let count = move |call: &Call, input: &Value| {
        let (worker, is_nested) = (call.context::<WorkerId>().unwrap().0, call.context::<InSubAgent>().is_some());
        if let Some(number) = input["n"].as_u64() {
            checks::call_starts(&world, worker, call.name(), number, is_nested);
        }
    };
    builder(tools).local_search().before_call(count).approval(|_, _| async { Decision::Later }).build().unwrap()
}

fn sub_agent(world: &World, worker: usize, name: &str, names: &'static [&'static str], tools: Vec<Tool>) -> Tool {
    let model = Model::new(world, worker, names);
    let name_of_model = model.name(MODEL);
    let runner = Runner::new(model, counting(world, tools), name_of_model);
    runner.context(InSubAgent).max_iterations(3).into_tool(name, "").allow_short_description()
}

pub fn runner(world: &World, worker: usize) -> Runner<Model> {
    let (read, refund) = (|| working(world, "read", 2), || working(world, "refund", 2).approval());
    let helper = sub_agent(world, worker, "helper", &["read", "refund"], vec![read(), refund()]);
    let clerks = vec![read(), refund(), helper, working(world, "build", 6).background()];
    let mut tools = tools![crunch];
    tools.extend([
        read(),
        refund(),
        working(world, "deploy", 4).sequential(),
        working(world, "build", 25).background(),
        working(world, "hand_off", 1).ends_run(),
        working(world, "fatal", 1),
        working(world, "rare", 1).defer_loading(),
        Tool::external("outside", "", json!({ "type": "object" })).allow_short_description(),
        sub_agent(world, worker, "clerk", &["read", "read", "refund", "helper", "build"], clerks),
        sub_agent(world, worker, "runner", &["read"], vec![read()]).background(),
    ]);
    let (model, fallback) = (Model::new(world, worker, &TOOLS), Model::new(world, worker, &TOOLS));
    let (name, name_of_fallback) = (model.name(MODEL), fallback.name("claude-haiku-5-5"));
    let mut runner = Runner::new(model, counting(world, tools), name)
        .stream(world.random(..2) == 0)
        .context(WorkerId(worker))
        .context(world.clone())
        .context_window(3000)
        .max_tokens(300)
        .max_iterations(4)
        .resend_delay(Duration::ZERO);
    if world.random(..2) == 0 {
        runner = runner.fallback(fallback, name_of_fallback);
    }
    if world.random(..2) == 0 {
        runner = runner.profile(MODEL, Profile::for_model(MODEL).without(Feature::ToolReferences));
    }
    if world.random(..4) > 0 {
        runner = runner.page_results(500);
    }
    if world.strikes(4) {
        world.lock().workers[worker].budget = Some(4 * TOKENS_PER_REPLY);
        runner = runner.token_budget(4 * TOKENS_PER_REPLY);
    }
    let control = world.lock().workers[worker].control.clone();
    // A grace of some length would pass in real time, so it is none or endless.
    runner.control(control).cancel_grace(if world.random(..2) == 0 { Duration::ZERO } else { Duration::MAX })
}
