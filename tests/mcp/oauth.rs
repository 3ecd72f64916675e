//! Signing in, against an issuer of our own. `.ci/conformance` has the official scenarios.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Form, Json};
use serde_json::json;
use toolwright_mcp::{OAuth, Remote, RemoteConfig};

use crate::common::*;
use crate::mock::*;
use crate::remote::run;

const CALLBACK: &str = "http://127.0.0.1:9/callback";

/// Only the last token works, and the log has each grant.
#[derive(Clone, Default)]
struct Issuer {
    log: Log,
    valid: Arc<Mutex<String>>,
    saved: Log,
}

impl Issuer {
    fn routes(&self, origin: String) -> axum::Router {
        let challenge = format!("Bearer resource_metadata=\"{origin}/resource\"");
        let resource = Json(json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [origin] }));
        let mut metadata = json!({ "issuer": origin, "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"] });
        for name in ["authorization", "token", "registration"] {
            metadata[format!("{name}_endpoint")] = format!("{origin}/{name}").into();
        }
        let (valid, issuer) = (self.valid.clone(), self.clone());
        let guard = move |seen: Arc<Seen>| {
            let is_refused = seen.header("authorization") != format!("Bearer {}", valid.lock().unwrap());
            let words = format!("Not {}", seen.header("authorization"));
            std::future::ready(
                is_refused.then(|| ([("www-authenticate", challenge.clone())], plain(401, words)).into_response()),
            )
        };
        let token = move |Form(form): Form<HashMap<String, String>>| async move {
            if form.contains_key("refresh_token") && *issuer.valid.lock().unwrap() == "revoked" {
                return plain(400, r#"{"error":"invalid_grant"}"#).into_response();
            }
            assert!(form.contains_key("code_verifier") || form.contains_key("refresh_token"));
            issuer.log.push(&form["grant_type"]);
            let token = format!("secret-{}", issuer.log.events().len());
            issuer.valid.lock().unwrap().clone_from(&token);
            Json(json!({ "access_token": token, "token_type": "Bearer", "refresh_token": "secret-refresh" }))
                .into_response()
        };
        routes(Era::New, &Log::default(), guard)
            .route("/resource", get(|| async { resource }))
            .route("/.well-known/oauth-authorization-server", get(|| async { Json(metadata) }))
            .route(
                "/registration",
                post(|| async { Json(json!({ "client_id": "ours", "redirect_uris": [CALLBACK] })) }),
            )
            .route("/token", post(token))
    }

    fn config(&self, origin: &str) -> RemoteConfig {
        let oauth = OAuth::new(CALLBACK, |page| async move {
            let query: HashMap<_, _> = url::Url::parse(&page)?.query_pairs().into_owned().collect();
            Ok(format!("{CALLBACK}?code=secret-code&state={}", query["state"]))
        });
        let saved = self.saved.clone();
        let oauth = oauth.keep_tokens(saved.events().pop(), move |tokens| {
            saved.push(tokens);
            async { Ok(()) }
        });
        RemoteConfig::http(format!("{origin}/mcp")).oauth(oauth)
    }

    fn set_valid(&self, token: &str) {
        token.clone_into(&mut self.valid.lock().unwrap());
    }
}

#[tokio::test]
async fn one_sign_in_lasts_through_a_refresh_and_a_restart_until_it_is_revoked() {
    let issuer = Issuer::default();
    let origin = listen(|origin| issuer.routes(origin)).await;
    let (_, toolbox) = connected(issuer.config(&origin)).await;
    issuer.set_valid("expired");
    assert_eq!(tokio::join!(run(&toolbox, "greet"), run(&toolbox, "greet")), ("Hello.".into(), "Hello.".into()));
    assert_eq!(issuer.log.events(), ["authorization_code", "refresh_token"]);

    let (_, toolbox) = connected(issuer.config(&origin)).await;
    assert_eq!(issuer.log.events().len(), 2);
    issuer.set_valid("revoked");
    assert_eq!(tokio::join!(run(&toolbox, "greet"), run(&toolbox, "greet")), ("Hello.".into(), "Hello.".into()));
    assert_eq!(issuer.log.events()[2..], ["authorization_code"]);
}

#[tokio::test]
async fn a_sign_in_that_fails_says_why_and_quotes_no_secret() {
    let origin = listen(|origin| Issuer::default().routes(origin)).await;
    for (callback, reason) in
        [("?code=secret-code&state=forged", "sign-in, which failed"), ("?error=access_denied", "access_denied")]
    {
        let oauth = OAuth::new(CALLBACK, move |_| async move { Ok(format!("{CALLBACK}{callback}")) });
        let oauth = oauth.client_id("ours").client_secret("secret-of-client");
        let shown = format!("{oauth:?}");
        let error =
            Remote::connect(RemoteConfig::http(format!("{origin}/mcp")).oauth(oauth)).await.unwrap_err().to_string();
        assert!(error.contains(reason) && !(shown + &error).contains("secret"), "{error}");
    }
}
