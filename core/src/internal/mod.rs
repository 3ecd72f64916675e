//! What the loop needs of tools and turns, beyond their public methods.

mod answer;
mod paused;
mod sub_agent;
mod toolbox;
mod turn;

pub(crate) use self::answer::AnswerFormat;
pub(crate) use self::paused::{PausedTurnExt, not_pending};
pub(crate) use self::sub_agent::{as_sub_agent, inherit_context, inherit_rules, result_with_id};
pub(crate) use self::toolbox::ToolboxExt;
pub(crate) use self::turn::TurnExt;
