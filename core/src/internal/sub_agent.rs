//! What passes between a sub-agent and its parent.

use std::sync::Arc;

use serde_json::Value;

use crate::content::ToolResult;
use crate::stored::lock::SYSTEM;
use crate::tool::{Agent, AsTask, Call, Link, Mark, Tool};
use crate::toolbox::{BuildError, Toolbox, lock_of, report};
use crate::turn::Turn;
use crate::wire::anthropic::definitions::EntryRef;

/// Declares that `tool` runs an agent with this turn and this system prompt.
pub fn as_sub_agent(mut tool: Tool, turn: &Turn, system: Value) -> Tool {
    let toolbox = &turn.toolbox;
    let tools = &toolbox.dispatcher().tools;
    let mut agent = Agent {
        context: Vec::new(),
        tool_names: names_in(toolbox).map(str::to_owned).collect(),
        external_names: Vec::new(),
        may_pause: false,
        lock: lock_of(tools, toolbox.definitions()),
        report: |call| Some(report(&call.context.get::<Arc<Link>>()?.latest()?, true)),
    };
    agent.lock[SYSTEM] = system;
    for entry in tools.iter().flat_map(|entry| entry.runnable()) {
        agent.context.extend(entry.context.iter().map(|wanted| (entry.name().to_owned(), *wanted)));
        agent.may_pause |= entry.needs_review();
        if entry.tool.flags.external {
            agent.external_names.push(entry.name().to_owned());
        }
        if let Some(inner) = &entry.tool.agent {
            agent.external_names.extend_from_slice(&inner.external_names);
            agent.context.extend_from_slice(&inner.context);
            agent.tool_names.extend_from_slice(&inner.tool_names);
            agent.may_pause |= inner.may_pause;
        }
        // What its tools read can reach the parent, and the parent's task can reach what they send.
        for mark in [Mark::UntrustedOutput, Mark::PrivateData, Mark::SendsOut] {
            *mark.flag(&mut tool.flags) |= mark.is_on(entry.tool.flags);
        }
    }
    for (_, mark) in &toolbox.0.remote_marks {
        *mark.flag(&mut tool.flags) = true;
    }
    agent.context.retain(|(_, wanted)| !(wanted.is_in)(&turn.scope.context));
    tool.as_task = AsTask::ON;
    tool.agent = Some(Arc::new(agent));
    tool
}

/// Gives a sub-agent's turn the context of its call, where it has none of its own.
pub fn inherit_context(turn: &mut Turn, call: &Call) {
    turn.scope.context.inherit_except::<Arc<Link>>(&call.context);
}

/// Hides from a sub-agent what its parent withholds, and puts the parent's hooks outside its own.
pub fn inherit_rules(turn: &mut Turn, parent: &Toolbox, withheld: &[String]) -> Result<(), BuildError> {
    let hidden = names_in(&turn.toolbox).filter(|name| withheld.iter().any(|withheld| withheld == name));
    turn.toolbox = turn.toolbox.without(hidden)?;
    // The view is new, so nothing else has it.
    if let Some(view) = Arc::get_mut(&mut turn.toolbox.0) {
        let (own, parent) = (&mut view.dispatcher, parent.dispatcher());
        own.around = [&parent.around[..], &own.around].concat();
        own.as_task = own.as_task.or(parent.as_task);
        own.settings.add_hooks_of(&parent.settings);
    }
    turn.scope.disabled.retain(|name| !withheld.contains(name));
    turn.scope.reaches_sub_agents = true;
    Ok(())
}

/// A sub-agent's result, under the id by which its parent knows the call.
pub fn result_with_id(result: &ToolResult, id: &str) -> ToolResult {
    result.clone().with_id(id)
}

fn names_in(toolbox: &Toolbox) -> impl Iterator<Item = &str> {
    toolbox.definitions().iter().map(|entry| EntryRef(entry).name_in_toolbox())
}
