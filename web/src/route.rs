//! Which of the four requests it is, and for which chat.

use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use toolwright::BoxError;

use crate::ids::MAX_ID_BYTES;
use crate::response::Refusal;
use crate::submission::Submission;

const MAX_BODY_BYTES: usize = 32_000_000;

pub(crate) enum Route {
    Send(Submission),
    History,
    Resume,
    Stop,
}

/// Returns the chat's id with the route. Only the end of the path counts, so the routes can be mounted anywhere.
pub(crate) async fn read<B>(request: Request<B>) -> Result<(String, Route), Refusal>
where
    B: http_body::Body<Error: Into<BoxError>>,
{
    let path = request.uri().path().to_owned();
    let mut segments = path.trim_end_matches('/').rsplit('/');
    let (last, before) = (segments.next().unwrap_or_default(), segments.next().unwrap_or_default());
    let (id, route) = match (request.method().clone(), last) {
        (Method::GET, "stream") => (before.to_owned(), Route::Resume),
        (Method::GET, id) => (id.to_owned(), Route::History),
        (Method::POST, "stop") => (before.to_owned(), Route::Stop),
        (Method::POST, _) => {
            let (id, submission) = Submission::parse(&read_json(request).await?)?;
            (id, Route::Send(submission))
        }
        _ => return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "A chat takes only GET and POST.")),
    };
    // With a `/`, one owner's id could end up as another's.
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    if !is_plain || !(1..=MAX_ID_BYTES).contains(&id.len()) {
        return Err(Refusal::bad_request(format!("A chat's id has 1 to {MAX_ID_BYTES} letters, digits, `-` or `_`.")));
    }
    Ok((id, route))
}

async fn read_json<B: http_body::Body<Error: Into<BoxError>>>(request: Request<B>) -> Result<bytes::Bytes, Refusal> {
    // A form on another site cannot set this type, so it cannot approve a call with the user's cookie.
    let content_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if !content_type.split(';').next().unwrap_or_default().trim().eq_ignore_ascii_case("application/json") {
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send the request as `application/json`."));
    }
    match Limited::new(request.into_body(), MAX_BODY_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            let text =
                format!("The request is larger than {MAX_BODY_BYTES} bytes. Send fewer files, or start a new chat.");
            Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, text))
        }
        Err(_) => Err(Refusal::bad_request("The request broke off. Send it again.")),
    }
}
