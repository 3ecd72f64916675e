//! A toolbox's tools as one API knows them.

use std::collections::HashMap;

use serde_json::Value;

use super::deferred::{self, USE_TOOL};
use crate::content::{Failure, ToolResult};
use crate::schema::read_exactly;
use crate::toolbox::{BuildError, Problem, ProblemKind, Reporter, ToolInfo, Toolbox};
use crate::util::alias::aliases;
use crate::util::json::{Object, clone_to_depth};
use crate::wire::anthropic::definitions::EntryRef;
use crate::wire::other::{Api, FullSchema, Function, FunctionCall, Restore};

pub(super) struct Catalog {
    pub(super) definitions: Vec<Value>,
    /// For each name of ours that the API refuses, the one that it gets.
    aliases: HashMap<String, String>,
    /// By the name that the API gets.
    tools: HashMap<String, Listed>,
    /// `Some` if the toolbox has a local search, so that its deferred tools are not sent.
    searched: Option<Toolbox>,
}

struct Listed {
    own_name: String,
    restore: Option<Restore>,
}

impl Catalog {
    pub(super) fn new(toolbox: &Toolbox, api: &Api) -> Result<Self, BuildError> {
        let mut problems = anthropics_own(toolbox, api);
        let index = &toolbox.dispatcher().tools;
        let has_search = index.has_local_search();
        let all: Vec<ToolInfo<'_>> = index.iter().filter_map(|entry| entry.info()).collect();
        let is_sent = |info: &ToolInfo<'_>| !has_search || !info.entry.is_deferred();
        let names: Vec<&str> = all.iter().filter(|info| is_sent(info)).map(ToolInfo::name).collect();
        let aliases = aliases(names, api.is_valid_name, api.max_name_length);
        let (mut functions, mut tools) = (Vec::new(), HashMap::new());
        for info in all {
            let tool = &info.entry.tool;
            let mut reporter = Reporter { tool, problems: &mut problems };
            if aliases.contains_key(info.name()) && !tool.is_foreign() {
                reporter
                    .report(ProblemKind::InvalidName, format!("in {}, a name {}; rename it", api.name, api.name_rule));
            }
            if !info.allows_direct_calls() {
                let message =
                    format!("only code execution may call it, which {} lacks; leave it out with `without`", api.name);
                reporter.report(ProblemKind::Options, message);
            }
            if has_search && info.name() == USE_TOOL {
                let message = format!("in {}, the local search needs this name; rename the tool", api.name);
                reporter.report(ProblemKind::DuplicateName, message);
            }
            if !is_sent(&info) {
                continue;
            }
            let mut faults = Vec::new();
            let is_strict = tool.strict.is_some();
            let sent = (api.schema)(
                &FullSchema { schema: info.input_schema(), is_strict, is_foreign: tool.is_foreign() },
                &mut faults,
            );
            reporter.report_faults(ProblemKind::Schema, &faults);

            let name = aliases.get(info.name()).map_or(info.name(), String::as_str).to_owned();
            tools.insert(name.clone(), Listed { own_name: info.name().to_owned(), restore: sent.restore });
            functions.push(Function { name, description: description(info), schema: sent.schema, is_strict });
        }
        if has_search {
            let (name, description) = (USE_TOOL.to_owned(), deferred::DESCRIPTION.to_owned());
            functions.push(Function { name, description, schema: deferred::schema(), is_strict: false });
        }
        if functions.len() > api.max_tools {
            let message = format!(
                "the toolbox has {} tools, deferred ones included, and {} takes {}; choose some with `only`, defer some behind \
                 `local_search`, or join \
                 related ones into a tool with actions",
                functions.len(),
                api.name,
                api.max_tools
            );
            problems.push(Problem::new(ProblemKind::Options, message));
        }
        if !problems.is_empty() {
            return Err(BuildError::new(problems));
        }
        let searched = if has_search { Some(toolbox.clone()) } else { None };
        Ok(Self { definitions: (api.write_tools)(&mut functions), aliases, tools, searched })
    }

    /// The name and the input of a call, as the toolbox knows them.
    pub(super) fn read(&self, call: &FunctionCall<'_>) -> (String, Value) {
        let mut input = match call.arguments {
            Value::Null => Object::new().into(),
            Value::String(text) if text.trim().is_empty() => Object::new().into(),
            // The checker words what is wrong with a text, and sees what parsing it would lose.
            Value::String(text) => read_exactly(text),
            other => clone_to_depth(other, 128),
        };
        if self.searched.is_some() && call.name == USE_TOOL {
            return deferred::inner_call(input);
        }
        let Some(listed) = self.tools.get(call.name) else { return (call.name.to_owned(), input) };
        if let Some(restore) = &listed.restore {
            restore(&mut input);
        }
        (listed.own_name.clone(), input)
    }

    /// Our own messages must name each tool as the model knows it.
    pub(super) fn for_model(&self, mut result: ToolResult) -> ToolResult {
        if let Some(toolbox) = &self.searched {
            if let Some(definitions) = deferred::definitions_in(&result, toolbox) {
                result.set_content(definitions);
            } else if result.failure() == Some(Failure::UnknownTool) && result.text().contains(USE_TOOL) {
                result.set_content(deferred::bad_call());
            }
        }
        if !self.aliases.is_empty() && !matches!(result.failure(), None | Some(Failure::Error)) {
            let alias = |word| self.aliases.get(word).map_or(word, String::as_str);
            let text = result.text().split('`').map(alias).collect::<Vec<_>>().join("`");
            result.set_content(text);
        }
        result
    }
}

/// The API's own search is left out, and deferred tools are then simply sent.
fn anthropics_own(toolbox: &Toolbox, api: &Api) -> Vec<Problem> {
    let tools = &toolbox.dispatcher().tools;
    let has_schema = |entry: &EntryRef<'_>| tools.get(entry.name_in_toolbox()).is_some_and(|own| own.schema.is_some());
    let entries =
        toolbox.definitions().iter().map(EntryRef).filter(|entry| !has_schema(entry) && !entry.is_tool_search());
    let problem = |entry: EntryRef<'_>| {
        let name = entry.name_in_toolbox();
        Problem::new(
            ProblemKind::Options,
            format!("`{name}` is Anthropic's own, and {} lacks it; leave it out with `without`", api.name),
        )
    };
    entries.map(problem).collect()
}

/// These APIs have no field for examples.
fn description(info: ToolInfo<'_>) -> String {
    let mut description = info.description().to_owned();
    for example in &info.entry.tool.examples {
        description += &format!("\nExample input: {example}");
    }
    description
}
