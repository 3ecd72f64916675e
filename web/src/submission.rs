//! What a POST asks for. Of the browser's messages only one is read: the user's new one, or the one with their decisions.

use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolwright::{Conversation, Decision, Output, PausedTurn, Toolbox};

use crate::content::{self, Content};
use crate::ids::{self, Found, Located, MAX_ID_BYTES, approval_id};
use crate::response::Refusal;

const OUT_OF_DATE: &str = "This chat has changed since the page showed it. Reload the page.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Posted<'a> {
    id: String,
    trigger: Option<String>,
    message_id: Option<String>,
    #[serde(default, borrow)]
    messages: Vec<&'a RawValue>,
    /// In place of `messages`, as the AI SDK's guide has it.
    message: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct PostedMessage {
    #[serde(default)]
    id: String,
    role: String,
    #[serde(default)]
    parts: Vec<Value>,
}

pub(crate) struct Submission {
    message: PostedMessage,
    /// The message to regenerate, to edit or to go on with.
    target: Option<String>,
    /// The id of the message before the last.
    previous: Option<String>,
    is_regeneration: bool,
}

/// What a user's message asks for.
enum Intent {
    Add(Content),
    /// It is sent again, as after a broken connection. To start anew would run its tools twice.
    GoOn,
    /// Each with the message's place.
    Regenerate(usize),
    Edit(usize, Content),
}

pub(crate) enum Verdict {
    Decision(Decision),
    Answer(Output),
}

pub(crate) struct Rules<'a> {
    /// The chat's id in the store.
    pub(crate) chat: &'a str,
    pub(crate) toolbox: &'a Toolbox,
    pub(crate) user_approves: bool,
    pub(crate) max_text_bytes: usize,
}

#[derive(PartialEq)]
pub(crate) enum Next {
    Run,
    /// The message is queued behind a call that someone else must decide on.
    Wait,
}

impl Submission {
    /// Returns the chat's id too.
    pub(crate) fn parse(body: &[u8]) -> Result<(String, Self), Refusal> {
        let invalid =
            |error: serde_json::Error| Refusal::bad_request(format!("This is no request of `useChat`: {error}."));
        let posted: Posted<'_> = serde_json::from_slice(body).map_err(invalid)?;
        let is_regeneration = posted.trigger.as_deref() == Some("regenerate-message");

        let is_target = |raw: &&RawValue| {
            serde_json::from_str::<PostedMessage>(raw.get()).is_ok_and(|message| Some(message.id) == posted.message_id)
        };
        let named = if posted.message_id.is_some() { posted.messages.iter().copied().rfind(is_target) } else { None };
        let message = match named.or(posted.message).or(posted.messages.last().copied()) {
            Some(raw) => serde_json::from_str(raw.get()).map_err(invalid)?,
            None => PostedMessage::default(),
        };
        if message.id.len() > MAX_ID_BYTES {
            return Err(Refusal::bad_request(format!("A message's id has at most {MAX_ID_BYTES} bytes.")));
        }
        let previous = posted.messages.iter().nth_back(1).and_then(|raw| serde_json::from_str(raw.get()).ok());
        let previous = previous.map(|previous: PostedMessage| previous.id);
        Ok((posted.id, Self { message, target: posted.message_id, previous, is_regeneration }))
    }

    pub(crate) fn is_decision(&self) -> bool {
        self.message.role == "assistant" && !self.is_regeneration
    }

    pub(crate) fn apply(&self, conversation: &mut Conversation, rules: &Rules<'_>) -> Result<Next, Refusal> {
        if self.is_decision() {
            for (id, verdict) in self.verdicts(conversation, rules)? {
                let settled = conversation.paused_mut().map(|paused| match verdict {
                    Verdict::Decision(decision) => paused.decide(&id, decision),
                    Verdict::Answer(output) => paused.answer(&id, output),
                });
                debug_assert_eq!(settled, Some(Ok(())));
            }
            return Ok(Next::Run);
        }
        let out_of_date = |_| Refusal::conflict(OUT_OF_DATE);
        match self.intent(conversation, rules)? {
            Intent::Add(content) => self.add(conversation, content, rules)?,
            Intent::GoOn => {}
            Intent::Regenerate(place) => conversation.truncate(place + 1).map_err(out_of_date)?,
            Intent::Edit(place, content) => {
                conversation.truncate(place).map_err(out_of_date)?;
                self.add(conversation, content, rules)?;
            }
        }
        Ok(if rules.must_wait(conversation) && !conversation.queued().is_empty() { Next::Wait } else { Next::Run })
    }

    fn intent(&self, conversation: &Conversation, rules: &Rules<'_>) -> Result<Intent, Refusal> {
        let find = |id: &Option<String>| ids::find(conversation, id.as_deref().unwrap_or_default());
        let found = match find(&self.target) {
            Found::Unknown => ids::find(conversation, &self.message.id),
            found => found,
        };
        let is_named = self.target.is_some();
        let intent = match found {
            Found::Gone => None,
            // A message to edit or to regenerate that never arrived is new, unless it may be an old one.
            Found::Unknown if (is_named || self.is_regeneration) && ids::may_have_forgotten(conversation) => {
                let follows_last = matches!(find(&self.previous), Found::Message(Located { is_last: true, .. }));
                if follows_last { Some(Intent::Add(self.content(rules)?)) } else { None }
            }
            Found::Unknown => Some(Intent::Add(self.content(rules)?)),
            Found::Message(old) if self.is_regeneration && old.is_queued => Some(Intent::GoOn),
            // Without a name it means the last, so a page that thinks of an earlier one has missed something.
            Found::Message(old) if self.is_regeneration => {
                (is_named || old.is_last).then_some(Intent::Regenerate(old.place))
            }
            Found::Message(old) => match self.content(rules)? {
                new if new.hash == old.hash => old.is_last.then_some(Intent::GoOn),
                _ if old.is_queued => return Err(Refusal::conflict("A message cannot be changed while it is queued.")),
                new => is_named.then_some(Intent::Edit(old.place, new)),
            },
        };
        intent.ok_or_else(|| Refusal::conflict(OUT_OF_DATE))
    }

    /// The decisions and results for the calls that wait now. The rest of the message is ignored.
    pub(crate) fn verdicts(
        &self,
        conversation: &Conversation,
        rules: &Rules<'_>,
    ) -> Result<Vec<(String, Verdict)>, Refusal> {
        let mut verdicts = Vec::new();
        for call in conversation.paused().iter().flat_map(|paused| paused.pending()) {
            let Some(part) = self.message.parts.iter().rfind(|part| part["toolCallId"] == call.id()) else { continue };
            let reason = |text: &Value| Verdict::Decision(Decision::Deny(text.as_str().unwrap_or_default().to_owned()));
            let is_external = call.is_external(rules.toolbox);
            let verdict = match part["state"].as_str().unwrap_or_default() {
                "output-available" if is_external => {
                    Verdict::Answer(part["output"].as_str().map_or_else(|| Output::json(&part["output"]), Output::from))
                }
                "output-error" if is_external => reason(&part["errorText"]),
                "approval-responded" if !is_external && part["approval"]["id"] == approval_id(rules.chat, call) => {
                    if !rules.user_approves {
                        return Err(Refusal::new(StatusCode::FORBIDDEN, "Someone else must decide on this call."));
                    }
                    match part["approval"]["approved"].as_bool() {
                        Some(true) => Verdict::Decision(Decision::Allow),
                        _ => reason(&part["approval"]["reason"]),
                    }
                }
                _ => continue,
            };
            verdicts.push((call.id().to_owned(), verdict));
        }
        let is_decision = |part: &Value| {
            part["state"] == "approval-responded"
                || part["providerExecuted"] == false && part["state"] != "input-available"
        };
        if self.message.parts.iter().any(is_decision) && verdicts.is_empty() {
            return Err(Refusal::conflict("That call no longer waits for a decision. Reload the page."));
        }
        if matches!(ids::find(conversation, &self.message.id), Found::Gone) {
            return Err(Refusal::conflict(OUT_OF_DATE));
        }
        Ok(verdicts)
    }

    fn content(&self, rules: &Rules<'_>) -> Result<Content, Refusal> {
        if self.message.role != "user" {
            return Err(Refusal::bad_request("The last message must be the user's."));
        }
        content::read(&self.message.parts, rules.max_text_bytes)
    }

    fn add(&self, conversation: &mut Conversation, content: Content, rules: &Rules<'_>) -> Result<(), Refusal> {
        // `push` is refused while a server tool's call is open, and `queue` is not.
        if rules.must_wait(conversation) || conversation.push(content.message.clone()).is_err() {
            let refusal = |error| Refusal::bad_request(format!("The chat cannot take this: {error}."));
            conversation.queue(content.message).map_err(refusal)?;
        }
        if !self.message.id.is_empty() {
            ids::add_alias(conversation, &self.message.id);
        }
        Ok(())
    }
}

impl Rules<'_> {
    /// Whether a call waits for someone other than the user.
    fn must_wait(&self, conversation: &Conversation) -> bool {
        let needs_approval = |paused: &PausedTurn| paused.pending().any(|call| !call.is_external(self.toolbox));
        !self.user_approves && conversation.paused().is_some_and(needs_approval)
    }
}
