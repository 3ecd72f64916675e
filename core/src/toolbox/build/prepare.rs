//! Makes one tool's entry and definition.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::actions::{gather, inherit};
use super::config::Config;
use super::error::{Problem, ProblemKind, Reporter};
use super::links::FollowLinks;
use super::tool_rules::{
    check_aliases, check_combinations, check_descriptions, check_examples, check_options, check_requests, check_state,
};
use crate::content::{Definition, DefinitionKind, Options};
use crate::rules::names::ACTION_KEY;
use crate::schema::{
    Action, Argument, Checker, Flattened, InputSchema, StrictCost, arguments_for_action, schema_for_arguments,
};
use crate::tool::support::Parameter;
use crate::tool::{Strict, Tool, ToolKind};
use crate::toolbox::entry::{ActionInfo, Entry};
use crate::util::json::{is_blank, members};
use crate::util::sort::sorted_set;
use crate::wire::anthropic::definitions::{Builtin, EntryRef};

pub(super) struct Prepared {
    pub(super) entry: Entry,
    pub(super) definition: Definition,
    /// `None` unless it is sent as strict.
    pub(super) strict_cost: Option<StrictCost>,
}

/// What a tool says of itself. Anthropic's tools say nothing.
#[derive(Default)]
struct Declaration {
    description: String,
    schema: Option<InputSchema>,
    flattened: Vec<Flattened>,
    links: Vec<String>,
}

/// What preparing any tool needs.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(super) config: &'a Config,
    pub(super) follow_links: Option<&'a FollowLinks>,
}

/// After a problem the result is incomplete, and good only for finding more problems.
pub(super) fn prepare(mut tool: Tool, context: Context<'_>, problems: &mut Vec<Problem>) -> Prepared {
    let actions = match tool.kind {
        ToolKind::Actions { prepare, .. } => prepare.0(&mut tool, context, problems),
        _ => Vec::new(),
    };
    if !context.config.sends_strict {
        tool.strict = None;
    }
    if let ToolKind::Anthropic { entry, .. } = &tool.kind
        && tool.callers.is_empty()
    {
        tool.callers = EntryRef(entry).callers();
    }
    let mut reporter = Reporter { tool: &tool, problems };
    let declaration = read_declaration(context, Vec::new(), &actions, &mut reporter);
    check_options(context.config, &mut reporter);
    check_combinations(declaration.schema.as_ref(), &mut reporter);
    check_examples(declaration.schema.as_ref(), &mut reporter);
    check_requests(&mut reporter);
    let (sent_schema, strict_cost) = match &declaration.schema {
        Some(schema) if !matches!(tool.kind, ToolKind::Anthropic { .. }) => schema_to_send(schema, &mut reporter),
        _ => (Value::Null, None),
    };
    let definition = definition(&tool, &declaration.description, sent_schema);
    Prepared {
        entry: Entry { actions: actions.into_iter().map(Arc::new).collect(), ..entry(tool, declaration) },
        definition,
        strict_cost,
    }
}

pub(crate) type PrepareActions = fn(&mut Tool, Context<'_>, &mut Vec<Problem>) -> Vec<Entry>;

pub(crate) fn prepare_actions(whole: &mut Tool, context: Context<'_>, problems: &mut Vec<Problem>) -> Vec<Entry> {
    let ToolKind::Actions { actions, .. } = &mut whole.kind else { return Vec::new() };
    let actions = std::mem::take(actions);
    let keys: Vec<HashSet<String>> = actions.iter().map(keys_of).collect();
    let all_keys = sorted_set(keys.iter().flatten().map(String::as_str).filter(|key| *key != ACTION_KEY).collect());
    let mut entries: Vec<Entry> = Vec::new();
    for (mut action, own_keys) in actions.into_iter().zip(&keys) {
        let name = inherit(&mut action, whole);
        let mut reporter = Reporter { tool: &action, problems };
        if entries.iter().any(|earlier| earlier.action.as_ref().is_some_and(|earlier| earlier.name == name)) {
            reporter.report(ProblemKind::DuplicateName, format!("two of its actions are named `{name}`; rename one"));
        }
        let extra = arguments_for_action(&name, all_keys.iter().copied().filter(|key| !own_keys.contains(*key)));
        let declaration = read_declaration(context, extra, &[], &mut reporter);
        check_examples(declaration.schema.as_ref(), &mut reporter);
        check_requests(&mut reporter);
        let mut entry = entry(action, declaration);
        let schema = entry.schema.as_ref().unwrap_or(&Value::Null);
        let takes = Action { name: &name, description: "", schema }.takes();
        entry.action = Some(ActionInfo { name, takes });
        entries.push(entry);
    }
    if entries.is_empty() {
        Reporter { tool: whole, problems }.report(ProblemKind::Schema, "it has no actions; put `#[tool]` on a method");
    }
    gather(whole, entries.iter().map(|entry| &entry.tool));
    entries
}

/// Those of flattened arguments included.
fn keys_of(action: &Tool) -> HashSet<String> {
    let ToolKind::Declared { spec, .. } = &action.kind else { return HashSet::new() };
    let schema = schema_for_arguments(&spec.arguments(), &mut Vec::new());
    schema.iter().flat_map(|(schema, _)| members(&schema.full["properties"])).map(|(key, _)| key.clone()).collect()
}

fn entry(tool: Tool, Declaration { description, schema, flattened, links }: Declaration) -> Entry {
    let (mut context, mut aliases) = (Vec::new(), Vec::new());
    if let ToolKind::Declared { spec, .. } = &tool.kind {
        aliases = spec.aliases();
        for parameter in spec.parameters {
            if let Parameter::Context(wanted) = parameter {
                context.extend(wanted().filter(|wanted| !wanted.is_call));
            }
        }
    }
    let (schema, checker, unenforced) = match schema {
        // A typed handler cannot read input that was not checked.
        Some(schema) if matches!(tool.kind, ToolKind::Anthropic { .. }) => (None, schema.checker, Vec::new()),
        Some(mut schema) if tool.flags.unchecked_input => {
            schema.checker.drop_constraints();
            (Some(schema.full), schema.checker, Vec::new())
        }
        Some(schema) => (Some(schema.full), schema.checker, schema.unenforced),
        None => (None, Checker::any_object(), Vec::new()),
    };
    let (is_toolset, actions, action) = (tool.is_toolset(), Vec::new(), None);
    Entry {
        is_toolset,
        description,
        schema,
        checker,
        unenforced,
        flattened,
        aliases,
        context,
        links,
        actions,
        action,
        tool,
    }
}

/// `extra` is what an action takes beside its function's arguments, and `actions` are those of a tool that has some.
fn read_declaration(
    context: Context<'_>,
    mut extra: Vec<Argument<'_>>,
    actions: &[Entry],
    reporter: &mut Reporter<'_>,
) -> Declaration {
    let mut faults = Vec::new();
    let mut undocumented: Vec<String> = Vec::new();
    let mut declaration = Declaration::default();
    match &reporter.tool.kind {
        ToolKind::Declared { spec, .. } => {
            check_state(spec, context.config, reporter);
            if spec.flags.output_schema && ((spec.extras().output_schema)().is_null() || !extra.is_empty()) {
                let message = "`output_schema` is for a whole tool that returns a type with `Serialize` and `JsonSchema`, \
                               and not for text, `Output` or an action; return such a type, or remove the key";
                reporter.report(ProblemKind::Options, message);
            }
            let mut arguments: Vec<Argument<'_>> = spec.arguments();
            for argument in &arguments {
                if !argument.is_flattened && !argument.keywords.contains_key("description") {
                    undocumented.push(argument.key.to_owned());
                }
            }
            arguments.append(&mut extra);
            let (schema, flattened) = schema_for_arguments(&arguments, &mut faults).unzip();
            (declaration.schema, declaration.flattened) = (schema, flattened.unwrap_or_default());
            check_aliases(spec, declaration.schema.as_ref(), reporter);
            declaration.description = spec.description.text();
        }
        ToolKind::Actions { spec, merge, .. } => {
            let actions: Vec<Action<'_>> = actions.iter().filter_map(Entry::as_action).collect();
            declaration.schema = Some(merge(&actions, &mut faults));
            declaration.description = spec.description.text();
        }
        ToolKind::Dynamic { description, schema, read, .. } => {
            declaration.schema = read(schema, &mut faults);
            for (key, property) in declaration.schema.iter().flat_map(|schema| members(&schema.full["properties"])) {
                if property["description"].as_str().is_none_or(is_blank) {
                    undocumented.push(key.clone());
                }
            }
            declaration.description.clone_from(description);
        }
        ToolKind::Anthropic { schema, .. } => {
            declaration.schema = schema.as_ref().and_then(|(schema, read)| read(schema, &mut faults));
            return declaration;
        }
    }
    // What its user cannot mend in a foreign tool is left for the advice.
    let is_own = !reporter.tool.is_foreign();
    if is_own {
        check_descriptions(&declaration.description, &undocumented, reporter);
    }
    reporter.report_faults(ProblemKind::Schema, &faults);
    if is_own
        && !reporter.tool.flags.unchecked_input
        && let Some(schema) = &declaration.schema
    {
        reporter.report_faults(ProblemKind::Schema, &schema.unenforced);
    }
    if let Some(follow_links) = context.follow_links {
        let schema = declaration.schema.as_mut().map(|schema| &mut schema.full);
        declaration.links = follow_links(reporter.tool, &mut declaration.description, schema);
    }
    declaration
}

fn schema_to_send(schema: &InputSchema, reporter: &mut Reporter<'_>) -> (Value, Option<StrictCost>) {
    let Some(Strict(rewrite)) = reporter.tool.strict else { return (schema.full.clone(), None) };
    let mut faults = Vec::new();
    let (strict, cost) = rewrite(schema, &mut faults);
    reporter.report_faults(ProblemKind::Strict, &faults);
    (strict, Some(cost))
}

fn definition(tool: &Tool, description: &str, schema: Value) -> Definition {
    let may_be_builtin = tool.flags.builtin && tool.strict.is_none() && !tool.flags.eager_input_streaming;
    let kind = match (&tool.kind, Builtin::named(tool.name())) {
        (ToolKind::Anthropic { entry, .. }, _) => DefinitionKind::Raw(entry.clone()),
        (_, Some(builtin)) if may_be_builtin => DefinitionKind::Raw(builtin.entry()),
        _ => DefinitionKind::Function { description: description.to_owned(), schema },
    };
    let options = Options {
        strict: tool.strict.is_some(),
        defer_loading: tool.flags.defer_loading,
        eager_input_streaming: tool.flags.eager_input_streaming,
        callers: tool.callers.clone(),
        examples: tool.examples.clone(),
        cache: None,
    };
    Definition { name: tool.name().to_owned(), kind, options }
}
