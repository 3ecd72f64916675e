//! What `toolwright-test` asks of a toolbox.

use std::sync::Arc;

use serde_json::Value;

use super::toolbox::changed_view;
pub use crate::rules::names::ACTION_KEY;
use crate::schema::{Leniency, checker_for};
use crate::tool::{AsTask, ToolKind};
use crate::toolbox::{Entry, Toolbox, ToolboxInner, check_input};

const EXACT: Leniency = Leniency { repairs: false, unknown_keys: false };

/// A tool, or one of its actions.
#[derive(Clone, Copy)]
pub struct Function<'a>(&'a Entry);

/// Each tool, with its actions after it.
pub fn functions(toolbox: &Toolbox) -> Vec<Function<'_>> {
    let mut all = Vec::new();
    for entry in toolbox.dispatcher().tools.iter().filter(|entry| !entry.tool.flags.is_search) {
        all.push(Function(entry));
        all.extend(entry.actions.iter().map(|action| Function(action)));
    }
    all
}

impl<'a> Function<'a> {
    pub fn name(self) -> &'a str {
        self.0.name()
    }

    pub fn action(self) -> Option<&'a str> {
        Some(&self.0.action.as_ref()?.name)
    }

    pub fn label(self) -> String {
        self.0.label()
    }

    pub fn has_actions(self) -> bool {
        !self.0.actions.is_empty()
    }

    pub fn is_read_only(self) -> bool {
        self.0.tool.flags.read_only
    }

    pub fn is_external(self) -> bool {
        self.0.tool.flags.external
    }

    pub fn asks(self) -> &'a [String] {
        &self.0.tool.asks
    }

    pub fn not_for(self) -> &'a [String] {
        &self.0.tool.not_for
    }

    pub fn examples(self) -> &'a [Value] {
        &self.0.tool.examples
    }

    /// `None` for one of Anthropic's tools.
    pub fn schema(self) -> Option<Value> {
        self.0.own_schema()
    }

    /// Whether the input passes as it stands.
    pub fn accepts(self, input: &Value) -> bool {
        self.0.checker.check(input, EXACT).is_ok()
    }

    /// The input as the function would get it.
    pub fn repaired(self, input: &Value) -> Result<Value, String> {
        match check_input(self.0, input, Leniency { repairs: true, ..EXACT }) {
            Ok(checked) => Ok(checked.into_owned()),
            Err(problems) => Err(problems.inline()),
        }
    }

    /// Says what is wrong with a result's text, if the tool has an output schema.
    pub fn output_check(self) -> Option<impl Fn(&str) -> Option<String> + Send + Sync + use<>> {
        let ToolKind::Declared { spec, .. } = &self.0.tool.kind else { return None };
        let schema = (spec.extras().output_schema)();
        let checker = if schema.is_null() { None } else { checker_for(&schema) }?;
        Some(move |text: &str| match text.parse::<Value>() {
            Ok(value) => checker.check(&value, EXACT).err().map(|problems| problems.inline()),
            Err(error) => Some(format!("it is not JSON ({error})")),
        })
    }
}

/// A view that neither cuts a result nor hides an error, and the cap that the toolbox has.
pub fn uncapped(toolbox: &Toolbox) -> (Toolbox, usize) {
    let view = changed_view(toolbox, |ToolboxInner { dispatcher, .. }| {
        dispatcher.settings.max_result_bytes = usize::MAX;
        dispatcher.settings.hides_errors = false;
    });
    (view, toolbox.dispatcher().settings.max_result_bytes)
}

/// A view in which no call reaches a function or a hook, but for that of a local search.
pub fn disarmed(toolbox: &Toolbox) -> Toolbox {
    changed_view(toolbox, |ToolboxInner { dispatcher, .. }| {
        let settings = &mut dispatcher.settings;
        (settings.before, settings.after, settings.approval) = (Vec::new(), Vec::new(), None);
        let search =
            dispatcher.tools.iter().find(|entry| entry.tool.flags.is_search).map(|entry| entry.name().to_owned());
        dispatcher.as_task = AsTask::ON;
        dispatcher.around = vec![Arc::new(move |call, input, next| {
            let is_search = search.as_deref() == Some(call.name());
            Box::pin(async move { if is_search { next.run(input).await } else { next.refuse("No tool runs here.") } })
        })];
    })
}

pub fn is_local_search(toolbox: &Toolbox, name: &str) -> bool {
    toolbox.dispatcher().tools.get(name).is_some_and(|entry| entry.tool.flags.is_search)
}
