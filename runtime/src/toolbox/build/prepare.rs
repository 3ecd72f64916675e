//! Checks one tool, and makes its definition.

use serde_json::{Value, json};

use super::{Problem, ProblemKind, ToolboxBuilder};
use crate::Tool;
use crate::json::{elements, is_blank, listed, members, quoted, type_of};
use crate::rules::description::{DESCRIPTION_RULE, is_short};
use crate::rules::names::{CALLERS, DIRECT_CALLER, TOOL_NAME_RULE, is_tool_name};
use crate::schema::{Checker, Fault, Flattened, InputSchema, Leniency, StrictCost};
use crate::tool::Kind;
use crate::tool::support::{Parameter, Spec};
use crate::toolbox::Entry;

pub(super) struct Prepared {
    pub(super) entry: Entry,
    pub(super) definition: Value,
    /// `None` unless it is sent as strict.
    pub(super) strict_cost: Option<StrictCost>,
}

struct Preparer<'a> {
    tool: &'a Tool,
    builder: &'a ToolboxBuilder,
    problems: &'a mut Vec<Problem>,
}

/// After a problem the result is incomplete, and good only for finding more problems.
pub(super) fn prepare(mut tool: Tool, builder: &ToolboxBuilder, problems: &mut Vec<Problem>) -> Prepared {
    tool.flags.strict &= builder.sends_strict;
    if let Kind::Anthropic { entry, .. } = &tool.kind
        && tool.callers.is_empty()
    {
        tool.callers =
            elements(&entry["allowed_callers"]).iter().filter_map(Value::as_str).map(str::to_owned).collect();
    }
    let mut preparer = Preparer { tool: &tool, builder, problems };
    let (description, schema, flattened) = preparer.read_declaration();
    preparer.check_options(schema.as_ref());
    let (definition, strict_cost) = preparer.definition(&description, schema.as_ref());

    let parameters = if let Kind::Declared { spec, .. } = &tool.kind { spec.parameters } else { &[] };
    let context = parameters
        .iter()
        .filter_map(|parameter| if let Parameter::Context(ty) = parameter { Some(ty()) } else { None });
    let (schema, checker) = schema.map(|schema| (schema.full, schema.checker)).unzip();
    let entry = Entry {
        is_toolset: tool.is_toolset(),
        description,
        schema,
        checker: checker.filter(|_| !tool.flags.unchecked_input).unwrap_or_else(Checker::any_object),
        flattened,
        context: context.collect(),
        tool,
    };
    Prepared { entry, definition, strict_cost }
}

impl Preparer<'_> {
    fn report(&mut self, kind: ProblemKind, path: &str, message: impl Into<String>) {
        self.problems.push(Problem::new(kind, message).of(self.tool).at(path));
    }

    fn report_faults(&mut self, kind: ProblemKind, faults: &[Fault]) {
        // The branches of a union can repeat a fault.
        let mut seen = std::collections::HashSet::new();
        for fault in faults.iter().filter(|fault| seen.insert((&fault.path, &fault.message))) {
            self.report(kind, &fault.path, &fault.message);
        }
    }

    fn read_declaration(&mut self) -> (String, Option<InputSchema>, Vec<Flattened>) {
        let mut faults = Vec::new();
        let (description, schema, flattened, undocumented): (_, _, _, Vec<String>) = match &self.tool.kind {
            Kind::Declared { spec, .. } => {
                self.check_state(spec);
                let arguments = spec.arguments();
                let (schema, flattened) = InputSchema::from_arguments(&arguments, &mut faults).unzip();
                let bare = arguments
                    .iter()
                    .filter(|argument| !argument.is_flattened && !argument.keywords.contains_key("description"));
                (spec.description.text(), schema, flattened, bare.map(|argument| argument.key.to_owned()).collect())
            }
            Kind::Dynamic { description, schema, .. } => {
                let schema = InputSchema::from_json(schema, &mut faults);
                let properties = schema.iter().flat_map(|schema| members(&schema.full["properties"]));
                let bare = properties.filter(|(_, property)| property["description"].as_str().is_none_or(is_blank));
                let bare = bare.map(|(key, _)| key.clone()).collect();
                (description.clone(), schema, None, bare)
            }
            Kind::Anthropic { .. } => return (String::new(), None, Vec::new()),
        };
        let flags = self.tool.flags;
        if is_short(&description) && !flags.short_description {
            let waiver = self.waiver("short_description");
            self.report(
                ProblemKind::Description,
                "",
                format!("its description is too short; {DESCRIPTION_RULE}; or {waiver}"),
            );
        }
        for key in undocumented.iter().filter(|_| !flags.undocumented_arguments) {
            let waiver = self.waiver("undocumented_arguments");
            self.report(
                ProblemKind::Description,
                key,
                format!("this argument has no description; write one, or {waiver}"),
            );
        }
        self.report_faults(ProblemKind::Schema, &faults);
        if let Some(schema) = schema.as_ref().filter(|_| !flags.unchecked_input) {
            self.report_faults(ProblemKind::Schema, &schema.unenforced);
        }
        (description, schema, flattened.unwrap_or_default())
    }

    fn waiver(&self, check: &str) -> String {
        match self.tool.kind {
            Kind::Declared { .. } => format!("waive this check with `#[tool(allow({check}))]`"),
            _ => format!("waive this check with `.allow_{check}()`"),
        }
    }

    fn check_state(&mut self, spec: &Spec) {
        let state = &self.builder.settings.state;
        for parameter in spec.parameters {
            let Parameter::State(ty) = parameter else { continue };
            let (id, name) = ty();
            if state.get(id).is_none() {
                let given = listed(state.type_names().map(|name| format!("`{name}`")), 10);
                let given = if given.is_empty() {
                    given
                } else {
                    format!("; the type must match exactly, and it has only {given}")
                };
                self.report(
                    ProblemKind::MissingState,
                    "",
                    format!(
                        "it needs state of type `{name}`; give a value of that type to \
                         `Toolbox::builder().state(value)`{given}"
                    ),
                );
            }
        }
    }

    fn check_options(&mut self, schema: Option<&InputSchema>) {
        let (tool, flags) = (self.tool, self.tool.flags);
        if !is_tool_name(&tool.name) {
            self.report(ProblemKind::InvalidName, "", format!("the API refuses this name; {TOOL_NAME_RULE}"));
        }
        if flags.approval && self.builder.settings.approval.is_none() {
            self.report(
                ProblemKind::MissingApprovalHook,
                "",
                "it needs approval, and nothing can give it; set a hook with `Toolbox::builder().approval(..)`",
            );
        }
        for caller in tool.callers.iter().filter(|caller| !CALLERS.contains(&caller.as_str())) {
            self.report(
                ProblemKind::Options,
                "",
                format!("{} is no caller; use one of {}", quoted(caller), CALLERS.join(", ")),
            );
        }
        let from_code = tool.callers.iter().any(|caller| caller != DIRECT_CALLER);
        let entry = if let Kind::Anthropic { entry, .. } = &tool.kind { Some(entry) } else { None };
        let sets = |key: &str| entry.is_some_and(|entry| entry.get(key).is_some());
        let refused = [
            (from_code && flags.strict, "the API refuses a code-execution caller on a strict tool; remove one of them"),
            (
                from_code && schema.is_some_and(InputSchema::is_recursive),
                "the API refuses a code-execution caller with a recursive schema; remove the caller, or flatten the \
                 type",
            ),
            (
                entry.is_some_and(|entry| type_of(entry).is_empty() || sets("input_schema")),
                "the entry of an Anthropic tool has a `type` and no `input_schema`; for a tool of your own, use \
                 `Tool::new`",
            ),
            (
                entry.is_some() && (flags.strict || flags.eager_input_streaming),
                "`strict` and `eager_input_streaming` are for tools with a schema of your own; remove them",
            ),
            (
                tool.is_toolset()
                    && (from_code
                        || flags.defer_loading
                        || !tool.examples.is_empty()
                        || ["name", "strict", "input_examples", "defer_loading"].into_iter().any(sets)),
                "a toolset takes no name, `strict`, examples, code-execution caller or `defer_loading`; remove them, \
                 and defer members in its `configs`",
            ),
        ];
        for (_, message) in refused.into_iter().filter(|(is_refused, _)| *is_refused) {
            self.report(ProblemKind::Options, "", message);
        }
        let any_object = Checker::any_object();
        for (index, example) in tool.examples.iter().enumerate() {
            let checker = schema.map_or(&any_object, |schema| &schema.checker);
            if let Err(problems) = checker.check(example, Leniency { repairs: false, unknown_keys: false }) {
                self.report(
                    ProblemKind::Example,
                    "",
                    format!(
                        "example {} breaks the schema, which the API refuses; correct it ({})",
                        index + 1,
                        problems.inline()
                    ),
                );
            }
        }
    }

    fn definition(&mut self, description: &str, schema: Option<&InputSchema>) -> (Value, Option<StrictCost>) {
        let (tool, flags) = (self.tool, self.tool.flags);
        let mut definition = match &tool.kind {
            Kind::Anthropic { entry, .. } if entry.is_object() => entry.clone(),
            _ => json!({ "name": tool.name }),
        };
        if !is_blank(description) {
            definition["description"] = description.into();
        }
        let mut strict_cost = None;
        if let Some(schema) = schema {
            definition["input_schema"] = if flags.strict {
                let mut faults = Vec::new();
                let (strict, cost) = schema.strict(&mut faults);
                self.report_faults(ProblemKind::Strict, &faults);
                strict_cost = Some(cost);
                strict
            } else {
                schema.full.clone()
            };
        }
        let switches = [
            ("strict", flags.strict),
            ("defer_loading", flags.defer_loading),
            ("eager_input_streaming", flags.eager_input_streaming),
        ];
        for (field, _) in switches.into_iter().filter(|(_, is_on)| *is_on) {
            definition[field] = true.into();
        }
        if !tool.callers.is_empty() {
            definition["allowed_callers"] = tool.callers.clone().into();
        }
        if !tool.examples.is_empty() {
            definition["input_examples"] = tool.examples.clone().into();
        }
        (definition, strict_cost)
    }
}
