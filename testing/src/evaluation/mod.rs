//! Asks a model which tool it would call.

mod api;
mod case;
mod comparison;
mod first_move;
mod scores;
mod trial;

pub use self::api::{Evaluation, EvaluationError};
pub use self::comparison::Comparison;
pub use self::scores::Scores;
pub use self::trial::Trial;
