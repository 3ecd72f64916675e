//! Reads the `mcpServers` JSON of Claude Desktop and Claude Code.

use std::process::Command;

use toolwright::serde_json::{self, Value};

use super::endpoint::Endpoint;

/// The program's own keys for the model. A server gets them only if its entry asks.
const MODEL_KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];

/// Each server that is not disabled, with its name.
pub(super) fn read_servers(json: &str) -> Result<Vec<(String, Endpoint)>, String> {
    let file: Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("the MCP configuration is not JSON ({error}); give the file's text, not its path"))?;
    let servers = file["mcpServers"]
        .as_object()
        .ok_or("the MCP configuration has no `mcpServers` object; put the servers under that key, by name")?;
    let enabled = servers.iter().filter(|(_, entry)| entry["disabled"] != true);
    Ok(enabled.map(|(name, entry)| (name.clone(), endpoint(entry).unwrap_or_else(Endpoint::Invalid))).collect())
}

fn endpoint(entry: &Value) -> Result<Endpoint, String> {
    match entry["type"].as_str() {
        Some("stdio") | None if entry.get("command").is_some() => command(entry).map(Endpoint::Command),
        Some("http" | "streamable-http" | "streamableHttp") | None if entry.get("url").is_some() => {
            let mut endpoint = Endpoint::http(text(&entry["url"], "url")?);
            for (name, value) in pairs(entry, "headers")? {
                endpoint.add_header(name, &value);
            }
            Ok(endpoint)
        }
        Some(kind @ ("sse" | "ws")) => Err(format!(
            "the type \"{kind}\" is not supported; use the server's streamable HTTP address, with \"http\""
        )),
        _ => Err("its entry needs a `command`, or a `url` with the type \"http\"".into()),
    }
}

fn command(entry: &Value) -> Result<Command, String> {
    let mut command = Command::new(text(&entry["command"], "command")?);
    match &entry["args"] {
        Value::Null => {}
        Value::Array(arguments) => {
            for argument in arguments {
                command.arg(text(argument, "args")?);
            }
        }
        _ => return Err("`args` is not an array; give each argument as a string of its own".into()),
    }
    for key in MODEL_KEYS {
        command.env_remove(key);
    }
    command.envs(pairs(entry, "env")?);
    if !entry["cwd"].is_null() {
        command.current_dir(text(&entry["cwd"], "cwd")?);
    }
    Ok(command)
}

fn pairs<'a>(entry: &'a Value, key: &str) -> Result<Vec<(&'a str, String)>, String> {
    match &entry[key] {
        Value::Null => Ok(Vec::new()),
        Value::Object(pairs) => pairs.iter().map(|(name, value)| Ok((name.as_str(), text(value, key)?))).collect(),
        _ => Err(format!("`{key}` is not an object; give names with their values")),
    }
}

/// With `${NAME}` and `${NAME:-default}` taken from the environment, as in Claude Code. No shell sees it.
fn text(value: &Value, key: &str) -> Result<String, String> {
    let mut rest = match value {
        Value::String(text) => text.as_str(),
        Value::Number(_) | Value::Bool(_) => return Ok(value.to_string()),
        _ => return Err(format!("a value in `{key}` is not a string; put it in quotes")),
    };
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once("${")
        && let Some((variable, after)) = after.split_once('}')
    {
        let (name, default) =
            variable.split_once(":-").map_or((variable, None), |(name, default)| (name, Some(default)));
        let set = std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
        let Some(value) = set.as_deref().or(default) else {
            return Err(format!(
                "`{key}` needs the environment variable {name}; set it, or write `${{{name}:-default}}`"
            ));
        };
        expanded.extend([before, value]);
        rest = after;
    }
    Ok(expanded + rest)
}
