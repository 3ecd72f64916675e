//! A toolbox with some of its tools hidden. It shares their checkers and handlers, and copies only the definitions.

use serde_json::Value;

use super::array::ToolboxInner;
use super::error::{BuildError, Problem, ProblemKind};
use crate::rules::names::nearest;
use crate::schema::StrictCost;
use crate::toolbox::dispatch::Dispatcher;
use crate::util::json::quoted;
use crate::wire::anthropic::definitions::{EntryRef, set_breakpoint};
use crate::wire::anthropic::mcp_server::server_name;

/// What becomes of the tools that are named.
#[derive(Clone, Copy)]
pub(crate) enum Selection {
    Only,
    Without,
}

pub(crate) fn view(whole: &ToolboxInner, selection: Selection, names: &[String]) -> Result<ToolboxInner, BuildError> {
    let known: Vec<&str> = whole.definitions.iter().map(|entry| EntryRef(entry).name_in_toolbox()).collect();
    let mut problems = Vec::new();
    for name in names.iter().filter(|name| !known.contains(&name.as_str())) {
        let near = nearest(name, known.iter().copied());
        let repair =
            near.first().map_or("take the name from `definitions()`".into(), |name| format!("did you mean `{name}`?"));
        problems.push(Problem::new(ProblemKind::Options, format!("no tool is named {}; {repair}", quoted(name))));
    }
    let keep = |name: &str| {
        let is_named = names.iter().any(|named| named == name);
        match selection {
            Selection::Only => is_named,
            Selection::Without => !is_named,
        }
    };

    let mut definitions: Vec<Value> = Vec::new();
    let mut strict_room = whole.strict_room;
    let mut lost_breakpoint = None;
    for entry in whole.definitions.iter().map(EntryRef) {
        if keep(entry.name_in_toolbox()) {
            definitions.push(entry.0.clone());
            if entry.breakpoint().is_some() {
                lost_breakpoint = None;
            }
            continue;
        }
        lost_breakpoint = entry.breakpoint().or(lost_breakpoint);
        let freed = entry.strict_schema().map(StrictCost::of).unwrap_or_default();
        strict_room.optional_parameters = strict_room.optional_parameters.saturating_add(freed.optional_parameters);
        strict_room.unions = strict_room.unions.saturating_add(freed.unions);
    }
    if let Some(ttl) = lost_breakpoint
        && let Some(last) = definitions.iter_mut().rfind(|entry| !EntryRef(entry).defers_any())
        && EntryRef(last).breakpoint().is_none()
    {
        set_breakpoint(last, ttl);
    }
    if !definitions.is_empty() && definitions.iter().all(|entry| EntryRef(entry).defers_all()) {
        let message = "every tool that is left is deferred, which the API refuses; keep the search tool too";
        problems.push(Problem::new(ProblemKind::Options, message));
    }
    if !problems.is_empty() {
        return Err(BuildError::new(problems));
    }
    let mcp_servers: Vec<Value> =
        whole.mcp_servers.iter().filter(|server| keep(server_name(server))).cloned().collect();
    let Dispatcher { tools, settings, around, as_task, ask } = &whole.dispatcher;
    Ok(ToolboxInner {
        dispatcher: Dispatcher {
            tools: tools.filtered(&keep),
            settings: settings.clone(),
            around: around.clone(),
            as_task: *as_task,
            ask: *ask,
        },
        betas: if mcp_servers.is_empty() { Vec::new() } else { whole.betas.clone() },
        definitions,
        mcp_servers,
        strict_room,
        strict_limits: whole.strict_limits,
        remote_marks: whole.remote_marks.iter().filter(|(name, _)| keep(name)).cloned().collect(),
        withheld: whole
            .withheld
            .iter()
            .map(String::as_str)
            .chain(known.iter().copied().filter(|name| !keep(name)))
            .map(str::to_owned)
            .collect(),
    })
}
