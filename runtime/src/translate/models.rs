//! What is known of other makers' models.

use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::profile::{Profile, ThinkingPolicy};

/// The start of a name, the most input, and the most output. The first that fits holds.
const LIMITS: [(&str, u64, u64); 19] = [
    ("gpt-5.4-mini", 272_000, 128_000),
    ("gpt-5.4-nano", 272_000, 128_000),
    ("gpt-5.4", 922_000, 128_000),
    ("gpt-5.5", 922_000, 128_000),
    ("gpt-5.6", 922_000, 128_000),
    ("gpt-6", 922_000, 128_000),
    ("gpt-5", 272_000, 128_000),
    ("gpt-4.1", 1_047_576, 32_768),
    ("gpt-4o", 128_000, 16_384),
    ("gpt-oss", 131_072, 65_536),
    ("o3", 200_000, 100_000),
    ("o4-mini", 200_000, 100_000),
    ("gemini-2.5", 1_048_576, 65_536),
    ("gemini-3", 1_048_576, 65_536),
    ("gemini-4", 1_048_576, 128_000),
    ("deepseek-v4", 1_000_000, 384_000),
    ("mistral-large", 262_144, 128_000),
    ("mistral-medium", 262_144, 128_000),
    ("mistral-small", 256_000, 128_000),
];

/// No other API has these.
const CLAUDES_FEATURES: [Feature; 12] = [
    Feature::Cache,
    Feature::ToolCache,
    Feature::Clearing,
    Feature::Compaction,
    Feature::ThinkingBinding,
    Feature::ManualThinking,
    Feature::ToolChanges,
    Feature::AsyncTools,
    Feature::EagerInputStreaming,
    Feature::DeferLoading,
    Feature::ToolReferences,
    Feature::BuiltinTools,
];

/// Without the maker's name that a router puts before it.
pub(super) fn bare_name(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}

/// On a server of one's own, the window is what that was started with, and no name tells.
pub(super) fn profile(model: &str, provider: Option<&str>, is_hosted: bool) -> Profile {
    let mut profile = CLAUDES_FEATURES
        .into_iter()
        .fold(Profile::for_model(model), Profile::without)
        .with_thinking(ThinkingPolicy::Keep);
    profile.provider = provider.map(str::to_owned);
    let name = bare_name(model);
    // OpenAI's variants for chat are smaller.
    if is_hosted
        && !name.contains("-chat")
        && let Some((_, input, output)) = LIMITS.into_iter().find(|(start, ..)| name.starts_with(start))
    {
        profile = profile.with_context_window(input).with_max_output_tokens(output);
    }
    profile
}
