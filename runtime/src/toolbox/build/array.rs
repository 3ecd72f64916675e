//! Puts the `tools` array together, and checks the rules that span it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::prepare::{Prepared, prepare};
use super::{BuildError, CacheTtl, Problem, ProblemKind, ToolboxBuilder};
use crate::json::{excerpt, listed, members, quoted, type_of};
use crate::rules::names::{TOOL_NAME_RULE, is_tool_name};
use crate::schema::StrictCost;
use crate::toolbox::{Inner, McpServer, Toolbox, mcp_server};

const MAX_DEFERRED_TOOLS: usize = 10_000;
const MAX_CACHE_BREAKPOINTS: usize = 4;

const NOTHING_REGISTERED: &str = "`registered()` found no `#[tool]` function. If the tools are in another crate, it \
                                  is probably not linked because nothing names it: add `use that_crate as _;`. \
                                  Methods are never registered: add `.tools(value.into_tools())`. Listing functions \
                                  with `tools![..]` always works";

pub(super) fn assemble(mut builder: ToolboxBuilder) -> Result<Toolbox, BuildError> {
    let mut problems: Vec<Problem> = Vec::new();
    if builder.tools.is_empty_registry {
        problems.push(Problem::new(ProblemKind::NothingRegistered, NOTHING_REGISTERED));
    }
    let mut tools = std::mem::take(&mut builder.tools.tools);
    tools.sort_unstable_by(|one, other| one.name.cmp(&other.name).then_with(|| one.location().cmp(&other.location())));
    let prepared: Vec<Prepared> = tools.into_iter().map(|tool| prepare(tool, &builder, &mut problems)).collect();

    let names = index_names(&prepared, &builder.server_tools, &mut problems);
    check_strict_limits(&prepared, &builder, &mut problems);
    check_mcp_servers(&builder.mcp_servers, &mut problems);

    let mut named: Vec<(String, Value)> = Vec::new();
    let mut entries = Vec::new();
    for Prepared { entry, definition, .. } in prepared {
        named.push((entry.name().to_owned(), definition));
        entries.push(entry);
    }
    let server_tools = builder.server_tools.iter().filter(|entry| entry.is_object());
    let server_tools = server_tools.map(|entry| (entry["name"].as_str().unwrap_or(type_of(entry)), entry));
    for (name, entry) in server_tools.chain(builder.mcp_servers.iter().map(|server| (server.name(), &server.toolset))) {
        named.insert(named.partition_point(|(other, _)| other.as_str() <= name), (name.to_owned(), entry.clone()));
    }
    if let Some(ttl) = builder.cache {
        place_cache_control(&mut named, ttl);
    }
    check_deferral(&named, &mut problems);
    check_breakpoints(&named, &mut problems);
    if !problems.is_empty() {
        return Err(BuildError(problems));
    }
    Ok(Toolbox(Arc::new(Inner {
        entries,
        names,
        definitions: named.into_iter().map(|(_, definition)| definition).collect(),
        betas: builder.mcp_servers.iter().take(1).map(|_| mcp_server::BETA.to_owned()).collect(),
        mcp_servers: builder.mcp_servers.into_iter().map(|server| server.server).collect(),
        settings: builder.settings,
    })))
}

fn index_names(
    prepared: &[Prepared],
    server_tools: &[Value],
    problems: &mut Vec<Problem>,
) -> HashMap<String, Option<usize>> {
    let mut names: HashMap<String, Option<usize>> = HashMap::new();
    for entry in server_tools {
        let is_raw_entry =
            !matches!(type_of(entry), "" | "custom" | "mcp_toolset") && entry["name"].as_str().is_none_or(is_tool_name);
        if !is_raw_entry {
            let start = excerpt(entry["name"].as_str().unwrap_or(type_of(entry)), 64);
            let message = format!(
                "the entry {start:?} is no server tool; give an object with a versioned `type` and a valid `name`, or \
                 use `Tool::new` or `mcp_server`"
            );
            problems.push(Problem::new(ProblemKind::Options, message));
        } else if let Some(name) =
            entry["name"].as_str().filter(|name| names.insert((*name).to_owned(), None).is_some())
        {
            problems.push(Problem::new(
                ProblemKind::DuplicateName,
                format!("two server tools are named `{name}`; remove one"),
            ));
        }
    }
    for (index, Prepared { entry, .. }) in prepared.iter().enumerate() {
        let message = match names.insert(entry.name().to_owned(), Some(index)) {
            None => continue,
            Some(None) => {
                "a server tool has the same name; rename this one with `name = \"...\"` or a prefix".to_owned()
            }
            Some(Some(earlier)) => {
                let earlier = prepared[earlier].entry.tool.location();
                format!(
                    "the tool at {earlier} has the same name; rename one with `name = \"...\"` or a prefix or, if \
                     they are one tool, add it once"
                )
            }
        };
        problems.push(Problem::new(ProblemKind::DuplicateName, message).of(&entry.tool));
    }
    names
}

fn check_strict_limits(prepared: &[Prepared], builder: &ToolboxBuilder, problems: &mut Vec<Problem>) {
    let mut check = |what: &str, limit: usize, setting: &str, repair: &str, share: &dyn Fn(StrictCost) -> usize| {
        let shares = prepared.iter().filter_map(|tool| Some((tool.entry.name(), share(tool.strict_cost?))));
        let shares: Vec<(&str, usize)> = shares.filter(|(_, share)| *share > 0).collect();
        let total: usize = shares.iter().map(|(_, share)| share).sum();
        if total > limit {
            let users = listed(
                shares.iter().map(|(name, share)| {
                    if total == shares.len() { format!("`{name}`") } else { format!("`{name}` ({share})") }
                }),
                50,
            );
            let message = format!(
                "there are {total} {what}, and the API allows {limit} in a request: {users}; {repair}remove `strict` \
                 from some or, if the limit has moved, set `{setting}`"
            );
            problems.push(Problem::new(ProblemKind::Limit, message));
        }
    };
    check("strict tools", builder.max_strict_tools, "max_strict_tools", "", &|_| 1);
    check(
        "optional parameters in strict tools",
        builder.max_optional_parameters,
        "max_optional_parameters",
        "require more of them, ",
        &|cost| cost.optional_parameters,
    );
    check(
        "union parameters in strict tools",
        builder.max_union_parameters,
        "max_union_parameters",
        "use fewer enums with data, ",
        &|cost| cost.unions,
    );
}

fn check_mcp_servers(servers: &[McpServer], problems: &mut Vec<Problem>) {
    for (index, server) in servers.iter().enumerate() {
        let mut report = |kind: ProblemKind, message: &str| {
            problems.push(Problem::new(kind, format!("MCP server {}: {message}", quoted(server.name()))))
        };
        if !is_tool_name(server.name()) {
            report(ProblemKind::InvalidName, &format!("the API may refuse this name; {TOOL_NAME_RULE}"));
        }
        if servers[..index].iter().any(|earlier| earlier.name() == server.name()) {
            report(ProblemKind::DuplicateName, "another server has the same name; rename one");
        }
        if !server.server["url"].as_str().is_some_and(|url| url.starts_with("https://")) {
            report(ProblemKind::Options, "the API connects only over https; give a URL that starts with `https://`");
        }
    }
}

/// Whether the entry, or any tool that it stands for, is deferred.
fn defers_any(definition: &Value) -> bool {
    defers_all(definition)
        || members(&definition["configs"]).any(|(_, config)| config["defer_loading"] == true)
        || definition["default_config"]["defer_loading"] == true
}

fn defers_all(definition: &Value) -> bool {
    let loads_one = members(&definition["configs"]).any(|(_, config)| config["defer_loading"] == false);
    definition["defer_loading"] == true || definition["default_config"]["defer_loading"] == true && !loads_one
}

fn place_cache_control(named: &mut [(String, Value)], ttl: CacheTtl) {
    if let Some((_, last)) = named.iter_mut().rfind(|(_, definition)| !defers_any(definition)) {
        last["cache_control"] = match ttl {
            CacheTtl::FiveMinutes => json!({ "type": "ephemeral" }),
            CacheTtl::OneHour => json!({ "type": "ephemeral", "ttl": "1h" }),
        };
    }
}

fn check_deferral(named: &[(String, Value)], problems: &mut Vec<Problem>) {
    let deferred: Vec<&(String, Value)> = named.iter().filter(|(_, definition)| defers_all(definition)).collect();
    if !named.is_empty() && deferred.len() == named.len() {
        problems.push(Problem::new(
            ProblemKind::Options,
            "every tool is deferred, which the API refuses; add `.tool_search(..)`, or remove `defer_loading` from one",
        ));
    }
    if deferred.len() > MAX_DEFERRED_TOOLS {
        let message = format!(
            "{} tools are deferred, and the API allows {MAX_DEFERRED_TOOLS}; split them over several toolboxes",
            deferred.len()
        );
        problems.push(Problem::new(ProblemKind::Limit, message));
    }
    for (name, definition) in deferred {
        if definition.get("cache_control").is_some() || type_of(definition).starts_with("tool_search_tool") {
            let message = format!(
                "`{name}` is a search tool or has `cache_control`, so it cannot be deferred; remove its \
                 `defer_loading`"
            );
            problems.push(Problem::new(ProblemKind::Options, message));
        }
    }
}

/// Raw entries can bring breakpoints of their own.
fn check_breakpoints(named: &[(String, Value)], problems: &mut Vec<Problem>) {
    let marked: Vec<&(String, Value)> =
        named.iter().filter(|(_, definition)| definition.get("cache_control").is_some()).collect();
    if marked.len() > MAX_CACHE_BREAKPOINTS
        || !marked.is_sorted_by_key(|(_, definition)| definition["cache_control"]["ttl"] != "1h")
    {
        let names = listed(marked.iter().map(|(name, _)| format!("`{name}`")), 10);
        let message = format!(
            "the API allows {MAX_CACHE_BREAKPOINTS} cache breakpoints, with 1h before 5m, which {names} break; remove \
             theirs, and use `.cache_control(..)` on the builder"
        );
        problems.push(Problem::new(ProblemKind::Options, message));
    }
}
