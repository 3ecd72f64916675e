//! What the loop asks a toolbox.

use std::sync::Arc;

use serde_json::Value;

use crate::content::{CallRecord, CallState, ToolCall, ToolResult};
use crate::schema::StrictCost;
use crate::toolbox::{ToolChoice, ToolChoiceError, ToolInfo, Toolbox, ToolboxInner};
use crate::turn::not_run;
use crate::wire::anthropic::definitions::EntryRef;
use crate::wire::anthropic::tool_choice::RawChoice;

pub trait ToolboxExt {
    /// Whether anything in the definitions has this name, a server tool or a toolset included.
    fn has_name(&self, name: &str) -> bool;
    /// Whether a `tool_reference` may name this.
    fn can_refer_to(&self, name: &str) -> bool;
    fn has_background_tools(&self) -> bool;
    fn has_local_search(&self) -> bool;
    /// Whether the tool of this name is deferred and runs here, so that a local search can find it.
    fn is_searchable(&self, name: &str) -> bool;
    /// The tool, if this entry sends one that has a schema of its own as one of Anthropic's.
    fn behind_builtin(&self, entry: &Value) -> Option<ToolInfo<'_>>;
    fn ends_run(&self, call: &ToolCall<'_>) -> bool;
    fn keeps_result(&self, call: &ToolCall<'_>) -> bool;
    fn tools_that_keep_results(&self) -> Vec<&str>;
    /// A view that has the tools of `reader` too, and keeps up to `max_bytes` of a result that can be paged.
    fn with_paging(&self, reader: &Toolbox, max_bytes: usize) -> Toolbox;
    /// What stands for a call that has no result yet.
    fn placeholder(&self, record: &CallRecord<'_>) -> ToolResult;
    /// Whether one request may hold all of these definitions.
    fn fits_strict_limits(&self, definitions: &[Value]) -> bool;
    /// `Err` says which limit this schema passes, together with the strict tools.
    fn check_output_schema(&self, schema: &Value) -> Result<(), String>;
    /// As [`ToolChoice::check`], for a model whose profile says whether it takes a forced choice.
    fn check_choice(
        &self,
        choice: &ToolChoice,
        model: &str,
        takes_forcing: bool,
        thinking: &Value,
    ) -> Result<(), ToolChoiceError>;
}

impl ToolboxExt for Toolbox {
    fn has_name(&self, name: &str) -> bool {
        self.dispatcher().tools.has_name(name)
    }

    fn can_refer_to(&self, name: &str) -> bool {
        self.dispatcher().tools.can_refer_to(name)
    }

    fn has_background_tools(&self) -> bool {
        self.dispatcher().tools.iter().any(|entry| entry.tool.flags.background)
    }

    fn has_local_search(&self) -> bool {
        self.dispatcher().tools.has_local_search()
    }

    fn is_searchable(&self, name: &str) -> bool {
        self.dispatcher().tools.get(name).is_some_and(|entry| entry.is_deferred())
    }

    fn behind_builtin(&self, entry: &Value) -> Option<ToolInfo<'_>> {
        let entry = EntryRef(entry);
        if entry.has_type() { self.dispatcher().tools.get(entry.name()?)?.info() } else { None }
    }

    fn ends_run(&self, call: &ToolCall<'_>) -> bool {
        self.dispatcher().tools.for_call(call).is_some_and(|entry| entry.tool.flags.ends_run)
    }

    fn keeps_result(&self, call: &ToolCall<'_>) -> bool {
        self.dispatcher().tools.for_call(call).is_some_and(|entry| entry.tool.flags.keep_results)
    }

    fn tools_that_keep_results(&self) -> Vec<&str> {
        self.dispatcher().tools.iter().filter(|entry| entry.tool.flags.keep_results).map(|entry| entry.name()).collect()
    }

    fn with_paging(&self, reader: &Toolbox, max_bytes: usize) -> Toolbox {
        changed_view(self, |view| {
            view.dispatcher.settings.max_paged_bytes = Some(max_bytes);
            view.dispatcher.tools.join(&reader.dispatcher().tools);
            for entry in reader.definitions() {
                let name = EntryRef(entry).name_in_toolbox();
                let place = view.definitions.partition_point(|earlier| EntryRef(earlier).name_in_toolbox() < name);
                view.definitions.insert(place, entry.clone());
            }
        })
    }

    fn placeholder(&self, record: &CallRecord<'_>) -> ToolResult {
        let settings = &self.dispatcher().settings;
        // The hooks have not seen what a sub-agent has found, so it stands here only if there are none.
        let mut result = not_run(record, settings.after.is_empty());
        if matches!(record.state, CallState::Nested(_)) {
            result.cap(settings.max_result_bytes);
        }
        result
    }

    fn fits_strict_limits(&self, definitions: &[Value]) -> bool {
        let (mut tools, mut optional_parameters, mut unions) = (0, 0, 0);
        for schema in definitions.iter().filter_map(|entry| EntryRef(entry).strict_schema()) {
            let cost = StrictCost::of(schema);
            tools += 1;
            optional_parameters += cost.optional_parameters;
            unions += cost.unions;
        }
        let limits = self.0.strict_limits;
        tools <= limits.tools && optional_parameters <= limits.cost.optional_parameters && unions <= limits.cost.unions
    }

    fn check_output_schema(&self, schema: &Value) -> Result<(), String> {
        let (cost, room) = (StrictCost::of(schema), self.0.strict_room);
        let limits =
            [("optional", cost.optional_parameters, room.optional_parameters), ("union", cost.unions, room.unions)];
        match limits.into_iter().find(|(_, count, room)| count > room) {
            Some((kind, count, room)) => Err(format!(
                "`output_config.format` has {count} {kind} parameters, and the limit that it shares with strict tools \
                 leaves {room}; use fewer or, if the limit has moved, set `max_{kind}_parameters` on the toolbox"
            )),
            None => Ok(()),
        }
    }

    fn check_choice(
        &self,
        choice: &ToolChoice,
        model: &str,
        takes_forcing: bool,
        thinking: &Value,
    ) -> Result<(), ToolChoiceError> {
        choice.check_with(takes_forcing, self, model, Some(thinking))
    }
}

pub(super) fn changed_view(toolbox: &Toolbox, change: impl FnOnce(&mut ToolboxInner)) -> Toolbox {
    // Hiding nothing cannot fail, and makes a view that nothing else has.
    let mut view = toolbox.without(Vec::<String>::new()).unwrap_or_else(|_| toolbox.clone());
    if let Some(inner) = Arc::get_mut(&mut view.0) {
        change(inner);
    }
    view
}

impl RawChoice {
    pub fn of(choice: &ToolChoice) -> Self {
        choice.to_raw()
    }

    pub fn into_choice(self) -> ToolChoice {
        ToolChoice::from_raw(self)
    }
}
