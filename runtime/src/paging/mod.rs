//! A large result stays whole in the transcript. A request has a preview of it, and a tool reads the rest.

mod find;
mod json;
mod preview;
mod read;
mod text;
mod tool;

pub(crate) use self::preview::{is_paged_call, is_too_large, preview};
pub(crate) use self::tool::{MIN_PAGE_BYTES, Paging, READ_RESULT, Reader};
