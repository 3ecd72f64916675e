#![doc = include_str!("../README.md")]

mod cassette;
mod check;

pub use crate::cassette::Cassette;
pub use crate::check::{Check, CheckError, Checked, check_tools};
