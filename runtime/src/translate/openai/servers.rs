//! The servers that speak OpenAI's APIs, and how each differs.

use crate::translate::history::Ids;
use crate::translate::models::{self, bare_name};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::profile::Profile;

/// A server that speaks OpenAI's APIs in its own way; see [`OpenAi::server`](crate::OpenAi::server).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpenAiServer {
    /// OpenAI itself.
    OpenAi,
    /// Azure OpenAI.
    Azure,
    /// DeepSeek.
    DeepSeek,
    /// Groq.
    Groq,
    /// llama.cpp's server.
    LlamaCpp,
    /// Mistral.
    Mistral,
    /// Ollama.
    Ollama,
    /// OpenRouter.
    OpenRouter,
    /// vLLM.
    Vllm,
}

/// Each with the end of its host's name.
const HOSTS: [(&str, OpenAiServer); 10] = [
    ("api.openai.com", OpenAiServer::OpenAi),
    ("openai.azure.com", OpenAiServer::Azure),
    ("services.ai.azure.com", OpenAiServer::Azure),
    ("cognitiveservices.azure.com", OpenAiServer::Azure),
    ("api.deepseek.com", OpenAiServer::DeepSeek),
    ("api.groq.com", OpenAiServer::Groq),
    ("api.mistral.ai", OpenAiServer::Mistral),
    ("codestral.mistral.ai", OpenAiServer::Mistral),
    ("ollama.com", OpenAiServer::Ollama),
    ("openrouter.ai", OpenAiServer::OpenRouter),
];
const MISTRALS: [&str; 6] = ["codestral", "devstral", "magistral", "ministral", "mistral", "pixtral"];

#[derive(Clone, Copy)]
pub(super) struct Quirks {
    /// As OpenTelemetry names it.
    provider: Option<&'static str>,
    /// Whether a model's name tells its window.
    is_hosted: bool,
    trims_silently: bool,
    pub(super) ids: Ids,
    pub(super) max_tokens_key: &'static str,
    pub(super) max_tools: usize,
    pub(super) has_strict: bool,
    pub(super) forcing: Forcing,
    pub(super) format: Format,
    pub(super) reasoning: Reasoning,
    /// Whether a stream has the usage only on request.
    pub(super) must_ask_for_usage: bool,
    /// Whether it takes `thinking` as Claude does, to turn that off.
    pub(super) has_thinking_switch: bool,
    pub(super) takes_images: bool,
    pub(super) takes_links: bool,
    pub(super) takes_pdfs: bool,
    /// Whether a system message may stand after the first place.
    pub(super) takes_later_system: bool,
    /// Whether the model must speak between a result and the user.
    pub(super) needs_reply_to_results: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Forcing {
    Whole,
    /// It ignores the name of a tool.
    AnyTool,
    None,
}

/// When a schema for the answer works.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Always,
    /// Beside tools it is refused, or keeps the model from calling them.
    WithoutTools,
    Never,
}

/// Whether earlier reasoning goes back.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reasoning {
    AsItCame,
    /// Each reply with calls must have the field, if only an empty one.
    Required,
    Never,
}

/// What nearly every server takes.
const UNKNOWN: Quirks = Quirks {
    provider: None,
    is_hosted: false,
    trims_silently: true,
    ids: Ids::UpTo(40),
    max_tokens_key: "max_tokens",
    max_tools: usize::MAX,
    has_strict: false,
    forcing: Forcing::Whole,
    format: Format::WithoutTools,
    reasoning: Reasoning::AsItCame,
    must_ask_for_usage: true,
    has_thinking_switch: false,
    takes_images: true,
    takes_links: true,
    takes_pdfs: false,
    takes_later_system: false,
    needs_reply_to_results: false,
};
const HOSTED: Quirks = Quirks { is_hosted: true, trims_silently: false, ..UNKNOWN };
const OPENAI: Quirks = Quirks {
    provider: Some("openai"),
    max_tokens_key: "max_completion_tokens",
    max_tools: 128,
    has_strict: true,
    format: Format::Always,
    takes_pdfs: true,
    takes_later_system: true,
    ..HOSTED
};

impl OpenAiServer {
    /// The service that is hosted there.
    pub(crate) fn of_host(host: &str) -> Option<Self> {
        let is_its = |end: &str| host.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('.'));
        HOSTS.into_iter().find(|(end, _)| is_its(end)).map(|(_, server)| server)
    }

    /// Behind a proxy, a name that only one service has still tells which it is.
    fn of_model(model: &str) -> Option<Self> {
        match model {
            _ if model.contains([':', '/']) => None,
            _ if is_openais(model) => Some(Self::OpenAi),
            _ if ["deepseek-chat", "deepseek-reasoner", "deepseek-v4"].iter().any(|start| model.starts_with(start)) => {
                Some(Self::DeepSeek)
            }
            _ if is_mistrals(model) && model.ends_with("-latest") => Some(Self::Mistral),
            _ => None,
        }
    }

    fn quirks(self) -> Quirks {
        match self {
            Self::OpenAi => OPENAI,
            Self::Azure => Quirks { provider: Some("azure.ai.openai"), takes_pdfs: false, ..OPENAI },
            Self::DeepSeek => Quirks {
                provider: Some("deepseek"),
                forcing: Forcing::None,
                format: Format::Never,
                reasoning: Reasoning::Required,
                has_thinking_switch: true,
                takes_images: false,
                ..HOSTED
            },
            Self::Groq => Quirks {
                provider: Some("groq"),
                max_tokens_key: "max_completion_tokens",
                max_tools: 128,
                reasoning: Reasoning::Never,
                ..HOSTED
            },
            Self::LlamaCpp => {
                Quirks { provider: Some("llama.cpp"), trims_silently: false, forcing: Forcing::AnyTool, ..UNKNOWN }
            }
            Self::Mistral => {
                Quirks { provider: Some("mistral_ai"), must_ask_for_usage: false, ..HOSTED }.for_mistrals()
            }
            Self::Ollama => Quirks { provider: Some("ollama"), forcing: Forcing::None, takes_links: false, ..UNKNOWN },
            Self::OpenRouter => Quirks { provider: Some("openrouter"), takes_pdfs: true, ..HOSTED },
            Self::Vllm => Quirks { provider: Some("vllm"), trims_silently: false, ..UNKNOWN },
        }
    }
}

impl Quirks {
    pub(super) fn of(server: Option<OpenAiServer>, model: &str) -> Self {
        let quirks = server.or(OpenAiServer::of_model(model)).map_or(UNKNOWN, OpenAiServer::quirks);
        if is_mistrals(model) { quirks.for_mistrals() } else { quirks }
    }

    pub(super) fn profile(self, model: &str) -> Profile {
        let mut profile = models::profile(model, self.provider, self.is_hosted);
        profile.trims_silently = self.trims_silently;
        let lacked = [
            (Feature::StrictTools, !self.has_strict),
            (Feature::ForcedToolChoice, self.forcing == Forcing::None),
            (Feature::Effort, is_openais(model) && !reasons(model)),
        ];
        for (feature, is_lacked) in lacked {
            if is_lacked {
                profile = profile.without(feature);
            }
        }
        profile
    }

    /// These rules are in the models' own template, so they hold on any server.
    fn for_mistrals(self) -> Self {
        Self { ids: Ids::Short, needs_reply_to_results: true, takes_later_system: false, ..self }
    }
}

pub(super) fn is_openais(model: &str) -> bool {
    let name = bare_name(model);
    name.starts_with("gpt-") && !name.starts_with("gpt-oss")
        || ["o1", "o3", "o4"].iter().any(|start| name.starts_with(start))
}

/// Whether it is one of OpenAI's that reason.
pub(super) fn reasons(model: &str) -> bool {
    let name = bare_name(model);
    is_openais(model) && !name.starts_with("gpt-3") && !name.starts_with("gpt-4") && !name.contains("-chat")
}

fn is_mistrals(model: &str) -> bool {
    let name = bare_name(model).to_ascii_lowercase();
    MISTRALS.iter().any(|start| name.starts_with(start))
}
