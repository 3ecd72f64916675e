//! What a model can do. Only `refuses_forcing` also reads a model's name for that.

use toolwright_core::internal::wire::refuses_forcing;

use super::feature::{Feature, Features};
use super::size::MAX_REQUEST_BYTES;

/// What a model can do: its limits, its features, and what thinking it takes back.
///
/// A runner asks its [transport](crate::Transport::profile). For a model that toolwright does not know, give one:
///
/// ```
/// use toolwright::{Feature, Profile, Runner, ScriptedTransport, Toolbox};
///
/// let profile = Profile::for_model("qwen3").with_context_window(32_768).without(Feature::StrictTools);
/// let runner = Runner::new(ScriptedTransport::new(), Toolbox::builder().build()?, "qwen3").profile("qwen3", profile);
/// # Ok::<(), toolwright::BuildError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Profile {
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: u64,
    pub(crate) max_request_bytes: u64,
    pub(crate) max_files: u64,
    features: Features,
    pub(crate) thinking: ThinkingPolicy,
    pub(crate) provider: Option<String>,
    /// `Some` if requests are translated for another API. It is the mark of this model's own reasoning.
    pub(crate) origin: Option<u64>,
    /// Whether the server may drop the oldest messages of a long request without a word.
    pub(crate) trims_silently: bool,
}

/// Which of a model's earlier thinking is sent back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ThinkingPolicy {
    /// All of it.
    Keep,
    /// All but what was written before an earlier message changed. Claude checks that from 5.1 on.
    DropStale,
    /// None.
    DropAll,
}

impl Profile {
    /// What toolwright knows of this model. The id may have a platform's prefix, and a date or a version at its end.
    ///
    /// A name that is not Claude's gets no known window, and none of the API's trimming, async tools, built-in tools or tool references.
    pub fn for_model(id: &str) -> Self {
        let version = claude_version(id);
        let is_from = |major: u8, minor: u8| version.is_some_and(|version| version >= (major, minor));
        let is_before = |major: u8, minor: u8| version.is_some_and(|version| version < (major, minor));
        let is_opus_4_8 = version == Some((4, 8)) && id.contains("opus");
        let has = |feature: &Feature| match feature {
            Feature::Clearing | Feature::ToolReferences | Feature::BuiltinTools => version.is_some(),
            Feature::Compaction => is_from(4, 6),
            Feature::ThinkingBinding | Feature::AdaptiveThinking | Feature::Effort => !is_before(4, 6),
            Feature::ToolChanges => is_opus_4_8 || is_from(5, 1) || is_from(5, 0) && !id.contains("sonnet"),
            Feature::AsyncTools => is_opus_4_8 || is_from(5, 0),
            Feature::ForcedToolChoice => !refuses_forcing(id),
            _ => true,
        };
        let is_early = is_before(4, 6);
        Self {
            context_window: version.map(|_| if is_early { 200_000 } else { 1_000_000 }),
            max_output_tokens: if is_early { 64_000 } else { 128_000 },
            max_request_bytes: MAX_REQUEST_BYTES,
            max_files: if is_early { 100 } else { 600 },
            features: Feature::all().filter(has).collect(),
            thinking: if is_before(5, 1) { ThinkingPolicy::Keep } else { ThinkingPolicy::DropStale },
            provider: version.map(|_| "anthropic".to_owned()),
            origin: None,
            trims_silently: false,
        }
    }

    /// Sets how many tokens a request and its reply may hold together.
    pub fn with_context_window(self, tokens: u64) -> Self {
        Self { context_window: Some(tokens), ..self }
    }

    /// Sets the highest `max_tokens` that it takes.
    pub fn with_max_output_tokens(self, tokens: u64) -> Self {
        Self { max_output_tokens: tokens, ..self }
    }

    /// Sets how large a request's JSON may be.
    pub fn with_max_request_bytes(self, bytes: u64) -> Self {
        Self { max_request_bytes: bytes, ..self }
    }

    /// Sets how many images and PDF pages a request may hold.
    pub fn with_max_files(self, files: u64) -> Self {
        Self { max_files: files, ..self }
    }

    /// Sets which thinking is sent back.
    pub fn with_thinking(self, thinking: ThinkingPolicy) -> Self {
        Self { thinking, ..self }
    }

    /// Sets who serves the model, as traces name it: `gen_ai.provider.name` in OpenTelemetry's conventions.
    pub fn with_provider(self, name: impl Into<String>) -> Self {
        Self { provider: Some(name.into()), ..self }
    }

    /// Says that the model has this.
    pub fn with(mut self, feature: Feature) -> Self {
        self.features.insert(feature);
        self
    }

    /// Says that the model or its server lacks this.
    pub fn without(mut self, feature: Feature) -> Self {
        self.features.remove(feature);
        self
    }

    /// The window in tokens, if it is known.
    pub fn context_window(&self) -> Option<u64> {
        self.context_window
    }

    /// The highest `max_tokens`.
    pub(crate) fn max_output_tokens(&self) -> u64 {
        self.max_output_tokens
    }

    /// Who serves the model, if that is known.
    pub(crate) fn provider(&self) -> Option<&str> {
        self.provider.as_deref()
    }

    /// Whether the model has this.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature)
    }

    /// The program's profile, held to what a transport for another API can send.
    pub(crate) fn within(self, transport: Self) -> Self {
        Self {
            context_window: self.context_window.or(transport.context_window),
            features: self.features.iter().filter(|feature| transport.has(*feature)).collect(),
            provider: self.provider.or(transport.provider),
            origin: transport.origin,
            trims_silently: transport.trims_silently,
            ..self
        }
    }
}

/// Reads `claude-opus-4-6`, `claude-3-5-haiku-20241022` and `anthropic/claude-sonnet-4.5` alike.
fn claude_version(id: &str) -> Option<(u8, u8)> {
    let (_, name) = id.rsplit_once("claude-")?;
    let words = name.split(|char: char| !char.is_ascii_alphanumeric());
    let mut numbers = words.map(|word| word.parse::<u8>().ok()).skip_while(Option::is_none);
    match numbers.next().flatten() {
        Some(major) => Some((major, numbers.next().flatten().unwrap_or(0))),
        None if name.starts_with("fable") || name.starts_with("mythos") => Some((5, 0)),
        None => None,
    }
}
