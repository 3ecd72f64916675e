//! All that the loop in `toolwright` needs beyond the public API. It may change in any release, so that crate pins
//! this one's version.

mod answer;
#[cfg(any(feature = "gemini", feature = "openai"))]
pub mod apis;
mod paused;
mod sub_agent;
pub mod testing;
mod toolbox;
mod turn;

// Toolboxes and turns.
pub use self::answer::AnswerFormat;
pub use self::paused::{PausedTurnExt, not_pending};
pub use self::toolbox::ToolboxExt;
pub use self::turn::TurnExt;
pub use crate::turn::{Driver, Jobs, decidable, not_run, state_after};

// Calls, and what can stop them.
pub use crate::content::{CallRecord, CallState, Caller, ToolCall};
pub use crate::tool::{ChatKey, input_as};
pub use crate::toolbox::{HoldsLease, INTERRUPTED, RunLimits, cancelled_before_start, failure_in, without_edit_note};
pub use crate::util::cancel::{Cancel, CancelGuard, Cancelled};
pub use crate::util::timeout::{Stall, Timeout};

// Sub-agents.
pub use self::sub_agent::{as_sub_agent, inherit_context, inherit_rules, result_with_id};
pub use crate::content::Nested;
pub use crate::tool::{Link, Start};

/// The saved forms of a paused turn, which are part of a conversation's.
pub mod stored {
    pub use crate::stored::{turn, turn_v1};
    pub use crate::turn::{save_call, save_extra};
}

/// The half of the Messages API's JSON that a turn needs too.
pub mod wire {
    pub use crate::content::{Citations, image_size, pdf_pages};
    pub use crate::rules::names::is_tool_name;
    pub use crate::schema::{is_lossy, repaired_object};
    pub use crate::wire::anthropic::async_tools::{RUNNING, WAIT_TOOL, wait_entry};
    pub use crate::wire::anthropic::blocks::text_block;
    pub use crate::wire::anthropic::definitions::{EntryRef, MAX_BREAKPOINTS, cache_control};
    pub use crate::wire::anthropic::images::{MAX_IMAGE_TOKENS, image_tokens};
    pub use crate::wire::anthropic::message::{BlockRef, Kind, MessageRef, Role, message, track_server_call};
    pub use crate::wire::anthropic::reply::{Reply, StopReason, error_message, is_error};
    pub use crate::wire::anthropic::results::{
        check_result, read_output, read_result, result_text, user_blocks, write_result,
    };
    pub use crate::wire::anthropic::tool_choice::{RawChoice, is_manual_thinking, refuses_forcing};
    pub use crate::wire::anthropic::written::{WRITTEN_INPUTS, with_written_input};
}

/// Helpers that know nothing of tools or of the API.
pub mod util {
    pub use crate::content::truncate;
    pub use crate::util::error::error_text;
    pub use crate::util::guard::{BoxFuture, now_if, sleep, unless, within, yield_now};
    pub use crate::util::hash::Fnv;
    pub use crate::util::json::{
        MAX_DEPTH, elements, excerpt, field, is_blank, is_deeper_than, members, object_at, quoted, type_of,
    };
    pub use crate::util::signal::Signal;
    pub use crate::util::sort::{sort_by, sorted_set};
}
