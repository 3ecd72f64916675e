//! The API's rules for the `tools` array as a whole.

use super::config::Config;
use super::error::{Problem, ProblemKind};
use super::prepare::Prepared;
use crate::content::{CacheTtl, Definition};
use crate::rules::names::{TOOL_NAME_RULE, is_tool_name};
use crate::schema::StrictCost;
use crate::util::json::{listed, quoted};
use crate::wire::anthropic::async_tools::WAIT_TOOL;
use crate::wire::anthropic::definitions::{EntryRef, MAX_BREAKPOINTS};
use crate::wire::anthropic::mcp_server::McpServer;

const MAX_DEFERRED_TOOLS: usize = 10_000;

pub(super) fn check_strict_limits(prepared: &[Prepared], config: &Config, problems: &mut Vec<Problem>) {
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
                 from some or, if the limit has moved, set `{setting}` (5.6 models take more)"
            );
            problems.push(Problem::new(ProblemKind::Limit, message));
        }
    };
    check("strict tools", config.max_strict_tools, "max_strict_tools", "", &|_| 1);
    check(
        "optional parameters in strict tools",
        config.max_optional_parameters,
        "max_optional_parameters",
        "require more of them, ",
        &|cost| cost.optional_parameters,
    );
    check(
        "union parameters in strict tools",
        config.max_union_parameters,
        "max_union_parameters",
        "use fewer enums with data, ",
        &|cost| cost.unions,
    );
}

pub(super) fn strict_room(prepared: &[Prepared], config: &Config) -> StrictCost {
    let mut room =
        StrictCost { optional_parameters: config.max_optional_parameters, unions: config.max_union_parameters };
    for cost in prepared.iter().filter_map(|tool| tool.strict_cost) {
        room.optional_parameters = room.optional_parameters.saturating_sub(cost.optional_parameters);
        room.unions = room.unions.saturating_sub(cost.unions);
    }
    room
}

pub(super) fn check_wait_tool(prepared: &[Prepared], problems: &mut Vec<Problem>) {
    let tools = || prepared.iter().map(|prepared| &prepared.entry.tool);
    if let Some(background) = tools().find(|tool| tool.flags.background)
        && let Some(own) = tools().find(|tool| tool.name() == WAIT_TOOL)
    {
        let message = format!(
            "`{}` runs in the background, and for that the API needs this name; rename this tool",
            background.name()
        );
        problems.push(Problem::new(ProblemKind::DuplicateName, message).with_tool(own));
    }
}

pub(super) fn check_mcp_servers(servers: &[McpServer], problems: &mut Vec<Problem>) {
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
        if !server.is_https() {
            report(ProblemKind::Options, "the API connects only over https; give a URL that starts with `https://`");
        }
    }
}

pub(super) fn check_deferral(definitions: &[Definition], problems: &mut Vec<Problem>) {
    let is_deferred =
        |definition: &&Definition| definition.options.defer_loading || EntryRef::raw_part(definition).defers_all();
    let deferred: Vec<&Definition> = definitions.iter().filter(is_deferred).collect();
    if !definitions.is_empty() && deferred.len() == definitions.len() {
        problems.push(Problem::new(
            ProblemKind::Options,
            "every tool is deferred, which the API refuses; add `.tool_search(..)` or `.local_search()`, or remove `defer_loading` from one",
        ));
    }
    if deferred.len() > MAX_DEFERRED_TOOLS {
        let message = format!(
            "{} tools are deferred, and the API allows {MAX_DEFERRED_TOOLS}; split them over several toolboxes",
            deferred.len()
        );
        problems.push(Problem::new(ProblemKind::Limit, message));
    }
    for definition in deferred {
        let (name, raw) = (&definition.name, EntryRef::raw_part(definition));
        if raw.breakpoint().is_some() || raw.is_tool_search() {
            let message = format!(
                "`{name}` is a search tool or has `cache_control`, so it cannot be deferred; remove its \
                 `defer_loading`"
            );
            problems.push(Problem::new(ProblemKind::Options, message));
        }
    }
}

/// Raw entries can bring breakpoints of their own.
pub(super) fn check_breakpoints(definitions: &[Definition], problems: &mut Vec<Problem>) {
    let mut marked: Vec<(&str, CacheTtl)> = Vec::new();
    for definition in definitions {
        if let Some(ttl) = definition.options.cache.or(EntryRef::raw_part(definition).breakpoint()) {
            marked.push((&definition.name, ttl));
        }
    }
    if marked.len() > MAX_BREAKPOINTS || !marked.is_sorted_by_key(|(_, ttl)| *ttl != CacheTtl::OneHour) {
        let names = listed(marked.iter().map(|(name, _)| format!("`{name}`")), 10);
        let message = format!(
            "the API allows {MAX_BREAKPOINTS} cache breakpoints, with 1h before 5m, which {names} break; remove \
             theirs, and use `.cache_control(..)` on the builder"
        );
        problems.push(Problem::new(ProblemKind::Options, message));
    }
}
