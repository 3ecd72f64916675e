//! Puts the `tools` array together.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::array_rules::{check_breakpoints, check_deferral, check_mcp_servers, check_strict_limits, defers_any};
use super::prepare::{Prepared, prepare};
use super::{BuildError, CacheTtl, Problem, ProblemKind, ToolboxBuilder};
use crate::rules::names::is_tool_name;
use crate::toolbox::index::ToolIndex;
use crate::toolbox::{Dispatcher, Toolbox, ToolboxInner, mcp_server};
use crate::util::json::{excerpt, type_of};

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
        return Err(BuildError::new(problems));
    }
    Ok(Toolbox(Arc::new(ToolboxInner {
        dispatcher: Dispatcher { tools: ToolIndex::new(entries, names), settings: builder.settings },
        definitions: named.into_iter().map(|(_, definition)| definition).collect(),
        betas: builder.mcp_servers.iter().take(1).map(|_| mcp_server::BETA.to_owned()).collect(),
        mcp_servers: builder.mcp_servers.into_iter().map(|server| server.server).collect(),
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

fn place_cache_control(named: &mut [(String, Value)], ttl: CacheTtl) {
    if let Some((_, last)) = named.iter_mut().rfind(|(_, definition)| !defers_any(definition)) {
        last["cache_control"] = match ttl {
            CacheTtl::FiveMinutes => json!({ "type": "ephemeral" }),
            CacheTtl::OneHour => json!({ "type": "ephemeral", "ttl": "1h" }),
        };
    }
}
