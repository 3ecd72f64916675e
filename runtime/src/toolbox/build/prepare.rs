//! Makes one tool's entry and definition.

use serde_json::Value;

use super::config::Config;
use super::error::{Problem, ProblemKind, Reporter};
use super::tool_rules::{check_combinations, check_descriptions, check_examples, check_options, check_state};
use crate::content::{Definition, DefinitionKind, Options};
use crate::schema::{Checker, Flattened, InputSchema, StrictCost, schema_for_arguments};
use crate::tool::support::Parameter;
use crate::tool::{Kind, Tool};
use crate::toolbox::entry::Entry;
use crate::util::json::{is_blank, members};
use crate::wire::anthropic::definitions::EntryRef;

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
}

/// After a problem the result is incomplete, and good only for finding more problems.
pub(super) fn prepare(mut tool: Tool, config: &Config, problems: &mut Vec<Problem>) -> Prepared {
    tool.flags.strict &= config.sends_strict;
    if let Kind::Anthropic { entry, .. } = &tool.kind
        && tool.callers.is_empty()
    {
        tool.callers = EntryRef(entry).callers();
    }
    let mut reporter = Reporter { tool: &tool, problems };
    let Declaration { description, schema, flattened } = read_declaration(config, &mut reporter);
    check_options(config, &mut reporter);
    check_combinations(schema.as_ref(), &mut reporter);
    check_examples(schema.as_ref(), &mut reporter);
    let (sent_schema, strict_cost) = match &schema {
        Some(schema) => schema_to_send(schema, &mut reporter),
        None => (Value::Null, None),
    };
    let definition = definition(&tool, &description, sent_schema);

    let mut context = Vec::new();
    if let Kind::Declared { spec, .. } = &tool.kind {
        for parameter in spec.parameters {
            if let Parameter::Context(ty) = parameter {
                context.push(ty());
            }
        }
    }
    let (schema, checker, unenforced) = match schema {
        Some(schema) if tool.flags.unchecked_input => {
            (Some(schema.full), schema.checker.without_constraints(), Vec::new())
        }
        Some(schema) => (Some(schema.full), schema.checker, schema.unenforced),
        None => (None, Checker::any_object(), Vec::new()),
    };
    let is_toolset = tool.is_toolset();
    let entry = Entry { is_toolset, description, schema, checker, unenforced, flattened, context, tool };
    Prepared { entry, definition, strict_cost }
}

fn read_declaration(config: &Config, reporter: &mut Reporter<'_>) -> Declaration {
    let mut faults = Vec::new();
    let mut undocumented: Vec<String> = Vec::new();
    let declaration = match &reporter.tool.kind {
        Kind::Declared { spec, .. } => {
            check_state(spec, config, reporter);
            let arguments = spec.arguments();
            for argument in &arguments {
                if !argument.is_flattened && !argument.keywords.contains_key("description") {
                    undocumented.push(argument.key.to_owned());
                }
            }
            let (schema, flattened) = schema_for_arguments(&arguments, &mut faults).unzip();
            Declaration { description: spec.description.text(), schema, flattened: flattened.unwrap_or_default() }
        }
        Kind::Dynamic { description, schema, read, .. } => {
            let schema = read(schema, &mut faults);
            for (key, property) in schema.iter().flat_map(|schema| members(&schema.full["properties"])) {
                if property["description"].as_str().is_none_or(is_blank) {
                    undocumented.push(key.clone());
                }
            }
            Declaration { description: description.clone(), schema, flattened: Vec::new() }
        }
        Kind::Anthropic { .. } => return Declaration::default(),
    };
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
    declaration
}

fn schema_to_send(schema: &InputSchema, reporter: &mut Reporter<'_>) -> (Value, Option<StrictCost>) {
    if !reporter.tool.flags.strict {
        return (schema.full.clone(), None);
    }
    let mut faults = Vec::new();
    let (strict, cost) = schema.strict(&mut faults);
    reporter.report_faults(ProblemKind::Strict, &faults);
    (strict, Some(cost))
}

fn definition(tool: &Tool, description: &str, schema: Value) -> Definition {
    let kind = match &tool.kind {
        Kind::Anthropic { entry, .. } => DefinitionKind::Raw(entry.clone()),
        _ => DefinitionKind::Function { description: description.to_owned(), schema },
    };
    let options = Options {
        strict: tool.flags.strict,
        defer_loading: tool.flags.defer_loading,
        eager_input_streaming: tool.flags.eager_input_streaming,
        callers: tool.callers.clone(),
        examples: tool.examples.clone(),
        cache: None,
    };
    Definition { name: tool.name().to_owned(), kind, options }
}
