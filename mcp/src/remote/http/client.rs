//! The HTTP client under rmcp's transport. It posts by itself, since rmcp's own client drops the status of an error, and
//! an answer that it cannot parse.

use std::collections::HashMap;
use std::sync::Arc;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, StatusCode};
use reqwest::redirect::{Attempt, Policy};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse};
use toolwright_core::serde_json::{self, Value};

use super::auth::Auth;
use super::body::{Events, events, made_readable, read_at_most};
use super::rejection::{HttpError, Rejection};
use super::session::is_about_session;
use crate::remote::handler::Changed;
use crate::remote::incoming::{MAX_MESSAGE_BYTES, error_in, read_message, too_large, unreadable};
use crate::remote::secrets::Secrets;

const SESSION_ID: &str = "mcp-session-id";
const MAX_REDIRECTS: usize = 10;

type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub(in crate::remote) struct HttpClient {
    client: reqwest::Client,
    auth: Auth,
    secrets: Secrets,
    changed: Changed,
}

impl HttpClient {
    pub(in crate::remote) fn new(auth: Auth, secrets: Secrets, changed: Changed) -> reqwest::Result<Self> {
        // A kept connection may have been closed, and a call that fails on one cannot be sent again.
        let client = reqwest::Client::builder().pool_max_idle_per_host(0).redirect(Policy::custom(redirect)).build()?;
        Ok(Self { client, auth, secrets, changed })
    }

    /// A token that is refused is renewed once.
    async fn send(&self, request: impl Fn() -> reqwest::RequestBuilder) -> Result<Sent, HttpError> {
        let sign_ins = self.auth.sign_ins();
        let mut token = self.auth.token().await.map_err(Rejection::into_error)?;
        let mut is_renewed = false;
        loop {
            let mut request = request();
            if let Some(token) = &token {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            if response.status().is_success() {
                return Ok(Sent::Taken(response));
            }
            let mut rejection = Rejection::read(response, &self.secrets).await;
            rejection.sign_ins = sign_ins;
            if rejection.has(401)
                && !is_renewed
                && let Some(refused) = &token
                && let Some(renewed) = self.auth.renew(refused).await.map_err(Rejection::into_error)?
            {
                (token, is_renewed) = (Some(renewed), true);
                continue;
            }
            return Ok(Sent::Rejected(rejection));
        }
    }

    /// rmcp then starts a new session, and sends the request again.
    fn session_lost(&self) -> HttpError {
        self.changed.send_replace(true);
        StreamableHttpError::SessionExpired
    }

    async fn read_answer(
        &self,
        response: reqwest::Response,
        id: RequestId,
        has_session: bool,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (session, media_type) = (header(SESSION_ID), header(CONTENT_TYPE.as_str()).unwrap_or_default());
        if media_type.to_lowercase().starts_with("text/event-stream") {
            return Ok(StreamableHttpPostResponse::Sse(events(response, id), session));
        }
        let body = read_at_most(response, MAX_MESSAGE_BYTES).await.map_err(reqwest::Error::without_url)?;
        let message = if body.len() > MAX_MESSAGE_BYTES {
            too_large(id)
        } else if let Some(JsonRpcMessage::Response(answer)) = read_message(&body) {
            // Whatever id it has, it came in answer to this request.
            ServerJsonRpcMessage::response(answer.result, id)
        } else if let Ok(json) = serde_json::from_slice::<Value>(&body)
            && let Some(error) = error_in(&json)
        {
            if has_session && json["id"].is_null() && is_about_session(&error) {
                return Err(self.session_lost());
            }
            ServerJsonRpcMessage::error(error, Some(id))
        } else {
            unreadable(id, &format!("it is not a JSON-RPC message, and has the type {media_type:?}"))
        };
        Ok(StreamableHttpPostResponse::Json(message, session))
    }
}

enum Sent {
    Taken(reqwest::Response),
    Rejected(Rejection),
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let request = || {
            let mut request = self.client.post(&*url).header(ACCEPT, "text/event-stream, application/json");
            if let Some(session) = &session {
                request = request.header(SESSION_ID, &**session);
            }
            request.json(&message).headers(headers.clone().into_iter().collect())
        };
        match (self.send(request).await?, &message) {
            (Sent::Taken(response), JsonRpcMessage::Request(request)) if response.status() != StatusCode::ACCEPTED => {
                self.read_answer(response, request.id.clone(), session.is_some()).await
            }
            (Sent::Taken(_), _) => Ok(StreamableHttpPostResponse::Accepted),
            (Sent::Rejected(rejection), JsonRpcMessage::Request(_))
                if session.is_some() && rejection.is_refusal() && rejection.says_session_is_lost() =>
            {
                Err(self.session_lost())
            }
            // rmcp reads from this error which versions the server has.
            (
                Sent::Rejected(Rejection { error: Some(error), status: Some(StatusCode::BAD_REQUEST), .. }),
                JsonRpcMessage::Request(request),
            ) if matches!(request.request, ClientRequest::DiscoverRequest(_)) => {
                Ok(answer_with(error, request.id.clone()))
            }
            (Sent::Rejected(rejection), _) => Err(rejection.into_error()),
        }
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let token = self.auth.token().await.map_err(Rejection::into_error)?;
        match self.client.get_stream(url, session, last_event, token, headers).await {
            Ok(events) => Ok(made_readable(events)),
            Err(StreamableHttpError::SessionExpired) => Err(self.session_lost()),
            Err(StreamableHttpError::Client(error)) => Err(error.without_url().into()),
            Err(error) => Err(error),
        }
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let token = self.auth.token().await.map_err(Rejection::into_error)?;
        self.client.delete_session(url, session, token, headers).await
    }
}

fn answer_with(error: ErrorData, id: RequestId) -> StreamableHttpPostResponse {
    StreamableHttpPostResponse::Json(ServerJsonRpcMessage::error(error, Some(id)), None)
}

/// Whether the request never reached the server, or was refused in a new session too.
pub(in crate::remote) fn was_not_taken(error: &DynamicTransportError) -> bool {
    match error.error.downcast_ref::<HttpError>() {
        Some(StreamableHttpError::Client(error)) => error.is_connect() || error.is_builder(),
        Some(StreamableHttpError::SessionExpired | StreamableHttpError::ReinitializationFailed(_)) => true,
        _ => false,
    }
}

/// Headers hold secrets, so they go to no other origin.
fn redirect(attempt: Attempt<'_>) -> reqwest::redirect::Action {
    let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let is_same_origin = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    if keeps_body && is_same_origin && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}
