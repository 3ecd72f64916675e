//! What we know of each model.

const MODELS_WITHOUT_FORCING: [&str; 8] =
    ["opus-5-5", "opus-5-6", "sonnet-5-5", "sonnet-5-6", "fable-5-1", "fable-5-2", "mythos-5-1", "mythos-5-2"];

const SMALL_WINDOW: u64 = 200_000;
const LARGE_WINDOW: u64 = 1_000_000;

/// An id may have a platform's prefix, and a date or a version after the number.
pub(crate) fn refuses_forcing(model: &str) -> bool {
    let Some((_, model)) = model.rsplit_once("claude-") else { return false };
    let is_this = |family: &&str| {
        model.strip_prefix(family).is_some_and(|rest| !rest.starts_with(|char: char| char.is_ascii_digit()))
    };
    MODELS_WITHOUT_FORCING.iter().any(is_this)
}

/// Opus 4.8, and version 5 on except Sonnet 5.
pub(crate) fn takes_tool_changes(id: &str) -> bool {
    match Model::from_id(id).version {
        Some((4, 8)) => id.contains("opus"),
        Some((5, 0)) => !id.contains("sonnet"),
        version => version > Some((5, 0)),
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Model {
    /// `None` unless the id is one of Claude's.
    version: Option<(u8, u8)>,
}

impl Model {
    /// Reads `claude-opus-4-6`, `claude-3-5-haiku-20241022` and `anthropic/claude-sonnet-4.5` alike.
    pub(crate) fn from_id(id: &str) -> Self {
        let Some((_, name)) = id.rsplit_once("claude-") else { return Self { version: None } };
        let words = name.split(|char: char| !char.is_ascii_alphanumeric());
        let mut numbers = words.map(|word| word.parse::<u8>().ok()).skip_while(Option::is_none);
        let version = match numbers.next().flatten() {
            Some(major) => Some((major, numbers.next().flatten().unwrap_or(0))),
            None if name.starts_with("fable") || name.starts_with("mythos") => Some((5, 0)),
            None => None,
        };
        Self { version }
    }

    pub(crate) fn is_claude(self) -> bool {
        self.version.is_some()
    }

    pub(crate) fn window(self, betas: &[String]) -> u64 {
        let has_beta = betas.iter().any(|beta| beta.starts_with("context-1m"));
        if self.is_at_least(4, 6) || has_beta { LARGE_WINDOW } else { SMALL_WINDOW }
    }

    /// How many images and PDF pages a request may hold.
    pub(crate) fn max_files(self, betas: &[String]) -> u64 {
        if self.is_claude() && self.window(betas) == SMALL_WINDOW { 100 } else { 600 }
    }

    pub(crate) fn max_output_tokens(self) -> u64 {
        if self.is_before(4, 6) { 64_000 } else { 128_000 }
    }

    pub(crate) fn has_compaction(self) -> bool {
        self.is_at_least(4, 6)
    }

    /// Whether it may check a thinking block against all that came before it.
    pub(crate) fn may_bind_thinking(self) -> bool {
        !self.is_before(5, 1)
    }

    /// Whether it is known to refuse the fields that came with 4.6: adaptive thinking and compaction.
    pub(crate) fn is_legacy(self) -> bool {
        self.is_before(4, 6)
    }

    pub(super) fn is_at_least(self, major: u8, minor: u8) -> bool {
        self.version.is_some_and(|version| version >= (major, minor))
    }

    fn is_before(self, major: u8, minor: u8) -> bool {
        self.version.is_some_and(|version| version < (major, minor))
    }
}
