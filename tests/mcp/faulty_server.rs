//! An MCP server on standard input and output, written without an SDK so that it can misbehave.
//! With the argument `new` it refuses the older handshake, and with `raw` it has the tools of `misbehave`.

use std::process::{Command, Stdio};

use toolwright::serde_json::{self, Value, json};

const GIF: &str = "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=";

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    println!("{message}");
}

fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" }, "annotations": { "readOnlyHint": true } })
}

fn list(cursor: &Value, has_grown: bool) -> Value {
    if cursor.is_null() {
        let names = [
            "pid",
            "return",
            "die",
            "hang",
            "ignore",
            "rubbish",
            "noisy",
            "cancelled",
            "grow",
            "fork",
            "env",
            "refuse",
        ];
        return json!({ "tools": names.map(tool), "nextCursor": "2" });
    }
    let odd = json!({ "name": "odd.name", "inputSchema": { "properties": { "$top": { "type": "int" } } } });
    let mut tools =
        vec![odd, json!({ "name": "no_schema" }), json!({ "name": "text_only", "inputSchema": { "type": "string" } })];
    tools.extend([tool("pid"), json!(7)]);
    tools.extend(has_grown.then(|| tool("grown")));
    json!({ "tools": tools })
}

/// Gives whether the request has been dealt with.
fn misbehave(request: &Value, listing: &mut String) -> std::io::Result<bool> {
    let (id, arguments) = (request["id"].to_string(), &request["params"]["arguments"]);
    let line = arguments["line"].as_str().unwrap_or_default();
    match (request["method"].as_str(), request["params"]["name"].as_str()) {
        (Some("tools/list"), _) if listing.is_empty() => {
            let tools = ["pid", "print", "list_as", "die_forked", "variables"].map(tool);
            send(json!({ "id": request["id"], "result": { "tools": tools } }));
        }
        (Some("tools/list"), _) => println!("{}", listing.replace("ID", &id)),
        (_, Some("print")) => println!("{}", line.replace("ID", &id).replace("HUGE", &"x".repeat(17 << 20))),
        (_, Some("list_as")) => {
            line.clone_into(listing);
            send(json!({ "id": request["id"], "result": { "content": [] } }));
        }
        (_, Some("die_forked")) => std::process::exit(Command::new("sleep").arg("600").spawn().map(|_| 3)?),
        (_, Some("variables")) => {
            let names: Vec<String> = std::env::vars().map(|(name, _)| name).collect();
            send(json!({ "id": request["id"], "result": { "structuredContent": names } }));
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn main() -> Result<(), toolwright::BoxError> {
    let is_new = std::env::args().any(|argument| argument == "new");
    let capabilities = json!({ "tools": { "listChanged": true } });
    let (mut has_grown, mut cancelled, mut subscription) = (false, 0, Value::Null);
    let (is_raw, mut listing) = (std::env::args().any(|argument| argument == "raw"), String::new());
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        if is_raw && misbehave(&request, &mut listing)? {
            continue;
        }
        let (id, params) = (&request["id"], &request["params"]);
        let text = |text: &dyn ToString| json!({ "content": [{ "type": "text", "text": text.to_string() }] });
        let mut result = match (
            request["method"].as_str().unwrap_or_default(),
            params["name"].as_str().unwrap_or_default(),
        ) {
            ("initialize", _) if !is_new => {
                json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": { "name": "faulty", "version": "1" } })
            }
            ("server/discover", _) => {
                json!({ "supportedVersions": ["2026-07-28"], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private" })
            }
            ("subscriptions/listen", _) => {
                subscription = json!({ "io.modelcontextprotocol/subscriptionId": id });
                let params = json!({ "_meta": subscription, "notifications": { "toolsListChanged": true } });
                send(json!({ "method": "notifications/subscriptions/acknowledged", "params": params }));
                continue;
            }
            ("notifications/cancelled", _) => {
                cancelled += 1;
                continue;
            }
            _ if id.is_null() => continue,
            ("tools/list", _) => list(&params["cursor"], has_grown),
            (_, "pid") => text(&std::process::id()),
            (_, "return") => serde_json::from_str(&params["arguments"].to_string().replace("GIF", GIF))?,
            (_, "odd.name") => text(&params["arguments"]),
            (_, "cancelled") => text(&cancelled),
            (_, "env") => text(&json!([std::env::var("GREETING").ok(), std::env::args().skip(1).collect::<Vec<_>>()])),
            (_, "fork") => text(&Command::new("sleep").arg("600").stdout(Stdio::null()).spawn()?.id()),
            (_, "die") => std::process::exit(3),
            (_, "hang") => loop {
                std::thread::park();
            },
            (_, "ignore") => continue,
            (_, "rubbish") => {
                print!("\u{1}{{not json");
                continue;
            }
            (_, "noisy") => {
                println!("Starting up...");
                text(&"heard")
            }
            (_, "grow") => {
                has_grown = true;
                let params = if is_new { json!({ "_meta": subscription }) } else { json!({}) };
                send(json!({ "method": "notifications/tools/list_changed", "params": params }));
                text(&"grown")
            }
            _ => {
                send(json!({ "id": id, "error": { "code": -32601, "message": "not here" } }));
                continue;
            }
        };
        if is_new {
            result["resultType"] = "complete".into();
        }
        send(json!({ "id": id, "result": result }));
    }
    Ok(())
}
