//! The variables that hold a program's keys for models and clouds.

use std::ffi::OsString;

/// How such a variable's name starts.
const PROVIDERS: &str = "ANTHROPIC_ ARM_ AWS_ AZURE_ CEREBRAS_ CLAUDE_ CLOUDFLARE_ CLOUDSDK_ CO_ COHERE_ DASHSCOPE_ \
    DEEPINFRA_ DEEPSEEK_ FIREWORKS_ GCLOUD_ GCP_ GEMINI_ GOOGLE_ GROQ_ HF_ HUGGING IDENTITY_ LITELLM_ MINIMAX_ MISTRAL_ \
    MOONSHOT_ MSI_ NVIDIA_ OLLAMA_ OPENAI_ OPENROUTER_ PERPLEXITY_ PPLX_ REPLICATE_ TOGETHER_ VERTEX VOYAGE_ XAI_ ZAI_";
/// A region or a project is no secret, and a server may need it.
const SECRETS: &str = "KEY TOKEN SECRET CREDENTIAL PASSWORD CERTIFICATE HEADER CONNECTION_STRING";

/// Those that are set now, and our own client's in case the program sets them later.
pub(super) fn key_variables() -> Vec<OsString> {
    let mut variables: Vec<OsString> = vec!["ANTHROPIC_API_KEY".into(), "ANTHROPIC_AUTH_TOKEN".into()];
    for (variable, _) in std::env::vars_os() {
        let name = variable.to_string_lossy().to_uppercase();
        let is_of_provider = PROVIDERS.split(' ').any(|provider| name.starts_with(provider));
        if is_of_provider && SECRETS.split(' ').any(|word| name.contains(word)) {
            variables.push(variable);
        }
    }
    variables
}
