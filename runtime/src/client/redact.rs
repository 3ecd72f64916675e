//! Strikes secrets from what a server sends back.

use regex_lite::Regex;

const REDACTED: &str = "[redacted]";
/// A placeholder key such as `x` is left, since striking it would garble the message.
const MIN_SECRET_BYTES: usize = 8;

pub(super) fn redacted(text: &str, secrets: &[&str]) -> String {
    let mut text = text.to_owned();
    for secret in secrets.iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES) {
        text = text.replace(secret, REDACTED);
        if text.contains(['\\', '%', '&'])
            && let Ok(escaped) = Regex::new(&secret.chars().map(any_spelling).collect::<String>())
        {
            text = escaped.replace_all(&text, REDACTED).into_owned();
        }
    }
    text
}

/// A pattern for the character as JSON, JSON inside JSON, a URL or HTML may write it.
fn any_spelling(char: char) -> String {
    let (code, literal) = (u32::from(char), regex_lite::escape(&char.to_string()));
    let backslashes = if char.is_alphanumeric() { "" } else { r"\\*" };
    format!(r"(?:{backslashes}{literal}|(?i:\\+u{code:04x}|%{code:02x}|&#x0*{code:x};|&#0*{code};))")
}
