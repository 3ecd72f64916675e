//! Which features a request has.

use toolwright_core::internal::TurnExt;
use toolwright_core::internal::wire::{MAX_BREAKPOINTS, RawChoice};

use super::attempt::Attempt;
use crate::window::TrimOptions;
use crate::wire::anthropic::feature::Feature;

/// Those that the runner adds by itself.
pub(super) const OWN_FEATURES: [Feature; 8] = [
    Feature::Cache,
    Feature::Clearing,
    Feature::Compaction,
    Feature::ThinkingBinding,
    Feature::ToolChanges,
    Feature::AsyncTools,
    Feature::ToolReferences,
    Feature::BuiltinTools,
];

impl Attempt<'_> {
    /// Whether the request as it stands has this, and could do without.
    pub(super) fn uses(&self, feature: Feature) -> bool {
        let view = &self.draft.view;
        let is_needed = match feature {
            Feature::Cache | Feature::AsyncTools => true,
            Feature::Clearing => view.calls_since_clearing().is_some(),
            Feature::Compaction => self.asks_to_compact || view.last_compaction().is_some_and(|block| !block.is_signed),
            Feature::ThinkingBinding => self.drops_stale_thinking,
            Feature::ToolChanges => view.has_tool_changes(),
            Feature::ToolReferences => self.target.preamble.has_local_search && view.references().next().is_some(),
            Feature::BuiltinTools => self.target.preamble.has_builtin_tools,
            Feature::OutputFormat => self.settings.checks_answer,
            // The program's own settings are for its first model, which gets them as they are.
            Feature::ForcedToolChoice | Feature::AdaptiveThinking | Feature::ManualThinking | Feature::Effort
                if self.target.fallback.is_none() =>
            {
                false
            }
            Feature::ForcedToolChoice => {
                self.is_at_start_of_turn
                    && self.settings.tool_choice.as_ref().is_some_and(|choice| RawChoice::of(choice).is_forced())
            }
            Feature::AdaptiveThinking | Feature::ManualThinking => self.target.body.thinking_feature() == Some(feature),
            Feature::Effort => self.target.body.has_effort(),
            _ => feature.tool_key().is_some_and(|key| {
                self.tools()
                    .iter()
                    .chain(self.settings.turn.toolbox().definitions())
                    .any(|tool| tool.get(key).is_some())
            }),
        };
        is_needed && self.may_use(feature)
    }

    pub(super) fn may_use(&self, feature: Feature) -> bool {
        let (body, view) = (&self.target.body, &self.draft.view);
        let is_allowed = match feature {
            Feature::Cache if body.has_cache_control() => false,
            Feature::Cache => {
                // A program that marks messages manages the history's cache itself.
                let is_on = self.settings.cache.unwrap_or(self.target.caches_by_default && view.breakpoints() == 0);
                is_on && self.target.preamble.breakpoints + view.breakpoints() < MAX_BREAKPOINTS
            }
            Feature::Clearing | Feature::Compaction if body.has_context_management() => false,
            Feature::Compaction => !view.last_compaction().is_some_and(|block| block.is_signed),
            Feature::ThinkingBinding => {
                !body.is_thinking_off()
                    && !body.is_thinking_between_tools()
                    && !self.fallback_lacks(Feature::AdaptiveThinking)
            }
            Feature::ToolChanges => self.wants_tool_changes(),
            Feature::AsyncTools => self.wants_wait_tool,
            Feature::DeferLoading | Feature::ToolReferences => !self.loads_tools_itself(),
            _ => true,
        };
        is_allowed && !self.lacks(feature)
    }

    pub(super) fn fallback_lacks(&self, feature: Feature) -> bool {
        self.target.fallback.is_some() && self.lacks(feature)
    }

    pub(super) fn trim_options(&self) -> TrimOptions {
        let may_compact = !self.was_too_long && !self.has_compacted && !self.server_limits.ignores_compaction;
        TrimOptions {
            server_clears: !self.was_too_long && self.may_use(Feature::Clearing),
            is_clearing_proven: self.server_limits.has.contains(Feature::Clearing) || self.uses(Feature::Clearing),
            server_compacts: may_compact && self.may_use(Feature::Compaction),
            may_cut: self.may_cut,
            was_too_long: self.was_too_long,
        }
    }
}
