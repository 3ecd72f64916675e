//! One person's OAuth tokens for one server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationSession, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
    StoredCredentials, WWWAuthenticateParams,
};
use tokio::sync::Mutex;
use toolwright_core::BoxError;
use toolwright_core::serde_json::{self, json};

use super::guard::guarded;
use super::oauth::{Hook, OAuth};
use crate::remote::error::describe;
use crate::remote::secrets::Secrets;

const PATIENCE_TO_SIGN_IN: Duration = Duration::from_secs(600);

pub(in crate::remote) struct Account {
    settings: OAuth,
    url: String,
    keeper: Keeper,
    /// `None` until it is first needed. Its lock lets only one refresh run.
    manager: Mutex<Option<AuthorizationManager>>,
    /// Held while the browser is open, so that calls share one sign-in.
    signing_in: Mutex<()>,
    sign_ins: AtomicU64,
}

/// Keeps the tokens in memory, and gives each change to the program.
#[derive(Clone)]
struct Keeper {
    memory: InMemoryCredentialStore,
    save: Option<Hook<()>>,
    secrets: Secrets,
}

impl Account {
    pub(super) fn new(settings: OAuth, url: &str, secrets: &Secrets) -> Self {
        if let Some(secret) = &settings.request.client_secret {
            secrets.add(secret);
        }
        let keeper =
            Keeper { memory: InMemoryCredentialStore::new(), save: settings.save.clone(), secrets: secrets.clone() };
        Self {
            settings,
            url: url.to_owned(),
            keeper,
            manager: Mutex::new(None),
            signing_in: Mutex::new(()),
            sign_ins: AtomicU64::new(0),
        }
    }

    pub(super) fn sign_ins(&self) -> u64 {
        self.sign_ins.load(Ordering::SeqCst)
    }

    /// `None` if the person must sign in. It is refreshed if it has expired, or is the one that was `refused`.
    pub(super) async fn token(self: &Arc<Self>, refused: Option<&str>) -> Result<Option<String>, String> {
        let (account, refused) = (self.clone(), refused.map(str::to_owned));
        // In a task, since a refresh that is dropped loses the only token for the next.
        let task = tokio::spawn(async move { account.fresh_token(refused).await });
        match task.await.map_err(|_| "the runtime has ended")? {
            Ok(token) => Ok(Some(token)),
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => Ok(None),
            // The server has forgotten the client, which only a new registration mends.
            Err(AuthError::TokenRefreshFailed(words)) if words.contains("_client") => Ok(None),
            Err(error) => Err(self.keeper.secrets.redact(&describe(&error))),
        }
    }

    async fn fresh_token(&self, refused: Option<String>) -> Result<String, AuthError> {
        let mut slot = self.manager.lock().await;
        let manager = match &mut *slot {
            Some(manager) => manager,
            None => slot.insert(self.restored().await?),
        };
        let token = manager.get_access_token().await?;
        if refused.as_ref() != Some(&token) {
            return Ok(token);
        }
        manager.refresh_token().await?;
        manager.get_access_token().await
    }

    async fn restored(&self) -> Result<AuthorizationManager, AuthError> {
        let mut manager = self.new_manager().await?;
        // A text that cannot be read costs one sign-in, which replaces it.
        if let Some(saved) = self.settings.saved.as_deref().and_then(|saved| serde_json::from_str(saved).ok()) {
            self.keeper.remember(saved).await?;
        }
        let request = &self.settings.request;
        if manager.initialize_from_store().await?
            && let (Some(id), Some(secret)) = (&request.client_id, &request.client_secret)
        {
            manager.configure_client(OAuthClientConfig::new(id, &request.redirect_uri).with_client_secret(secret))?;
        }
        Ok(manager)
    }

    async fn new_manager(&self) -> Result<AuthorizationManager, AuthError> {
        let mut manager = AuthorizationManager::new(&self.url).await?;
        manager.set_credential_store(self.keeper.clone());
        Ok(manager)
    }

    /// Does nothing if there has been another since `sign_ins` were counted.
    pub(super) async fn sign_in(&self, challenge: Option<String>, sign_ins: u64) -> Result<(), String> {
        let _only_one = self.signing_in.lock().await;
        if self.sign_ins() != sign_ins {
            return Ok(());
        }
        let ended = tokio::time::timeout(PATIENCE_TO_SIGN_IN, self.authorize(challenge)).await;
        // Also after a failure, so that a person who has said no is not asked again for each call that waited.
        self.sign_ins.fetch_add(1, Ordering::SeqCst);
        ended.map_err(|_| "nobody signed in within ten minutes")?.map_err(|error| describe(&*error))
    }

    /// It starts with discovery each time, since the server may have moved to another issuer.
    async fn authorize(&self, challenge: Option<String>) -> Result<(), BoxError> {
        let mut manager = self.new_manager().await?;
        manager.set_metadata(manager.resolve_metadata_from_challenge(challenge.as_deref()).await?.metadata);
        let mut request = self.settings.request.clone();
        if let Some(earlier) = self.keeper.load().await?
            && let Some(wanted) =
                WWWAuthenticateParams::parse(&challenge.unwrap_or_default(), &Url::parse(&self.url)?).scope
        {
            request.scopes.extend(earlier.granted_scopes);
            request.scopes.extend(wanted.split_whitespace().map(str::to_owned));
            request.scopes.sort();
            request.scopes.dedup();
        }
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        // The server chose it, and the hook may give it to the system to open.
        if !matches!(Url::parse(&session.auth_url)?.scheme(), "https" | "http") {
            return Err("the sign-in page is not a web address".into());
        }
        let callback = (self.settings.open_browser)(session.auth_url.clone()).await?;
        let not_a_url = |_| "the hook that opens the browser must return the whole URL that the browser was sent to";
        for (key, value) in Url::parse(callback.trim()).map_err(not_a_url)?.query_pairs() {
            match &*key {
                "code" => self.keeper.secrets.add(&value),
                "error" => {
                    return Err(
                        format!("the sign-in page answered {:?}", value.chars().take(64).collect::<String>()).into()
                    );
                }
                _ => {}
            }
        }
        let mut slot = self.manager.lock().await;
        let exchanged = session.handle_callback_url(callback.trim()).await;
        // Tokens that the program could not keep still work.
        if matches!(exchanged, Ok(_) | Err(AuthError::CredentialStoreError(_))) {
            *slot = Some(session.auth_manager);
        }
        Ok(exchanged.map(drop)?)
    }
}

impl Keeper {
    async fn remember(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let response = json!(credentials.token_response);
        for key in ["access_token", "refresh_token", "id_token"] {
            if let Some(token) = response[key].as_str() {
                self.secrets.add(token);
            }
        }
        self.memory.save(credentials).await
    }
}

#[async_trait::async_trait]
impl CredentialStore for Keeper {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        self.memory.load().await
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let text = json!(credentials).to_string();
        self.remember(credentials).await?;
        match &self.save {
            Some(save) => guarded("the hook that keeps the tokens", async { save(text).await })
                .await
                .map_err(|error| AuthError::CredentialStoreError(error.to_string())),
            None => Ok(()),
        }
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.memory.clear().await
    }
}
