use serde_json::json;
use toolwright_mcp::{Remote, RemoteConfig};

use crate::common::*;
use crate::remote::{FAULTY, run};

#[tokio::test]
async fn the_servers_of_a_file_are_read_and_a_mistake_fails_only_its_own() {
    let file = json!({ "globalShortcut": "", "mcpServers": {
        "works": { "command": FAULTY, "args": ["a b; $HOME", 8080, "${CARGO_PKG_NAME}"], "env": { "GREETING": "${NOT_SET_ANYWHERE:-hello}" } },
        "off": { "command": FAULTY, "disabled": true },
        "unset": { "type": "http", "url": "http://127.0.0.1:9", "headers": { "Authorization": "Bearer ${NOT_SET_ANYWHERE}" } },
        "old": { "type": "sse", "url": "http://127.0.0.1:9" },
        "joined": { "command": FAULTY, "args": "-y server" },
        "empty": {},
    } });
    let mut configs = RemoteConfig::from_json(&format!("\u{feff}{file:#}")).unwrap().into_iter();
    let remote = Remote::connect(configs.next().unwrap()).await.unwrap();
    assert_eq!(remote.name(), "works");
    let seen = run(&toolbox(remote.tools().await.unwrap()), "env").await;
    assert_eq!(seen, r#"["hello",["a b; $HOME","8080","toolwright-workspace"]]"#);
    for reason in
        ["variable NOT_SET_ANYWHERE", "\"sse\" is not supported", "`args` is not an array", "needs a `command`"]
    {
        let config = configs.next().unwrap();
        let name = config.name().to_owned();
        assert_has(Remote::connect(config).await.unwrap_err(), &[&name, reason]);
    }
    assert_has(RemoteConfig::from_json(".mcp.json").unwrap_err(), &["not its path"]);
    assert_has(RemoteConfig::from_json("{}").unwrap_err(), &["no `mcpServers`"]);
}

#[tokio::test]
async fn the_file_of_vs_code_is_read_with_its_comments_and_variables() {
    let file = format!(
        r#"{{ // Mine.
            "servers": {{
                "works": {{ "type": "stdio", "command": {FAULTY:?}, "args": ["${{env:CARGO_PKG_NAME}}", "a//b",], }},
                "asks": {{ "url": "http://127.0.0.1:9", "headers": {{ "Key": "${{input:key}}" }} }}, /* Later. */
            }},
        }}"#
    );
    let mut configs = RemoteConfig::from_json(&file).unwrap();
    assert_has(Remote::connect(configs.pop().unwrap()).await.unwrap_err(), &["${input:key}", "only VS Code"]);
    let remote = Remote::connect(configs.pop().unwrap()).await.unwrap();
    assert_has(run(&toolbox(remote.tools().await.unwrap()), "env").await, &[r#"["toolwright-workspace","a//b"]"#]);
    assert_has(RemoteConfig::from_json("{\n\"servers\": {]}").unwrap_err(), &["line 2"]);
    assert!(RemoteConfig::from_json(&"{\"a\":".repeat(100_000)).is_err());
}

/// It runs itself again, since a test cannot safely set its own environment.
#[tokio::test]
async fn a_child_gets_no_key_unless_its_entry_asks() {
    let hidden = ["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "ANTHROPIC_FOUNDRY_API_KEY", "OPENAI_API_KEY"];
    let given = ["AWS_REGION", "GEMINI_API_KEY", "TOOLWRIGHT_HAS_KEYS"];
    if std::env::var_os("TOOLWRIGHT_HAS_KEYS").is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            again.arg("a_child_gets_no_key").envs(hidden.iter().chain(&given).map(|name| (name, "x"))).output();
        return assert_has(String::from_utf8_lossy(&output.unwrap().stdout), &["ok. 1 passed"]);
    }
    let entry = json!({ "command": FAULTY, "args": ["raw"], "env": { "GEMINI_API_KEY": "${GEMINI_API_KEY}" } });
    let config = RemoteConfig::from_json(&json!({ "mcpServers": { "a": entry } }).to_string()).unwrap().remove(0);
    let seen = run(&toolbox(Remote::connect(config).await.unwrap().tools().await.unwrap()), "variables").await;
    assert_has(&seen, &given);
    assert!(!hidden.iter().any(|name| seen.contains(name)), "{seen}");
}
