//! The job on toolwright's runner, with its defaults.

use toolwright::{Client, Conversation, Runner, Toolbox, tool, tools};
use toolwright_bench_loops::{ANSWER, DESCRIPTION, Job, KEY, MAX_TOKENS, MODEL, QUESTION, log_of};

#[tool(description = DESCRIPTION)]
async fn read_log(
    /** The order's number. */
    order: String,
) -> String {
    log_of(&order)
}

async fn chat(runner: Runner<Client>, turns: usize) {
    let mut conversation = Conversation::new();
    for _ in 0..turns {
        conversation.push_user(QUESTION).expect("the chat takes a message");
        assert_eq!(runner.run(&mut conversation).await.expect("the turn ends").text(), ANSWER);
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), toolwright::BoxError> {
    let job = Job::from_args();
    #[cfg(not(feature = "chat"))]
    let client = Client::builder().api_key(KEY).base_url(&job.url).build()?;
    #[cfg(feature = "chat")]
    let client =
        toolwright::OpenAi::new().api_key(KEY).base_url(format!("{}/v1", job.url)).chat_completions(true).build()?;
    let runner = Runner::new(client, Toolbox::new(tools![read_log])?, MODEL).max_tokens(MAX_TOKENS);
    job.measure(|turns| chat(runner.clone(), turns)).await;
    Ok(())
}
