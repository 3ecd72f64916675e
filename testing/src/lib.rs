#![doc = include_str!("../README.md")]

mod check;

pub use crate::check::{Check, CheckError, Checked, check_tools};
