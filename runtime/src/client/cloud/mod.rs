//! Claude on Amazon Bedrock, Google's Vertex AI and Microsoft Foundry.

#[cfg(feature = "bedrock")]
pub(crate) mod bedrock;
mod common;
#[cfg(feature = "foundry")]
pub(crate) mod foundry;
#[cfg(feature = "bedrock")]
mod signing;
#[cfg(any(feature = "foundry", feature = "vertex"))]
mod token;
#[cfg(feature = "vertex")]
pub(crate) mod vertex;
