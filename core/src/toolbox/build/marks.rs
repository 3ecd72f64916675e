//! Refuses a toolbox with which a stranger could take the user's data.

use super::config::Config;
use super::error::{Problem, ProblemKind};
use crate::rules::names::nearest;
use crate::tool::{Mark, Tool};
use crate::toolbox::entry::Entry;
use crate::util::json::{listed, quoted};
use crate::wire::anthropic::definitions::EntryRef;

/// Puts the builder's marks on the tools that run here, and returns those of the tools that the API runs.
pub(super) fn apply_marks(tools: &mut [Tool], config: &Config, problems: &mut Vec<Problem>) -> Vec<(String, Mark)> {
    let server_tools = config.server_tools.iter().map(|entry| EntryRef(entry).name_in_toolbox());
    let remote: Vec<&str> = server_tools.chain(config.mcp_servers.iter().map(|server| server.name())).collect();
    let mut of_remote = Vec::new();
    for (name, mark) in &config.marks {
        let is_remote = remote.contains(&name.as_str());
        if is_remote {
            of_remote.push((name.clone(), *mark));
        }
        if let Some(tool) = tools.iter_mut().find(|tool| tool.name() == name) {
            *mark.flag(&mut tool.flags) = true;
        } else if !is_remote {
            let near = nearest(name, tools.iter().map(Tool::name).chain(remote.iter().copied()));
            let repair =
                near.first().map_or("add it, or remove the mark".into(), |name| format!("did you mean `{name}`?"));
            let message = format!("`mark` names {}, which is not in the toolbox; {repair}", quoted(name));
            problems.push(Problem::new(ProblemKind::Options, message));
        }
    }
    of_remote
}

pub(super) fn check_data_theft<'a>(
    entries: impl Iterator<Item = &'a Entry> + Clone,
    of_remote: &[(String, Mark)],
    problems: &mut Vec<Problem>,
) {
    let marked = |mark: Mark| {
        let mut names: Vec<String> = Vec::new();
        for entry in entries.clone().flat_map(Entry::runnable) {
            if mark.is_on(entry.tool.flags) {
                names.push(entry.label());
            }
        }
        let remote = of_remote.iter().filter(|(_, own)| *own == mark);
        let note = if mark == Mark::SendsOut { " (which the API runs, so it cannot wait for approval)" } else { "" };
        names.extend(remote.map(|(name, _)| format!("`{name}`{note}")));
        listed(names, 20)
    };
    let [readers, holders, senders] = [Mark::UntrustedOutput, Mark::PrivateData, Mark::SendsOut].map(marked);
    if !readers.is_empty() && !holders.is_empty() && !senders.is_empty() {
        let message = format!(
            "a stranger's text from {readers} could make the model take private data from {holders} and send it out \
             through {senders}; mark each sender `approval`, leave one of the three kinds out, or accept the risk with \
             `.allow_unapproved_sending(true)`"
        );
        problems.push(Problem::new(ProblemKind::DataTheft, message));
    }
}
