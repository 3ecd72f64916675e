//! The job on rig's agent.

use std::convert::Infallible;
use std::sync::Arc;

use rig_agent::tool::{Tool, ToolContext};
use rig_agent::{Agent, AgentBuilder};
use rig_core::providers;
use toolwright_bench_loops::{ANSWER, DESCRIPTION, Job, KEY, MAX_TOKENS, MODEL, QUESTION, log_of};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Input {
    /// The order's number.
    order: String,
}

struct ReadLog;

impl Tool for ReadLog {
    const NAME: &'static str = "read_log";
    type Args = Input;
    type Output = String;
    type Error = Infallible;

    fn description(&self) -> String {
        DESCRIPTION.to_owned()
    }

    fn parameters(&self) -> serde_json::Value {
        schemars::schema_for!(Input).into()
    }

    async fn call(&self, _context: &mut ToolContext, input: Input) -> Result<String, Infallible> {
        Ok(log_of(&input.order))
    }
}

async fn chat(agent: Arc<Agent>, turns: usize) {
    let mut history = Vec::new();
    for _ in 0..turns {
        assert_eq!(agent.chat(QUESTION, &mut history).await.expect("the turn ends").to_string(), ANSWER);
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let job = Job::from_args();
    #[cfg(not(feature = "chat"))]
    let model = providers::anthropic::AnthropicConfig::new(KEY).with_base_url(&job.url).client().completion(MODEL);
    #[cfg(feature = "chat")]
    let model = providers::openai::OpenAIConfig::new(KEY).with_base_url(format!("{}/v1", job.url)).client().chat(MODEL);
    let agent = AgentBuilder::new(model).max_tokens(MAX_TOKENS.into()).default_max_turns(20).tool(ReadLog).build();
    let agent = Arc::new(agent);
    job.measure(|turns| chat(agent.clone(), turns)).await;
}
