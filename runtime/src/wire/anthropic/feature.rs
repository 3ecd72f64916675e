//! The parts of a request that a model or a server may lack.

use std::fmt;

/// A part of a request that a runner can do without. A [`Profile`](crate::Profile) says which a model has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// The request's own `cache_control`.
    Cache,
    /// The API's clearing of old results. Without it, the runner clears them.
    Clearing,
    /// The API's summary of a long chat. Without it, the runner asks for one.
    Compaction,
    /// Asking the API to drop thinking that is bound to another history. Without it, the runner drops that.
    ThinkingBinding,
    /// Adding and removing tools in system messages.
    ToolChanges,
    /// The `wait` tool, without which no call goes on in the background.
    AsyncTools,
    /// A tool's `eager_input_streaming`.
    EagerInputStreaming,
    /// A tool's `input_examples`.
    InputExamples,
    /// A tool's `strict`. Input is checked in any case.
    StrictTools,
    /// A tool's `defer_loading`. Without it, the model sees every tool, unless the toolbox has a local search.
    DeferLoading,
    /// A tool's `cache_control`.
    ToolCache,
    /// `output_config.format`. Without it, [`answer`](crate::Runner::answer) puts the schema in the system prompt.
    OutputFormat,
    /// A `tool_choice` that forces a call. A fallback without it gets `auto`.
    ForcedToolChoice,
    /// `thinking` with no budget. A fallback without it gets no `thinking`.
    AdaptiveThinking,
    /// `thinking` with a budget. A fallback without it gets no `thinking`.
    ManualThinking,
    /// `output_config.effort`. A fallback without it gets none.
    Effort,
    /// Results that load deferred tools. Without it, a runner adds what a local search finds to `tools`.
    ToolReferences,
    /// Anthropic's types for bash, the editor and memory. Without them, a [`builtin`](crate::Tool::builtin) tool is sent
    /// with its own schema.
    BuiltinTools,
}

/// Each feature, and its name in events and in a saved conversation.
const NAMES: [(Feature, &str); 18] = [
    (Feature::Cache, "cache"),
    (Feature::Clearing, "clearing"),
    (Feature::Compaction, "compaction"),
    (Feature::ThinkingBinding, "thinking_binding"),
    (Feature::ToolChanges, "tool_changes"),
    (Feature::AsyncTools, "async_tools"),
    (Feature::EagerInputStreaming, "eager_input_streaming"),
    (Feature::InputExamples, "input_examples"),
    (Feature::StrictTools, "strict_tools"),
    (Feature::DeferLoading, "defer_loading"),
    (Feature::ToolCache, "tool_cache"),
    (Feature::OutputFormat, "output_format"),
    (Feature::ForcedToolChoice, "forced_tool_choice"),
    (Feature::AdaptiveThinking, "adaptive_thinking"),
    (Feature::ManualThinking, "manual_thinking"),
    (Feature::Effort, "effort"),
    (Feature::ToolReferences, "tool_references"),
    (Feature::BuiltinTools, "builtin_tools"),
];

impl Feature {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().map(|(feature, _)| feature)
    }

    pub(crate) fn name(self) -> &'static str {
        NAMES.into_iter().find(|(feature, _)| *feature == self).map_or("", |(_, name)| name)
    }

    /// Its key in a tool's definition, if it is one.
    pub(crate) fn tool_key(self) -> Option<&'static str> {
        match self {
            Self::EagerInputStreaming => Some("eager_input_streaming"),
            Self::InputExamples => Some("input_examples"),
            Self::StrictTools => Some("strict"),
            Self::DeferLoading => Some("defer_loading"),
            Self::ToolCache => Some("cache_control"),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Features(u32);

impl Features {
    pub(crate) fn contains(self, feature: Feature) -> bool {
        self.0 & (1 << feature as u32) != 0
    }

    pub(crate) fn insert(&mut self, feature: Feature) {
        self.0 |= 1 << feature as u32;
    }

    pub(crate) fn remove(&mut self, feature: Feature) {
        self.0 &= !(1 << feature as u32);
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::all().filter(move |feature| self.contains(*feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        let mut set = Self::default();
        for feature in features {
            set.insert(feature);
        }
        set
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.iter()).finish()
    }
}
