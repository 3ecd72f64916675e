#![doc = include_str!("../README.md")]

mod cassette;
mod check;
mod evaluation;

pub use crate::cassette::Cassette;
pub use crate::check::{Check, CheckError, Checked, check_tools};
pub use crate::evaluation::{Comparison, Evaluation, EvaluationError, Scores, Trial};
