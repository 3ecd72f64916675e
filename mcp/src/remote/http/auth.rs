//! Where the token for each request comes from.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use toolwright_core::BoxError;

use super::guard::guarded;
use super::rejection::Rejection;
#[cfg(feature = "oauth")]
use super::{OAuth, sign_in::Account};
use crate::remote::secrets::Secrets;

type TokenHook = Arc<dyn Fn() -> BoxFuture<'static, Result<String, BoxError>> + Send + Sync>;

pub(in crate::remote) enum AuthSettings {
    Token(TokenHook),
    #[cfg(feature = "oauth")]
    OAuth(Box<OAuth>),
}

#[derive(Clone)]
pub(in crate::remote) enum Auth {
    None,
    Token(TokenHook, Secrets),
    #[cfg(feature = "oauth")]
    Account(Arc<Account>),
}

#[cfg_attr(not(feature = "oauth"), expect(unused_variables, reason = "only OAuth signs in"))]
impl Auth {
    pub(in crate::remote) fn new(settings: Option<AuthSettings>, url: &str, secrets: &Secrets) -> Self {
        match settings {
            None => Self::None,
            Some(AuthSettings::Token(hook)) => Self::Token(hook, secrets.clone()),
            #[cfg(feature = "oauth")]
            Some(AuthSettings::OAuth(oauth)) => Self::Account(Arc::new(Account::new(*oauth, url, secrets))),
        }
    }

    pub(super) async fn token(&self) -> Result<Option<String>, Rejection> {
        match self {
            Self::None => Ok(None),
            Self::Token(hook, secrets) => {
                let given = guarded("the function that gives it", async { hook().await }).await;
                let given = given.map_err(|error| Rejection::without_token(secrets.redact(&error.to_string())))?;
                let token = given.trim().trim_start_matches("Bearer ");
                secrets.add(token);
                Ok(Some(token.to_owned()))
            }
            #[cfg(feature = "oauth")]
            Self::Account(account) => account.token(None).await.map_err(Rejection::without_token),
        }
    }

    /// Another token than the one that the server has refused, if there is one.
    pub(super) async fn renew(&self, refused: &str) -> Result<Option<String>, Rejection> {
        let token = match self {
            #[cfg(feature = "oauth")]
            Self::Account(account) => account.token(Some(refused)).await.map_err(Rejection::without_token)?,
            _ => self.token().await?,
        };
        Ok(token.filter(|token| token != refused))
    }

    pub(super) fn sign_ins(&self) -> u64 {
        match self {
            #[cfg(feature = "oauth")]
            Self::Account(account) => account.sign_ins(),
            _ => 0,
        }
    }

    /// Has a person sign in, if that can cure the rejection. Returns whether the request is to be sent again.
    pub(in crate::remote) async fn sign_in(&self, rejection: &Rejection) -> Result<bool, String> {
        match self {
            #[cfg(feature = "oauth")]
            Self::Account(account) if rejection.status.is_some() && rejection.wants_credentials() => {
                account.sign_in(rejection.challenge.clone(), rejection.sign_ins).await.map(|()| true)
            }
            _ => Ok(false),
        }
    }
}
