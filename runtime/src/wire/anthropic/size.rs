//! What a part of a request weighs, in each unit that the API limits.

use std::io;
use std::iter::Sum;
use std::ops::{AddAssign, SubAssign};

use serde_json::Value;
use toolwright_core::internal::wire::{BlockRef, Kind, MAX_IMAGE_TOKENS, image_size, image_tokens, pdf_pages};

use super::reasoning::is_opaque;

/// The API takes 32 MB. The rest is room for the fields that are not counted.
pub(crate) const MAX_REQUEST_BYTES: u64 = 31_900_000;
pub(crate) const MAX_MESSAGES: u64 = 100_000;
/// With more images than this in a request, none may be [large](Size::large_images).
pub(crate) const MANY_IMAGES: u64 = 20;
pub(crate) const BYTES_PER_TOKEN: u64 = 4;

const LARGE_IMAGE_PIXELS: usize = 2000;
/// The low end of what a page costs, so that no PDF is kept from a model that could have read it.
const PAGE_TOKENS: u64 = 1500;
const UNSEEN_IMAGE_TOKENS: u64 = 1568;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Size {
    /// An estimate. The `usage` of a reply corrects it.
    pub(crate) tokens: u64,
    pub(crate) bytes: u64,
    pub(crate) messages: u64,
    /// Images and PDF pages, which share one limit.
    pub(crate) files: u64,
    pub(crate) images: u64,
    /// Those with a side above 2,000 pixels.
    pub(crate) large_images: u64,
}

impl Size {
    /// Of any JSON that the model reads as text.
    pub(crate) fn of_json(value: &Value) -> Self {
        let mut counter = ByteCounter(1);
        // The counter takes every byte, so this cannot fail.
        let _ = serde_json::to_writer(&mut counter, value);
        Self { bytes: counter.0, tokens: counter.0.div_ceil(BYTES_PER_TOKEN), ..Self::default() }
    }

    pub(crate) fn of_block(block: BlockRef<'_>) -> Self {
        let mut size = Self::of_json(block.0);
        size.count_files(block);
        // The length of a signature says nothing of its tokens.
        if is_opaque(block) {
            size.tokens = block.0["thinking"].as_str().map_or(0, str::len) as u64 / BYTES_PER_TOKEN;
        }
        size
    }

    /// What a message adds to its blocks.
    pub(crate) fn of_envelope() -> Self {
        Self { tokens: 8, bytes: 32, messages: 1, ..Self::default() }
    }

    /// A file costs by its pixels or its pages, and not by its bytes.
    fn count_files(&mut self, block: BlockRef<'_>) {
        if !block.is_file() {
            for inner in block.inner().chain(block.source_blocks()) {
                self.count_files(inner);
            }
            return;
        }
        let data = block.base64().unwrap_or_default();
        self.tokens = self.tokens.saturating_sub(data.len() as u64 / BYTES_PER_TOKEN);
        if block.kind() == Kind::Document {
            let pages = pdf_pages(data).max(1);
            self.files += pages;
            self.tokens += pages * PAGE_TOKENS;
            return;
        }
        self.files += 1;
        self.images += 1;
        match image_size(data) {
            Some((width, height)) => {
                self.tokens += image_tokens(width, height).min(MAX_IMAGE_TOKENS);
                self.large_images += u64::from(width.max(height) > LARGE_IMAGE_PIXELS);
            }
            None => self.tokens += UNSEEN_IMAGE_TOKENS,
        }
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            tokens: operation(self.tokens, other.tokens),
            bytes: operation(self.bytes, other.bytes),
            messages: operation(self.messages, other.messages),
            files: operation(self.files, other.files),
            images: operation(self.images, other.images),
            large_images: operation(self.large_images, other.large_images),
        }
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::saturating_add);
    }
}

impl SubAssign for Size {
    fn sub_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::saturating_sub);
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |total, size| total.combine(size, u64::saturating_add))
    }
}

struct ByteCounter(u64);

impl io::Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
