//! What an image costs.

/// The API scales a larger image down to this.
pub const MAX_IMAGE_TOKENS: u64 = 4784;
const PATCH_PIXELS: usize = 28;

/// What an image costs if it is not scaled down.
pub fn image_tokens(width: usize, height: usize) -> u64 {
    (width.div_ceil(PATCH_PIXELS) as u64).saturating_mul(height.div_ceil(PATCH_PIXELS) as u64)
}
