//! Makes one tool's entry and definition.

use serde_json::{Value, json};

use super::{Problem, ProblemKind, ToolboxBuilder};
use crate::rules::description::{DESCRIPTION_RULE, is_short};
use crate::schema::{Checker, Fault, Flattened, InputSchema, StrictCost, schema_for_arguments};
use crate::tool::support::Parameter;
use crate::tool::{Kind, Tool};
use crate::toolbox::Entry;
use crate::util::json::{elements, is_blank, members};

pub(super) struct Prepared {
    pub(super) entry: Entry,
    pub(super) definition: Value,
    /// `None` unless it is sent as strict.
    pub(super) strict_cost: Option<StrictCost>,
}

pub(super) struct Preparer<'a> {
    pub(super) tool: &'a Tool,
    pub(super) builder: &'a ToolboxBuilder,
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
    preparer.check_options();
    preparer.check_combinations(schema.as_ref());
    preparer.check_examples(schema.as_ref());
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
    pub(super) fn report(&mut self, kind: ProblemKind, path: &str, message: impl Into<String>) {
        self.problems.push(Problem::new(kind, message).of(self.tool).at(path));
    }

    fn report_faults(&mut self, kind: ProblemKind, faults: &[Fault]) {
        for fault in faults {
            self.report(kind, &fault.path, &fault.message);
        }
    }

    fn read_declaration(&mut self) -> (String, Option<InputSchema>, Vec<Flattened>) {
        let mut faults = Vec::new();
        let (description, schema, flattened, undocumented): (_, _, _, Vec<String>) = match &self.tool.kind {
            Kind::Declared { spec, .. } => {
                self.check_state(spec);
                let arguments = spec.arguments();
                let (schema, flattened) = schema_for_arguments(&arguments, &mut faults).unzip();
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
            let message = format!("its description is too short; {DESCRIPTION_RULE}; or {waiver}");
            self.report(ProblemKind::Description, "", message);
        }
        for key in undocumented.iter().filter(|_| !flags.undocumented_arguments) {
            let waiver = self.waiver("undocumented_arguments");
            let message = format!("this argument has no description; write one, or {waiver}");
            self.report(ProblemKind::Description, key, message);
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
