//! Puts the `tools` array together.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::array_rules::{
    check_breakpoints, check_deferral, check_mcp_servers, check_strict_limits, check_wait_tool, strict_room,
};
use super::config::Config;
use super::error::{BuildError, Problem, ProblemKind};
use super::marks::{apply_marks, check_data_theft};
use super::prepare::{Context, Prepared, prepare};
use crate::content::{CacheTtl, Definition};
use crate::rules::names::is_tool_name;
use crate::schema::{StrictCost, StrictLimits};
use crate::tool::{Links, Mark, Tool};
use crate::toolbox::advice::{AdviceKind, Advise};
use crate::toolbox::dispatch::Dispatcher;
use crate::toolbox::index::ToolIndex;
use crate::util::alias::aliases;
use crate::util::json::excerpt;
use crate::util::sort::sort_by;
use crate::wire::anthropic::definitions::{EntryRef, write_definition};
use crate::wire::anthropic::mcp_server::MCP_BETA;

const NOTHING_REGISTERED: &str = "`registered()` found no `#[tool]` function. If the tools are in another crate, it \
                                  is probably not linked because nothing names it: add `use that_crate as _;`. \
                                  Methods are never registered: add `.tools(value.into_tools())`. Listing functions \
                                  with `tools![..]` always works";

pub(crate) struct ToolboxInner {
    pub(crate) dispatcher: Dispatcher,
    pub(crate) definitions: Vec<Value>,
    pub(crate) mcp_servers: Vec<Value>,
    pub(crate) betas: Vec<String>,
    /// What the strict tools leave of the limits that they share with an output format.
    pub(crate) strict_room: StrictCost,
    pub(crate) strict_limits: StrictLimits,
    /// The marks of the tools that the API runs.
    pub(crate) remote_marks: Vec<(String, Mark)>,
    /// In a view: the names that it hides.
    pub(crate) withheld: Vec<String>,
}

pub(crate) fn assemble(mut config: Config) -> Result<ToolboxInner, BuildError> {
    let mut problems: Vec<Problem> = Vec::new();
    if config.tools.is_empty_registry {
        problems.push(Problem::new(ProblemKind::NothingRegistered, NOTHING_REGISTERED));
    }
    let mut tools = std::mem::take(&mut config.tools.tools);
    adapt_names(&mut tools, &config.server_tools);
    sort_by(&mut tools, |one, other| one.name.cmp(&other.name).then_with(|| one.location().cmp(&other.location())));
    let remote_marks = apply_marks(&mut tools, &config, &mut problems);
    let follow_links = tools.iter().find_map(|tool| tool.links).map(|Links(follower)| follower(&tools));
    let context = Context { config: &config, follow_links: follow_links.as_ref() };
    let prepared: Vec<Prepared> = tools.into_iter().map(|tool| prepare(tool, context, &mut problems)).collect();
    if !config.allows_unapproved_sending {
        check_data_theft(prepared.iter().map(|tool| &tool.entry), &remote_marks, &mut problems);
    }

    let names = index_names(&prepared, &config.server_tools, &mut problems);
    check_wait_tool(&prepared, &mut problems);
    check_strict_limits(&prepared, &config, &mut problems);
    let strict_room = strict_room(&prepared, &config);
    let cost = StrictCost { optional_parameters: config.max_optional_parameters, unions: config.max_union_parameters };
    let strict_limits = StrictLimits { tools: config.max_strict_tools, cost };
    check_mcp_servers(&config.mcp_servers, &mut problems);

    let mut definitions: Vec<Definition> = Vec::new();
    let mut entries = Vec::new();
    for Prepared { entry, definition, .. } in prepared {
        definitions.push(definition);
        entries.push(Arc::new(entry));
    }
    for entry in config.server_tools.iter().filter(|entry| entry.is_object()) {
        insert_in_order(&mut definitions, Definition::raw(EntryRef(entry).label(), entry));
    }
    for server in &config.mcp_servers {
        insert_in_order(&mut definitions, Definition::raw(server.name(), &server.toolset));
    }
    if config.server_tools.iter().any(|entry| EntryRef(entry).is_web_search()) {
        config.settings.citations.search_results = Some(true);
    }
    if let Some(ttl) = config.cache {
        place_breakpoint(&mut definitions, ttl);
    }
    check_deferral(&definitions, &mut problems);
    check_breakpoints(&definitions, &mut problems);
    if !problems.is_empty() {
        return Err(BuildError::new(problems));
    }
    let toolbox = ToolboxInner {
        dispatcher: Dispatcher {
            tools: ToolIndex::new(entries, names),
            settings: config.settings,
            around: config.around,
            as_task: config.as_task,
            ask: config.ask,
        },
        definitions: definitions.into_iter().map(write_definition).collect(),
        betas: if config.mcp_servers.is_empty() { Vec::new() } else { vec![MCP_BETA.to_owned()] },
        mcp_servers: config.mcp_servers.into_iter().map(|server| server.server).collect(),
        strict_room,
        strict_limits,
        remote_marks,
        withheld: Vec::new(),
    };
    if let Some(advise) = config.advise {
        refuse_advice(&toolbox, advise, &config.denied_advice)?;
    }
    Ok(toolbox)
}

fn refuse_advice(toolbox: &ToolboxInner, advise: Advise, denied: &[AdviceKind]) -> Result<(), BuildError> {
    let tools = &toolbox.dispatcher.tools;
    let mut problems = Vec::new();
    for advice in advise(tools, &toolbox.definitions).into_iter().filter(|advice| denied.contains(&advice.kind())) {
        let problem = Problem::new(ProblemKind::Advice, format!("{} (`deny({:?})`)", advice.message(), advice.kind()));
        problems.push(match advice.tool().and_then(|name| tools.get(name)) {
            Some(entry) => problem.with_tool(&entry.tool),
            None => problem,
        });
    }
    if problems.is_empty() { Ok(()) } else { Err(BuildError::new(problems)) }
}

/// Gives each foreign tool a name that the API accepts. One that it accepts already never changes.
fn adapt_names(tools: &mut [Tool], server_tools: &[Value]) {
    if tools.iter().all(|tool| !tool.is_foreign() || is_tool_name(tool.name())) {
        return;
    }
    let server_names = server_tools.iter().filter_map(|entry| EntryRef(entry).name());
    let aliases = aliases(tools.iter().map(Tool::name).chain(server_names).collect(), is_tool_name, 128);
    for tool in tools.iter_mut().filter(|tool| tool.is_foreign()) {
        if let Some(alias) = aliases.get(tool.name()) {
            tool.name = alias.clone().into();
        }
    }
}

fn insert_in_order(definitions: &mut Vec<Definition>, definition: Definition) {
    definitions.insert(definitions.partition_point(|other| other.name <= definition.name), definition);
}

fn index_names(
    prepared: &[Prepared],
    server_tools: &[Value],
    problems: &mut Vec<Problem>,
) -> HashMap<String, Option<usize>> {
    let mut names: HashMap<String, Option<usize>> = HashMap::new();
    for entry in server_tools.iter().map(EntryRef) {
        if !entry.is_server_tool() {
            let start = excerpt(entry.label(), 64);
            let message = format!(
                "the entry {start:?} is no server tool; give an object with a versioned `type` and a valid `name`, or \
                 use `Tool::new` or `mcp_server`"
            );
            problems.push(Problem::new(ProblemKind::Options, message));
        } else if let Some(name) = entry.name() {
            if names.contains_key(name) {
                let message = format!("two server tools are named `{name}`; remove one");
                problems.push(Problem::new(ProblemKind::DuplicateName, message));
            }
            names.insert(name.to_owned(), None);
        }
    }
    for (index, Prepared { entry, .. }) in prepared.iter().enumerate() {
        let message = match names.insert(entry.name().to_owned(), Some(index)) {
            None => continue,
            Some(None) => {
                "a server tool has the same name; rename this one with `name = \"...\"` or a prefix".to_owned()
            }
            Some(Some(_)) if entry.tool.is_foreign() => {
                "another tool has the same name; give each server's tools a name of their own with `.prefix(..)`"
                    .to_owned()
            }
            Some(Some(earlier)) => {
                let earlier = prepared[earlier].entry.tool.location();
                format!(
                    "the tool at {earlier} has the same name; rename one with `name = \"...\"` or a prefix or, if \
                     they are one tool, add it once"
                )
            }
        };
        problems.push(Problem::new(ProblemKind::DuplicateName, message).with_tool(&entry.tool));
    }
    names
}

fn place_breakpoint(definitions: &mut [Definition], ttl: CacheTtl) {
    let is_loaded = |definition: &&mut Definition| {
        !definition.options.defer_loading && !EntryRef::raw_part(definition).defers_any()
    };
    if let Some(last) = definitions.iter_mut().rfind(is_loaded) {
        last.options.cache = Some(ttl);
    }
}
