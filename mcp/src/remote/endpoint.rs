//! Where a server is, and which of those details are secret.

use std::collections::HashMap;
use std::process::Command;

use http::{HeaderName, HeaderValue, Uri};

pub(super) enum Endpoint {
    Command(Command),
    Http {
        url: String,
        headers: HashMap<HeaderName, HeaderValue>,
    },
    /// Why the settings cannot be used. Only connecting fails, so the other servers of a file still work.
    Invalid(String),
}

impl Endpoint {
    pub(super) fn http(url: String) -> Self {
        match url.parse::<Uri>() {
            Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) => {
                Self::Http { url, headers: HashMap::new() }
            }
            _ => Self::Invalid("its URL is not valid; give one that starts with `https://` or `http://`".into()),
        }
    }

    pub(super) fn add_header(&mut self, name: &str, value: &str) {
        let parsed = (HeaderName::try_from(name.trim()), HeaderValue::try_from(value.trim()));
        let problem = match (&mut *self, parsed) {
            (Self::Invalid(_), _) => return,
            (Self::Command(_), _) => "a child process takes no headers; give it environment variables".to_owned(),
            (Self::Http { headers, .. }, (Ok(name), Ok(mut value))) => {
                value.set_sensitive(true);
                headers.insert(name, value);
                return;
            }
            (_, (Ok(name), Err(_))) => {
                format!("the header `{name}` holds a line break or a control character; remove it")
            }
            // A whole `Name: value` may have been given as the name.
            (_, (Err(_), _)) => "a header's name is not valid; use only letters, digits and `-`".to_owned(),
        };
        *self = Self::Invalid(problem);
    }

    /// The program's file, or the host.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Command(command) => {
                let program = std::path::Path::new(command.get_program());
                program.file_name().unwrap_or_default().to_string_lossy().into_owned()
            }
            Self::Http { url, .. } => url.parse::<Uri>().unwrap_or_default().host().unwrap_or_default().to_owned(),
            Self::Invalid(_) => "unnamed".to_owned(),
        }
    }

    /// What an error must not quote.
    pub(super) fn secrets(&self) -> Vec<String> {
        let mut secrets: Vec<String> = Vec::new();
        match self {
            Self::Command(command) => {
                for (name, value) in command.get_envs() {
                    let name = name.to_string_lossy().to_uppercase();
                    // A folder or a mode is no secret, and an error may need to name it.
                    if !["PATH", "DIR", "ROOT", "HOME", "ENV"].iter().any(|end| name.ends_with(end)) {
                        secrets.extend(value.map(|value| value.to_string_lossy().into_owned()));
                    }
                }
            }
            Self::Http { url, headers } => {
                let uri = url.parse::<Uri>().unwrap_or_default();
                let user = uri.authority().and_then(|authority| authority.as_str().rsplit_once('@'));
                let parts = uri.path().split('/').chain(uri.query().unwrap_or_default().split(['&', '=']));
                secrets.extend(parts.chain(user.into_iter().flat_map(|(user, _)| user.split(':'))).map(str::to_owned));
                secrets.extend(uri.query().map(str::to_owned));
                let values = headers.values().filter_map(|value| value.to_str().ok());
                secrets.extend(values.flat_map(str::split_whitespace).map(str::to_owned));
            }
            Self::Invalid(_) => {}
        }
        secrets
    }
}
