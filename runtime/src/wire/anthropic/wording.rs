//! The words by which servers say why they refuse a request. All are in lower case.

use super::feature::Feature;

/// The server wants time. These are never about length, whatever else the message says.
pub(super) const THROTTLING: &[&str] = &[
    "rate limit",
    "rate_limit",
    "rate-limit",
    "ratelimit",
    "rate exceeded",
    "throttl",
    "please wait",
    "slow down",
    "too many requests",
    "too many concurrent",
    "per second",
    "per min",
    "per hour",
    "per day",
    "/min",
    "last minute",
    "(tpm)",
    "try again in",
    "retry after",
    "resource_exhausted",
    "resource exhausted",
];
/// The same, but gateways add these to any error.
pub(super) const BUSY: &[&str] = &["overloaded", "try again later", "retry later", "at capacity"];
/// These put a refusal on the length under any status.
pub(super) const TOO_LONG: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "too many input tokens",
    "exceeds the maximum number of tokens",
    "reduce the length of the messages",
    "maximum prompt length",
    "range of input length",
    "`inputs` tokens +",
    "`inputs` must have less than",
];
/// So do these, beside a word of [`EXCESS`].
pub(super) const WINDOW: &[&str] = &[
    "context length",
    "context_length",
    "context window",
    "context_window",
    "context size",
    "context_size",
    "context limit",
];
/// And these, beside such a word in a bad request.
pub(super) const LENGTH: &[&str] = &["prompt", "context", "input", "conversation", "token", "history", "window"];
pub(super) const EXCESS: &[&str] = &[
    "too long",
    "too large",
    "too big",
    "too many",
    "exceed",
    "overflow",
    "maximum",
    "longer than",
    "is full",
    "reduce",
];
/// The number of the window follows one of these.
pub(super) const BEFORE_WINDOW: &[&str] = &[
    ">",
    "context length is",
    "prompt length is",
    "context size",
    "maximum of",
    "limit of",
    "window of",
    "tokens allowed",
];
pub(super) const ACCOUNT: &[&str] = &[
    "credit balance",
    "billing",
    "quota",
    "api key",
    "api-key",
    "usage limit",
    "spend limit",
    "organization",
    "workspace",
    "retention",
];
pub(super) const SETTINGS: &[&str] = &[
    "anthropic-version",
    "temperature",
    "top_p",
    "top_k",
    "tool_choice",
    "budget_tokens",
    "stop_sequences",
    "schema",
    "grammar",
    "strict tools",
    "defer_loading",
    "mcp server",
    "mcp_server",
    "invalid model",
    "unknown model",
    "model identifier",
    "tool_name_conflict",
    "available_tools_limit_exceeded",
];
/// The request's fields whose names are plain words.
pub(super) const PLAIN_FIELDS: &[&str] =
    &["model", "system", "tools", "thinking", "metadata", "stream", "speed", "fallbacks"];
pub(super) const FILES: &[&str] = &["image", "pdf", "document", "media", "file", "url", "download", "fetch"];
/// The server does not know a field.
pub(super) const UNKNOWN_FIELD: &[&str] = &[
    "extra input",
    "extraneous",
    "not permitted",
    "not allowed",
    "not support",
    "n't support",
    "unsupported",
    "not available",
    "unknown",
    "unrecognized",
    "unexpected",
    "additional propert",
];

/// What a server calls the feature, or its beta.
pub(super) fn names_of(feature: Feature) -> &'static [&'static str] {
    match feature {
        Feature::Cache | Feature::ToolCache => &["cache_control", "caching"],
        Feature::Clearing => &["clear_tool_uses", "context-management"],
        Feature::Compaction => &["compact"],
        Feature::ThinkingBinding => &["block_binding", "thinking-binding", "adaptive"],
        Feature::ToolChanges => &[
            "tool_addition",
            "tool_removal",
            "tool_definition",
            "inline-tools",
            "tool_reference_unresolved",
            "tool_name_conflict",
            "available_tools_limit_exceeded",
            "role",
            "system message",
        ],
        Feature::AsyncTools => &["wait_2", "max_wait_seconds", "async tool", "async_tool", "asynchronous tool"],
        Feature::EagerInputStreaming => &["eager_input_streaming"],
        Feature::InputExamples => &["input_examples", "tool-examples"],
        Feature::StrictTools => &[".strict", " strict", "`strict", "'strict", "\"strict", "[strict"],
        Feature::DeferLoading => &["defer_loading"],
        Feature::ToolReferences => &["tool_reference"],
        Feature::BuiltinTools => &["bash_2", "text_editor_2", "memory_2", "input_schema", "tool type"],
        Feature::OutputFormat => &["output_config.format", "output_config:", "output format", "structured output"],
        Feature::ForcedToolChoice => &["tool_choice"],
        Feature::AdaptiveThinking | Feature::ManualThinking => {
            &["thinking.type", "thinking:", "support thinking", "adaptive", "budget_tokens"]
        }
        Feature::Effort => &["effort", "output_config:"],
    }
}
