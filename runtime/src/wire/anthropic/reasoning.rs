//! Another API's reasoning in a transcript. It is stored, so its keys are frozen.
//!
//! A reply has at most one such block:
//!
//! | Key | Holds |
//! |---|---|
//! | `type` | `opaque_reasoning` |
//! | `api` | `chat_completions`, `responses` or `generate_content` |
//! | `origin` | A hash of the API, the server's host and the model. The block goes back only to these |
//! | `thinking` | What a person can read of it, if anything |
//! | `item` | What that API needs back, apart from the reply's text and its calls |
//! | `ids` | The ids of its calls that Claude would refuse, if there are any |
//!
//! A reply with calls has the block even without reasoning, to show whose calls they are. The reply's own blocks have the
//! texts and the calls, so that an edit reaches them, and `item` only keeps their places:
//!
//! | API | `item` |
//! |---|---|
//! | Chat Completions | An object, with the `field` that `thinking` came in, `reasoning_details`, Mistral's parts as `content`, and `extra_content` for the message and for its `calls` |
//! | Responses | All items in order: a message without its `content`, a call without its `call_id`, `name` and `arguments`, and any other whole |
//! | Gemini | All parts in order: a text with `true` for its `text`, a call with only its `id`, and any other whole |

use toolwright_core::internal::util::{field, type_of};
use toolwright_core::internal::wire::BlockRef;

pub(crate) const OPAQUE: &str = "opaque_reasoning";

pub(crate) fn is_opaque(block: BlockRef<'_>) -> bool {
    type_of(block.0) == OPAQUE
}

pub(crate) fn origin_of(block: BlockRef<'_>) -> Option<u64> {
    u64::from_str_radix(field(block.0, "origin").as_str()?, 16).ok()
}
