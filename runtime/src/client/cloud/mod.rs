//! Claude on Amazon Bedrock, Google's Vertex AI and Microsoft Foundry.

#[cfg(feature = "bedrock")]
pub(crate) mod bedrock;
mod common;
#[cfg(feature = "foundry")]
pub(crate) mod foundry;
#[cfg(feature = "bedrock")]
mod signing;
#[cfg(feature = "vertex")]
pub(crate) mod vertex;
