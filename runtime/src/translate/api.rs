//! What a translator needs of one API.

use super::fields::Fields;
use super::history::{Ids, Turn};
use super::reply::Asked;
use super::tools::{Declared, Function, Tools};
use super::written::Written;
use crate::transport::TransportError;
use crate::wire::anthropic::profile::Profile;
use crate::wire::decoder::Decoder;

/// Each `Err` is for something that the API lacks, and nothing is sent.
pub(crate) trait Api: Send + Sync {
    /// In messages.
    fn name(&self) -> &'static str;

    /// In a transcript, where it is stored.
    fn stored_name(&self) -> &'static str;

    fn profile(&self, model: &str) -> Profile;

    fn ids(&self, model: &str) -> Ids;

    fn declare(&self, model: &str, functions: &[Function<'_>]) -> Result<Vec<Declared>, TransportError>;

    fn write<'a>(
        &self,
        fields: Fields<'a>,
        tools: &'a Tools,
        turns: Vec<Turn<'a>>,
    ) -> Result<Written<'a>, TransportError>;

    fn decoder(&self, fields: Fields<'_>, asked: Asked) -> Box<dyn Decoder>;
}
