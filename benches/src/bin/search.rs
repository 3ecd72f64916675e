//! The time of a search, and the definitions that it saves.

use serde_json::json;
use toolwright::{Conversation, Runner, ScriptedTransport, Tool, Toolbox, Tools};
use toolwright_bench::{Samples, finish, seconds};

/// Made-up words, of which a few are in most texts and most are in few, as in a real language.
fn text(random: &mut fastrand::Rng, words: usize) -> String {
    let word = |random: &mut fastrand::Rng| {
        let mut letters = fastrand::Rng::with_seed(10_000f64.powf(random.f64()) as u64);
        (0..letters.usize(4..10)).map(|_| letters.lowercase()).collect::<String>()
    };
    (0..words).map(|_| word(random)).collect::<Vec<_>>().join(" ")
}

fn tools(random: &mut fastrand::Rng, count: usize) -> Tools {
    let tool = |number: usize| {
        let mut argument = || json!({ "type": "string", "description": text(random, 8) });
        let schema = json!({ "properties": { "first": argument(), "second": argument(), "third": argument() } });
        let name = format!("{}_{number}", text(random, 2).replace(' ', "_"));
        Tool::foreign(name, text(random, 30), schema, |_, _| async { Ok(()) }).asks([text(random, 8), text(random, 8)])
    };
    (0..count).map(tool).collect()
}

fn main() -> Result<(), toolwright::BoxError> {
    let mut random = fastrand::Rng::with_seed(1);
    let toolbox = Toolbox::new(tools(&mut random, 5000))?;
    println!("The first search among 5,000 tools, ms: {:.0}", 1e3 * seconds(1, || toolbox.search("", 5)));
    let mut microseconds = Samples::default();
    for _ in 0..201 {
        let request = text(&mut random, 10);
        microseconds.push(1e6 * seconds(5, || toolbox.search(&request, 5)));
    }
    println!("Each later search, µs: {microseconds}");

    let all = tools(&mut random, 200);
    let whole = json!(Toolbox::new(all.clone())?.definitions()).to_string().len();
    let mut script = ScriptedTransport::new();
    for _ in 0..3 {
        script = script.call("search_tools", json!({ "query": text(&mut random, 10) }));
    }
    let toolbox = Toolbox::builder().tools(all.defer_loading()).local_search().build()?;
    let mut conversation = Conversation::new();
    conversation.push_user("Go.")?;
    finish(Runner::new(script.clone().text("Done."), toolbox, "local").run(&mut conversation))?;
    for (searches, request) in script.requests().iter().enumerate() {
        let share = 100.0 * request["tools"].to_string().len() as f64 / whole as f64;
        println!("Bytes of the definitions of 200 tools that are sent after {searches} searches: {share:.1}%");
    }
    Ok(())
}
