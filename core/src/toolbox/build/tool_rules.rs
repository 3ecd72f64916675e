//! The rules for one tool's options, and for what it needs from the builder.

use super::config::Config;
use super::error::{ProblemKind, Reporter};
use crate::rules::description::{DESCRIPTION_RULE, is_short};
use crate::rules::names::{CALLERS, DIRECT_CALLER, TOOL_NAME_RULE, is_tool_name};
use crate::schema::{Checker, InputSchema, Leniency};
use crate::tool::ToolKind;
use crate::tool::support::{Parameter, Spec, Wanted};
use crate::util::json::{is_blank, listed, quoted};
use crate::wire::anthropic::definitions::EntryRef;

pub(super) fn check_descriptions(description: &str, undocumented: &[String], reporter: &mut Reporter<'_>) {
    let tool = reporter.tool;
    let waiver = |check: &str| match tool.kind {
        ToolKind::Declared { .. } => format!("waive this check with `#[tool(allow({check}))]`"),
        ToolKind::Actions { .. } => format!("waive this check with `#[toolbox(allow({check}))]`"),
        _ => format!("waive this check with `.allow_{check}()`"),
    };
    if is_short(description) && !tool.flags.short_description {
        let message = format!("its description is too short; {DESCRIPTION_RULE}; or {}", waiver("short_description"));
        reporter.report(ProblemKind::Description, message);
    }
    if !tool.flags.undocumented_arguments {
        for key in undocumented {
            let message =
                format!("this argument has no description; write one, or {}", waiver("undocumented_arguments"));
            reporter.report_at(ProblemKind::Description, key, message);
        }
    }
}

pub(super) fn check_state(spec: &Spec, config: &Config, reporter: &mut Reporter<'_>) {
    if spec.extras().is_mutating && reporter.tool.receiver().is_some_and(|receiver| receiver.queue.is_none()) {
        let message = "it takes `&mut self`, so its value cannot be shared; call `into_tools()` on the value and not on \
                       an `Arc`, or take `&self` and put what changes behind a lock";
        reporter.report(ProblemKind::Options, message);
    }
    let state = &config.settings.state;
    for parameter in spec.parameters {
        let Parameter::State(wanted) = parameter else { continue };
        if let Some(Wanted { name, .. }) = wanted().filter(|wanted| !(wanted.is_in)(state)) {
            let given = listed(state.type_names().map(|name| format!("`{name}`")), 10);
            let given = if given.is_empty() {
                given
            } else {
                format!("; the type must match exactly, and it has only {given}")
            };
            let message = format!(
                "it needs state of type `{name}`; give a value of that type to \
                     `Toolbox::builder().state(value)`{given}"
            );
            reporter.report(ProblemKind::MissingState, message);
        }
    }
}

/// The macro cannot see the keys of a flattened struct.
pub(super) fn check_aliases(spec: &Spec, schema: Option<&InputSchema>, reporter: &mut Reporter<'_>) {
    let aliases = spec.aliases();
    for (index, (alias, key)) in aliases.iter().enumerate() {
        // The keys of the other actions stand there as `false`.
        let is_key = schema.is_some_and(|schema| schema.full["properties"][alias].is_object());
        if is_key || aliases[..index].iter().any(|(earlier, _)| earlier == alias) {
            reporter.report_at(ProblemKind::Schema, key, format!("its alias `{alias}` is already a key; remove it"));
        }
    }
}

pub(super) fn check_options(config: &Config, reporter: &mut Reporter<'_>) {
    let (tool, flags) = (reporter.tool, reporter.tool.flags);
    if !is_tool_name(&tool.name) {
        reporter.report(ProblemKind::InvalidName, format!("the API refuses this name; {TOOL_NAME_RULE}"));
    }
    if flags.approval && config.settings.approval.is_none() {
        let message = "it needs approval, and nothing can give it; set a hook with `Toolbox::builder().approval(..)`";
        reporter.report(ProblemKind::MissingApprovalHook, message);
    }
    for caller in tool.callers.iter().filter(|caller| !CALLERS.contains(&caller.as_str())) {
        let message = format!("{} is no caller; use one of {}", quoted(caller), CALLERS.join(", "));
        reporter.report(ProblemKind::Options, message);
    }
}

pub(super) fn check_requests(reporter: &mut Reporter<'_>) {
    let tool = reporter.tool;
    if tool.asks.iter().chain(&tool.not_for).any(|request| is_blank(request)) {
        let message = "a request in `asks` or `not_for` is blank; write what a user would say, or remove it";
        reporter.report(ProblemKind::Options, message);
    }
    for request in tool.not_for.iter().filter(|request| tool.asks.contains(request)) {
        let message = format!("{} is in both `asks` and `not_for`; remove one", quoted(request));
        reporter.report(ProblemKind::Options, message);
    }
}

pub(super) fn check_combinations(schema: Option<&InputSchema>, reporter: &mut Reporter<'_>) {
    let (tool, flags) = (reporter.tool, reporter.tool.flags);
    let from_code = tool.callers.iter().any(|caller| caller != DIRECT_CALLER);
    let mut refuse = |message: &str| reporter.report(ProblemKind::Options, message);
    if from_code && tool.strict.is_some() {
        refuse("the API refuses a code-execution caller on a strict tool; remove one of them");
    }
    if from_code && schema.is_some_and(InputSchema::is_recursive) {
        refuse(
            "the API refuses a code-execution caller with a recursive schema; remove the caller, or flatten the type",
        );
    }
    let ToolKind::Anthropic { entry, .. } = &tool.kind else { return };
    let entry = EntryRef(entry);
    if !entry.has_type() || entry.has_schema() {
        refuse(
            "the entry of an Anthropic tool has a `type` and no `input_schema`; for a tool of your own, use `Tool::new`",
        );
    }
    if tool.strict.is_some() || flags.eager_input_streaming {
        refuse("`strict` and `eager_input_streaming` are for tools with a schema of your own; remove them");
    }
    let has_options = from_code || flags.defer_loading || !tool.examples.is_empty();
    if tool.is_toolset() && (has_options || entry.has_field_that_toolsets_refuse()) {
        refuse(
            "a toolset takes no name, `strict`, examples, code-execution caller or `defer_loading`; remove them, and \
             defer members in its `configs`",
        );
    }
    if tool.is_toolset() && entry.has_mixed_deferral() {
        refuse(
            "the API wants one `defer_loading` for all enabled members of a toolset; list every member in `configs` with it, or none",
        );
    }
}

pub(super) fn check_examples(schema: Option<&InputSchema>, reporter: &mut Reporter<'_>) {
    for (index, example) in reporter.tool.examples.iter().enumerate() {
        let checked = match schema {
            Some(schema) => schema.check_example(example),
            None => Checker::any_object().check(example, Leniency { repairs: false, unknown_keys: false }).map(drop),
        };
        if let Err(problems) = checked {
            let message = format!(
                "example {} breaks the schema, which the API refuses; correct it ({})",
                index + 1,
                problems.inline()
            );
            reporter.report(ProblemKind::Example, message);
        }
    }
}
