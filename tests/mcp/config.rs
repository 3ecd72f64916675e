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
