//! What the clouds lack, and their settings. `tests/clouds/compare.py` checks the requests themselves.

use serde_json::{Value, json};
use toolwright::{
    Bedrock, Client, Conversation, Foundry, Image, Output, RunError, Runner, ToolChoice, Toolbox, Vertex, tools,
};

use crate::common::*;
use crate::server::{KEY, Response, Server};

fn done() -> Response {
    Response::new(200, reply("end_turn", [text("Done.")]))
}

fn bedrock(server: &Server) -> Bedrock {
    Bedrock::new().api_key(KEY).base_url(&server.url)
}

fn vertex(server: &Server) -> Vertex {
    Vertex::new().region("eu").project("shop").access_token(KEY).base_url(&server.url)
}

async fn ask(client: Client, toolbox: Toolbox, model: &str) -> Result<(), RunError> {
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    Runner::new(client, toolbox, model).run(&mut conversation).await.map(drop)
}

#[tokio::test]
async fn a_tool_that_a_cloud_lacks_is_refused_before_any_request() {
    let server = Server::start([]).await;
    let toolbox =
        Toolbox::builder().server_tool(json!({ "type": "web_fetch_20250910", "name": "web_fetch" })).build().unwrap();
    for (name, client) in [("Bedrock", bedrock(&server).build()), ("Vertex AI", vertex(&server).build())] {
        let error = ask(client.unwrap(), toolbox.clone(), "claude-sonnet-5-5").await.unwrap_err();
        assert_has(error, &[name, "lacks `web_fetch_20250910`", "leave it out"]);
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn bedrock_does_without_background_calls_and_linked_files() {
    let server = Server::start([Response::new(200, calling(&["chart"])), done()]).await;
    let chart = returning("chart", Output::from("Chart:").and(Image::url("https://example.com/a.png"))).background();
    ask(bedrock(&server).build().unwrap(), toolbox(chart), "anthropic.claude-sonnet-5-5").await.unwrap();
    let body = server.requests()[1]["body"].clone();
    assert_eq!(body["tools"].as_array().unwrap().len(), 1);
    assert_has(&body["messages"][2], &["Chart:", "was left out", "takes no file by URL"]);
}

#[tokio::test]
async fn invoke_model_gets_the_cache_and_strict_only_as_each_model_takes_them() {
    let server = Server::start([done(), done()]).await;
    let client = bedrock(&server).invoke_model(true).build().unwrap();
    for model in ["us.anthropic.claude-sonnet-4-6", "us.anthropic.claude-fable-5-1"] {
        ask(client.clone(), toolbox(echo(holding(json!({ "type": "string" }))).strict()), model).await.unwrap();
    }
    let parts = |request: &Value| {
        let body = &request["body"];
        [&body["cache_control"], &body["messages"][0]["content"][0]["cache_control"], &body["tools"][0]["strict"]]
            .map(|part| !part.is_null())
    };
    assert_eq!(server.requests().iter().map(parts).collect::<Vec<_>>(), [[false, true, true], [false, true, false]]);
}

#[tokio::test]
async fn a_token_is_asked_for_on_each_try_and_a_deployment_replaces_the_model() {
    let (server, log) =
        (Server::start([Response::new(429, "Busy").header("retry-after-ms", "1"), done()]).await, Log::default());
    let foundry = Foundry::new().base_url(&server.url).deployment("bot").token_provider(move || {
        log.push("asked");
        std::future::ready(Ok(format!("token-{}", log.events().len())))
    });
    ask(foundry.clone().build().unwrap(), toolbox(tools![]), "claude-sonnet-5-5").await.unwrap();
    let requests = server.requests();
    assert_eq!([0, 1].map(|index| &requests[index]["headers"]["authorization"]), ["Bearer token-1", "Bearer token-2"]);
    assert_eq!(requests[1]["body"]["model"], "bot");

    let broken = foundry.token_provider(|| async { Err("signed out".into()) }).build().unwrap();
    assert_has(ask(broken, toolbox(tools![]), "m").await.unwrap_err(), &["token provider"]);
}

#[tokio::test]
async fn a_models_name_stays_one_part_of_the_path() {
    let server = Server::start([done()]).await;
    ask(vertex(&server).build().unwrap(), toolbox(tools![]), "../a?b#c").await.unwrap();
    assert_has(&server.requests()[0]["line"], &["/models/..%2Fa%3Fb%23c:rawPredict "]);
}

#[test]
fn each_region_has_its_host_and_debug_shows_no_key() {
    let in_region = |region: &str| Vertex::new().region(region).project("shop").access_token(KEY).build();
    let clients = [
        (in_region("global"), "https://aiplatform.googleapis.com"),
        (in_region("eu"), "https://aiplatform.eu.rep.googleapis.com"),
        (in_region("us-east5"), "https://us-east5-aiplatform.googleapis.com"),
        (Bedrock::new().region("us-east-1").api_key(KEY).build(), "https://bedrock-mantle.us-east-1.api.aws"),
        (
            Bedrock::new().region("us-east-1").credentials("id", KEY, None).invoke_model(true).build(),
            "https://bedrock-runtime.us-east-1.amazonaws.com",
        ),
        (Foundry::new().resource("shop").api_key(KEY).build(), "https://shop.services.ai.azure.com"),
    ];
    for (client, origin) in clients {
        let shown = format!("{:?} {:?}", client.unwrap(), Bedrock::new().api_key(KEY));
        assert!(shown.contains(origin) && !shown.contains(KEY), "{shown}");
    }
}

#[test]
fn a_missing_or_wrong_setting_names_its_repair() {
    let refused = [
        (Bedrock::new().api_key(KEY).build(), "set AWS_REGION"),
        (Bedrock::new().region("us-east-1").build(), "call `api_key` or `credentials`"),
        (Bedrock::new().region("example.com/").api_key(KEY).build(), "only letters, digits"),
        (Vertex::new().build(), "set CLOUD_ML_REGION"),
        (Vertex::new().region("eu").project("shop").build(), "call `access_token`"),
        (Vertex::new().region("eu").access_token(KEY).build(), "set ANTHROPIC_VERTEX_PROJECT_ID"),
        (Foundry::new().resource("shop").build(), "set ANTHROPIC_FOUNDRY_API_KEY"),
        (Foundry::new().resource("shop").base_url("http://127.0.0.1").build(), "set only one"),
        (Foundry::new().base_url("shop").api_key(KEY).build(), "ANTHROPIC_FOUNDRY_BASE_URL"),
    ];
    for (built, repair) in refused {
        assert_has(built.unwrap_err(), &[repair]);
    }
}

#[tokio::test]
async fn a_clouds_model_id_gives_the_window_and_the_rule_for_tool_choice() {
    let toolbox = toolbox(returning("a", ()));
    for model in ["anthropic.claude-sonnet-5-5", "global.anthropic.claude-opus-5-5-v1:0", "claude-sonnet-5-5@20260801"]
    {
        assert!(ToolChoice::any().check(&toolbox, model, None).is_err());
    }
    for (model, is_large) in [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", false),
        ("claude-haiku-4-5@20251001", false),
        ("eu.anthropic.claude-opus-4-6-v1", true),
    ] {
        let old = json!({ "role": "user", "content": "word ".repeat(250_000) });
        let mut conversation =
            Conversation::from_messages(vec![old, json!({ "role": "assistant", "content": "OK." })]).unwrap();
        conversation.push_user("Go.").unwrap();
        let script = toolwright::ScriptedTransport::new().text("One.").text("Two.");
        Runner::new(script.clone(), toolbox.clone(), model).run(&mut conversation).await.unwrap();
        assert_eq!(script.requests().last().unwrap().to_string().len() > 1_250_000, is_large, "{model}");
    }
}

#[tokio::test]
async fn bedrock_takes_the_toolsets_and_gets_the_betas_that_invoke_model_needs() {
    let server = Server::start([done()]).await;
    let toolbox =
        builder([toolwright::Tool::computer(|_, _| async { Ok("Done.") }), returning("rare", ()).defer_loading()])
            .server_tool(json!({ "type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex" }));
    let client = bedrock(&server).invoke_model(true).build().unwrap();
    ask(client, toolbox.build().unwrap(), "us.anthropic.claude-opus-5-5").await.unwrap();
    assert_eq!(server.requests()[0]["body"]["anthropic_beta"], json!(["tool-search-tool-2025-10-19"]));
}

#[tokio::test]
async fn images_give_way_to_the_20_mb_of_invoke_model_before_any_refusal() {
    let server = Server::start([Response::new(200, calling(&["photo"; 5])), done()]).await;
    let photo = returning("photo", Image::bytes([GIF, &vec![0; 3_300_000]].concat()));
    let client = bedrock(&server).invoke_model(true).build().unwrap();
    ask(client, toolbox(photo), "us.anthropic.claude-opus-5-5").await.unwrap();
    assert_eq!(server.requests()[1]["body"].to_string().matches("base64").count(), 4);
}

#[tokio::test]
async fn a_clouds_own_envelope_gives_the_type_and_the_message() {
    let google = json!([{ "error": { "code": 404, "message": "No such model.", "status": "NOT_FOUND" } }]);
    let amazon = Response::new(404, json!({ "message": "No such model." }))
        .header("x-amzn-errortype", "ResourceNotFoundException:http://example.com/");
    for (response, kind) in [(Response::new(404, google), "NOT_FOUND"), (amazon, "ResourceNotFoundException")] {
        let server = Server::start([response]).await;
        let error = ask(vertex(&server).build().unwrap(), toolbox(tools![]), "m").await.unwrap_err();
        assert_eq!(error.to_string(), format!("the API answered 404 {kind}: No such model."));
    }
}

#[tokio::test]
async fn a_long_turn_gets_a_second_cache_marker_where_the_last_request_ended() {
    for (calls, is_marked) in [(3, false), (10, true)] {
        let server = Server::start([Response::new(200, calling(&vec!["a"; calls])), done()]).await;
        ask(vertex(&server).build().unwrap(), toolbox(returning("a", ())), "claude-sonnet-5-5").await.unwrap();
        assert_eq!(server.requests()[1]["body"]["messages"][0].to_string().contains("cache_control"), is_marked);
    }
}

#[tokio::test]
async fn a_model_that_mantle_lacks_points_to_invoke_model() {
    let missing = json!({ "error": { "type": "not_found_error", "message": "The model does not exist." } });
    let server = Server::start([Response::new(404, missing)]).await;
    let error = ask(bedrock(&server).build().unwrap(), toolbox(tools![]), "anthropic.claude-fable-5-2").await;
    assert_has(error.unwrap_err(), &["does not exist; ", "`invoke_model(true)`"]);
}

#[test]
fn the_environment_gives_headers_and_yields_to_the_program() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, r#"{"type": "impersonated_service_account"}"#).unwrap();
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "clouds::with_the_environments_settings"])
        .env("ANTHROPIC_FOUNDRY_RESOURCE", "shop")
        .env("ANTHROPIC_CUSTOM_HEADERS", "X-Team: support\nX-Tier: low")
        .env("GOOGLE_APPLICATION_CREDENTIALS", file.path())
        .output()
        .unwrap();
    assert!(child.status.success(), "{child:?}");
}

#[tokio::test]
#[ignore = "run by `the_environment_gives_headers_and_yields_to_the_program`"]
async fn with_the_environments_settings() {
    let server = Server::start([done()]).await;
    let foundry = Foundry::from_env().base_url(&server.url).api_key(KEY);
    ask(foundry.settings(Client::builder().header("x-tier", "high")).build().unwrap(), toolbox(tools![]), "m")
        .await
        .unwrap();
    let headers = &server.requests()[0]["headers"];
    assert_eq!([&headers["x-team"], &headers["x-tier"]], ["support", "high"]);

    let vertex = Vertex::from_env().region("eu").project("shop").base_url(&server.url).build().unwrap();
    let error = ask(vertex, toolbox(tools![]), "m").await.unwrap_err();
    assert_has(error, &["`impersonated_service_account`", "`token_provider`"]);
}
