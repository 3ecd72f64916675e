//! AWS credentials and signatures, through `reqsign`.

use std::pin::pin;
use std::task::{Poll, Waker};

use reqsign::aws::{
    Credential, DefaultCredentialProvider, PercentEncodingMode, RequestSigner, SharedConfig, StaticCredentialProvider,
};
use reqsign::{Context, FileRead, OsEnv, Signer};

use crate::client::endpoint::Post;
use crate::transport::{TransportError, TransportErrorKind};

#[derive(Clone)]
pub(super) enum Credentials {
    Keys {
        id: String,
        secret: String,
        session_token: Option<String>,
    },
    /// AWS's usual chain, with this profile or else the default one.
    Chain(Option<String>),
}

/// It keeps the credentials, and loads them again before they expire.
pub(super) fn signer(credentials: Credentials, service: &str, region: &str) -> Signer<Credential> {
    // Every service but S3 encodes the path once more for signing.
    let algorithm = RequestSigner::new(service, region).with_percent_encoding_mode(PercentEncodingMode::Double);
    match credentials {
        Credentials::Keys { id, secret, session_token } => {
            let mut keys = StaticCredentialProvider::new(id.trim(), secret.trim());
            if let Some(token) = session_token {
                keys = keys.with_session_token(token.trim());
            }
            Signer::new(Context::new(), keys, algorithm)
        }
        Credentials::Chain(None) => {
            Signer::new(reqsign::default_context(), DefaultCredentialProvider::new(), algorithm)
        }
        Credentials::Chain(Some(profile)) => {
            let chain = DefaultCredentialProvider::builder().with_profile(profile).no_env().build();
            Signer::new(reqsign::default_context(), chain, algorithm)
        }
    }
}

pub(super) async fn sign(signer: &Signer<Credential>, post: &mut Post) -> Result<(), TransportError> {
    let request = http::Request::post(post.url.as_str())
        .header("x-amz-content-sha256", reqsign::hash::hex_sha256(post.payload.as_bytes()))
        .body(());
    let (mut parts, ()) = request.map_err(TransportError::other)?.into_parts();
    if let Err(error) = signer.sign(&mut parts, None).await {
        // Its text could quote the credentials.
        let message = format!(
            "no AWS credentials could be loaded ({}); set AWS_BEARER_TOKEN_BEDROCK or AWS_ACCESS_KEY_ID and \
             AWS_SECRET_ACCESS_KEY, or sign in to your profile again",
            error.kind()
        );
        let kind = if error.is_retryable() { TransportErrorKind::Connection } else { TransportErrorKind::Other };
        return Err(TransportError::new(kind, message));
    }
    // AWS quotes the signed headers when it refuses a signature.
    let secrets = ["authorization", "x-amz-security-token"].into_iter().filter_map(|name| parts.headers.get(name));
    post.secrets.extend(secrets.filter_map(|value| value.to_str().ok()).map(str::to_owned));
    post.headers.extend(parts.headers);
    Ok(())
}

/// The region in a profile of the AWS config file.
pub(super) fn region_of_profile(profile: Option<&str>) -> Option<String> {
    let config = profile.map_or_else(SharedConfig::new, |name| SharedConfig::new().with_profile(name));
    let context = Context::new().with_env(OsEnv).with_file_read(BlockingRead);
    // Nothing in it waits, so one poll ends it.
    match pin!(config.load(&context)).poll(&mut std::task::Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(profile)) => profile.region().map(str::to_owned),
        _ => None,
    }
}

#[derive(Debug)]
struct BlockingRead;

impl FileRead for BlockingRead {
    async fn file_read(&self, path: &str) -> reqsign::Result<Vec<u8>> {
        Ok(std::fs::read(path)?)
    }
}
