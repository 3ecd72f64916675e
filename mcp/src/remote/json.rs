//! Reads the servers in a configuration file of Claude Desktop, Claude Code or VS Code.

use std::ffi::OsString;
use std::process::Command;

use jsonc_parser::{ParseOptions, parse_to_serde_value};
use toolwright_core::serde_json::Value;

use super::endpoint::Endpoint;
use super::keys::key_variables;

/// Each server that is not disabled, with its name.
pub(super) fn read_servers(json: &str) -> Result<Vec<(String, Endpoint)>, String> {
    if !json.contains('{') {
        return Err("the MCP configuration is not JSON; give the file's text, not its path".into());
    }
    let file: Value = parse_to_serde_value(json.trim_start_matches('\u{feff}'), &ParseOptions::default())
        .map_err(|error| format!("the MCP configuration is not JSON: {error}; mend it there"))?;
    let is_vs_code = !file["mcpServers"].is_object();
    let servers =
        [&file["mcpServers"], &file["servers"], &file["mcp"]["servers"]].into_iter().find_map(Value::as_object);
    let servers = servers
        .ok_or("the MCP configuration has no `mcpServers` or `servers` object; put the servers under one, by name")?;
    let mut endpoints = Vec::new();
    for (name, entry) in servers.iter().filter(|(_, entry)| entry["disabled"] != true) {
        let endpoint = if is_vs_code && entry.get("envFile").is_some() {
            Err("`envFile` is not read; give its variables in `env`".into())
        } else {
            endpoint(entry)
        };
        endpoints.push((name.clone(), endpoint.unwrap_or_else(Endpoint::Invalid)));
    }
    Ok(endpoints)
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
    let mut command = Command::new(program(text(&entry["command"], "command")?));
    match &entry["args"] {
        Value::Null => {}
        Value::Array(arguments) => {
            for argument in arguments {
                command.arg(text(argument, "args")?);
            }
        }
        _ => return Err("`args` is not an array; give each argument as a string of its own".into()),
    }
    for variable in key_variables() {
        command.env_remove(variable);
    }
    command.envs(pairs(entry, "env")?);
    if !entry["cwd"].is_null() {
        command.current_dir(text(&entry["cwd"], "cwd")?);
    }
    Ok(command)
}

/// On Windows `npx` is `npx.cmd`, and `Command` looks only for an `.exe`.
fn program(name: String) -> OsString {
    #[cfg(windows)]
    if let Ok(path) = which::which(&name) {
        return path.into();
    }
    name.into()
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
        if name.starts_with("input:") {
            return Err(format!(
                "`{key}` has `${{{name}}}`, which only VS Code can ask for; write `${{env:NAME}}`, and set that variable"
            ));
        }
        let name = name.strip_prefix("env:").unwrap_or(name);
        let set = value_of(name).filter(|value| !value.is_empty() || default.is_none());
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

/// A variable of the environment, or one of VS Code's own.
fn value_of(name: &str) -> Option<String> {
    let path = match name {
        "workspaceFolder" => std::env::current_dir().ok(),
        "userHome" => std::env::home_dir(),
        "/" | "pathSeparator" => Some(std::path::MAIN_SEPARATOR_STR.into()),
        _ => None,
    };
    std::env::var(name).ok().or_else(|| Some(path?.to_string_lossy().into_owned()))
}
