//! Approvals and other questions, from our server to its client's user.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientConfig, ElicitRequestParams, ElicitResult, ProtocolVersion,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext, RunningService};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceExt};
use serde_json::{Value, json};
use toolwright::{BoxError, Decision, tools};
use toolwright_mcp::{McpRequest, RemoteConfig, Server, rmcp};

use crate::common::*;
use crate::mock::{Era, connected};

#[toolwright::tool(approval, allow(short_description, undocumented_arguments))]
async fn paint(room: &str, #[context] mcp: &McpRequest, #[context] log: &Log) -> Result<String, BoxError> {
    let schema = json!({ "type": "object", "properties": { "colour": { "type": "string", "default": "white" } } });
    let form = mcp.elicit("colour", "Which colour?", schema).await?.ok_or("no colour")?;
    log.push(room);
    Ok(format!("{room}: {}", form["colour"]))
}

fn server(log: &Log) -> Server {
    let (toolbox, log) = (builder(tools![paint]).approval(|_, _| async { Decision::Later }), log.clone());
    Server::new(toolbox.build().unwrap()).per_call(move |turn, _| turn.context(log.clone()))
}

/// Gives every question this answer.
struct User(&'static str);

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities.elicitation = Some(Default::default());
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }

    async fn create_elicitation(
        &self,
        _: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(serde_json::from_value(json!({ "action": self.0, "content": { "colour": "red" } })).unwrap())
    }
}

async fn connect(server: Server, era: Era, user: User) -> RunningService<RoleClient, User> {
    let (ours, theirs) = tokio::io::duplex(4096);
    tokio::spawn(async move { server.serve(theirs).await.unwrap().waiting().await });
    let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    user.serve_with_lifecycle(ours, if era == Era::New { newer } else { ClientLifecycleMode::Initialize })
        .await
        .unwrap()
}

fn painting(room: &str, state: Option<&str>, answers: Value) -> CallToolRequestParams {
    let mut request: CallToolRequestParams =
        serde_json::from_value(json!({ "name": "paint", "arguments": { "room": room } })).unwrap();
    (request.request_state, request.input_responses) =
        (state.map(str::to_owned), serde_json::from_value(answers).unwrap());
    request
}

#[tokio::test]
async fn the_clients_user_decides_on_both_protocols() {
    for era in [Era::Old, Era::New] {
        for (action, words, runs) in
            [("accept", "red", 1), ("decline", "The user declined", 0), ("cancel", "did not run", 0)]
        {
            let log = Log::default();
            let result =
                connect(server(&log), era, User(action)).await.call_tool(painting("hall", None, Value::Null)).await;
            assert_has(json!(result.unwrap()), &[words]);
            assert_eq!(log.events().len(), runs);
        }
    }
}

#[tokio::test]
async fn an_approval_holds_only_for_its_own_input_and_servers() {
    let log = Log::default();
    let with_key = async |key: u8| connect(server(&log).state_key([key; 32]).unwrap(), Era::New, User("decline")).await;
    let (client, yes) = (with_key(1).await, json!({ "toolwright/approval": { "action": "accept" } }));
    // An answer to a question that was never asked counts for nothing.
    let Ok(CallToolResponse::InputRequired(asked)) = client.call_tool_once(painting("hall", None, yes.clone())).await
    else {
        panic!()
    };
    assert_has(json!(asked.input_requests), &["Allow `paint`", "hall"]);

    let state = asked.request_state.unwrap();
    assert!(client.call_tool_once(painting("vault", Some(&state), yes.clone())).await.is_err());
    assert!(client.call_tool_once(painting("hall", Some(&state.replacen('a', "b", 1)), yes.clone())).await.is_err());
    assert!(with_key(2).await.call_tool_once(painting("hall", Some(&state), yes.clone())).await.is_err());
    let next = with_key(1).await.call_tool_once(painting("hall", Some(&state), yes)).await;
    let Ok(CallToolResponse::InputRequired(next)) = next else { panic!() };
    assert_has(json!(next.input_requests), &["Which colour?"]);
    assert!(log.events().is_empty() && server(&log).state_key("short").is_err());
}

#[tokio::test]
async fn our_client_gives_a_question_to_its_hook_and_is_denied_without_one() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let config = || RemoteConfig::http(&url).header("authorization", "Bearer right-token");
    crate::http::serve_with(server(&Log::default()), listener);
    let paint_with =
        async |config| connected(config).await.1.turn().call("id_7", "paint", &json!({ "room": "hall" })).await;

    let accepting = config().on_input(|question| async move {
        assert!(question.call().unwrap().id() == "id_7" && question.schema().is_some());
        Some(json!({}))
    });
    assert_eq!(paint_with(accepting).await.text(), "hall: \"white\"");
    assert_has(paint_with(config().on_input(|_| async { panic!("no screen") })).await.text(), &["The user declined"]);
    assert_has(paint_with(config()).await.text(), &["needs a person's approval"]);
}
