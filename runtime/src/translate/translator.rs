//! Translates the requests of one client.

use std::sync::Arc;

use serde_json::Value;
use toolwright_core::internal::util::{Fnv, elements, field};
use toolwright_core::internal::wire::MessageRef;

use super::api::Api;
use super::errors::{self, Places};
use super::fields::Fields;
use super::history;
use super::json::Json;
use super::reply::Asked;
use super::tools::{Cache, Tools};
use super::written::Written;
use crate::transport::TransportError;
use crate::wire::anthropic::body::{messages_of, model_of};
use crate::wire::anthropic::profile::Profile;
use crate::wire::anthropic::reasoning::origin_of;
use crate::wire::anthropic::refusal::Path;
use crate::wire::decoder::Decoder;

pub(crate) struct Translator {
    api: Box<dyn Api>,
    /// Without its port, which a local server changes freely.
    host: String,
    tools: Cache,
}

impl Translator {
    pub(crate) fn new(api: impl Api + 'static, host: &str) -> Self {
        Self { api: Box::new(api), host: host.to_owned(), tools: Cache::default() }
    }

    pub(crate) fn profile(&self, model: &str) -> Profile {
        let mut profile = self.api.profile(model);
        profile.origin = Some(self.origin(model));
        profile
    }

    /// The request's JSON, and what reads its reply. `deployment` is sent in place of the model's name.
    pub(crate) fn write(
        &self,
        body: &Value,
        deployment: Option<&str>,
    ) -> Result<(String, Box<dyn Decoder>), TransportError> {
        let (fields, tools) = (Fields::new(body, self.api.name())?, self.tools_of(body)?);
        let Written { fields: mut request, key, messages } = self.written(body, fields, &tools)?;
        request.set_some("model", deployment);
        fields.pass_on(&mut request);
        request.set(key, messages.into_iter().map(|message| message.json).collect::<Vec<Json<'_>>>());
        let payload = serde_json::to_string(&request).map_err(TransportError::other)?;

        let (api, origin) = (self.api.stored_name(), self.origin(fields.model()));
        Ok((
            payload,
            self.api.decoder(fields, Asked { api, origin, tools: tools.clone(), number: messages_of(body).len() }),
        ))
    }

    /// Gives an error of the server's its cause, and our places for those that it names. `text` is its body.
    pub(crate) fn read_error(&self, body: &Value, error: TransportError, text: &str) -> TransportError {
        let (Ok(fields), Ok(tools)) = (Fields::new(body, self.api.name()), self.tools_of(body)) else { return error };
        let Ok(Written { key, messages, .. }) = self.written(body, fields, &tools) else { return error };
        let sources = messages.into_iter().map(|message| message.source).collect();
        errors::read(
            error,
            &text.parse().unwrap_or_default(),
            &Places { key, sources, first_reasoning: self.first_reasoning(body) },
        )
    }

    fn written<'a>(
        &self,
        body: &'a Value,
        fields: Fields<'a>,
        tools: &'a Tools,
    ) -> Result<Written<'a>, TransportError> {
        let model = fields.model();
        let turns = history::read(messages_of(body), self.api.name(), self.origin(model), self.api.ids(model))?;
        self.api.write(fields, tools, turns)
    }

    fn tools_of(&self, body: &Value) -> Result<Arc<Tools>, TransportError> {
        let (model, entries) = (model_of(body).unwrap_or_default(), elements(field(body, "tools")));
        let make = || Tools::new(entries, self.api.name(), |functions| self.api.declare(model, functions));
        self.tools.get_or_make(model, entries, make)
    }

    fn origin(&self, model: &str) -> u64 {
        Fnv::of(&format!("{} {} {model}", self.api.stored_name(), self.host))
    }

    fn first_reasoning(&self, body: &Value) -> Option<Path> {
        let origin = Some(self.origin(model_of(body)?));
        messages_of(body).iter().enumerate().find_map(|(index, message)| {
            let place = MessageRef(message).blocks().position(|block| origin_of(block) == origin)?;
            Some(Path { message: index, block: Some(place), inner: None })
        })
    }
}
