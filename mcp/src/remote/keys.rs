//! The variables that hold a program's keys for models and clouds.

const PROVIDERS: [&str; 26] = [
    "ANTHROPIC_",
    "ARM_",
    "AWS_",
    "AZURE_",
    "CEREBRAS_",
    "CLAUDE_",
    "CLOUDSDK_",
    "CO_",
    "COHERE_",
    "DEEPSEEK_",
    "FIREWORKS_",
    "GCLOUD_",
    "GCP_",
    "GEMINI_",
    "GOOGLE_",
    "GROQ_",
    "HF_",
    "HUGGING",
    "MISTRAL_",
    "OLLAMA_",
    "OPENAI_",
    "OPENROUTER_",
    "PERPLEXITY_",
    "TOGETHER_",
    "VERTEX",
    "XAI_",
];
/// A region or a project is no secret, and a server may need it.
const SECRETS: [&str; 8] = ["KEY", "TOKEN", "SECRET", "CREDENTIAL", "PASSWORD", "CERTIFICATE", "HEADERS", "_PWD"];

pub(super) fn is_key(variable: &str) -> bool {
    let name = variable.to_uppercase();
    PROVIDERS.iter().any(|provider| name.starts_with(provider)) && SECRETS.iter().any(|word| name.contains(word))
}
