//! The rules for one tool's options, and for what it needs from the builder.

use std::cell::LazyCell;

use super::ProblemKind;
use super::prepare::Preparer;
use crate::rules::names::{CALLERS, DIRECT_CALLER, TOOL_NAME_RULE, is_tool_name};
use crate::schema::{Checker, InputSchema, Leniency};
use crate::tool::Kind;
use crate::tool::support::{Parameter, Spec};
use crate::util::json::{listed, quoted, type_of};

impl Preparer<'_> {
    pub(super) fn check_state(&mut self, spec: &Spec) {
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
                let message = format!(
                    "it needs state of type `{name}`; give a value of that type to \
                     `Toolbox::builder().state(value)`{given}"
                );
                self.report(ProblemKind::MissingState, "", message);
            }
        }
    }

    pub(super) fn check_options(&mut self) {
        let (tool, flags) = (self.tool, self.tool.flags);
        if !is_tool_name(&tool.name) {
            self.report(ProblemKind::InvalidName, "", format!("the API refuses this name; {TOOL_NAME_RULE}"));
        }
        if flags.approval && self.builder.settings.approval.is_none() {
            let message =
                "it needs approval, and nothing can give it; set a hook with `Toolbox::builder().approval(..)`";
            self.report(ProblemKind::MissingApprovalHook, "", message);
        }
        for caller in tool.callers.iter().filter(|caller| !CALLERS.contains(&caller.as_str())) {
            let message = format!("{} is no caller; use one of {}", quoted(caller), CALLERS.join(", "));
            self.report(ProblemKind::Options, "", message);
        }
    }

    pub(super) fn check_combinations(&mut self, schema: Option<&InputSchema>) {
        let (tool, flags) = (self.tool, self.tool.flags);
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
    }

    pub(super) fn check_examples(&mut self, schema: Option<&InputSchema>) {
        let any_object = LazyCell::new(Checker::any_object);
        for (index, example) in self.tool.examples.iter().enumerate() {
            let checker = schema.map_or_else(|| &*any_object, |schema| &schema.checker);
            if let Err(problems) = checker.check(example, Leniency { repairs: false, unknown_keys: false }) {
                let message = format!(
                    "example {} breaks the schema, which the API refuses; correct it ({})",
                    index + 1,
                    problems.inline()
                );
                self.report(ProblemKind::Example, "", message);
            }
        }
    }
}
