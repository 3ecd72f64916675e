//! Keeps a request within the limits on images, PDF pages and bytes. The oldest files give way.

use toolwright_core::internal::wire::{BlockRef, Kind};

use super::draft::Draft;
use super::limits::Limits;
use super::trim::{Trim, TrimKind};
use crate::conversation::{Edit, Part, Place};
use crate::wire::anthropic::size::{MANY_IMAGES, Size};

#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub(super) place: Place,
    pub(super) block: BlockRef<'a>,
}

#[derive(Clone, Copy)]
enum FileLimit {
    Count(u64),
    Bytes(u64),
    /// Past this many images, none may be large.
    Images(u64),
}

pub(super) fn files_in(part: Part<'_>) -> Vec<File<'_>> {
    if part.block.is_file() {
        return vec![File { place: part.place, block: part.block }];
    }
    let inner = part.block.inner().enumerate().filter(|(_, block)| part.kind == Kind::Result && block.is_file());
    inner.map(|(index, block)| File { place: part.place.inside(index), block }).collect()
}

pub(super) fn fit_files(draft: &mut Draft, limits: &Limits) {
    for limit in [FileLimit::Count(limits.files), FileLimit::Bytes(limits.bytes), FileLimit::Images(MANY_IMAGES)] {
        if draft.size().files > 0 && limit.is_passed(draft.size()) {
            let edits = give_way(draft, limit);
            let trim = Trim::new(TrimKind::FilesDropped, edits.len());
            draft.edit(edits, Some(trim));
        }
    }
}

fn give_way(draft: &Draft, limit: FileLimit) -> Vec<(Place, Edit)> {
    let mut total = draft.size();
    let mut edits = Vec::new();
    let mut others = Vec::new();
    for file in draft.view.parts().into_iter().flat_map(files_in) {
        let size = Size::of_block(file.block);
        // No other file should make room for one that cannot fit even alone.
        if limit.is_passed(size) {
            total -= size;
            edits.push((file.place, note(file, &limit.reason_alone(size))));
        } else {
            others.push((file, size));
        }
    }
    if !limit.is_passed(total) {
        return edits;
    }
    let unseen = draft.first_unseen();
    for (file, size) in others {
        // Files that the model has seen go in bulk, so that the next few turns keep the cache.
        let goal = if file.place.message < unseen { limit.halved() } else { limit };
        if goal.is_passed(total) && limit.is_eased_by(size) {
            total -= size;
            edits.push((file.place, note(file, &limit.reason())));
        }
    }
    edits
}

fn note(file: File<'_>, reason: &str) -> Edit {
    Edit::Replace(format!("[{} was left out: {reason}.]", describe(file.block)))
}

pub(super) fn describe(file: BlockRef<'_>) -> &'static str {
    if file.kind() == Kind::Image { "An image" } else { "A document" }
}

impl FileLimit {
    fn is_passed(self, size: Size) -> bool {
        match self {
            Self::Count(limit) => size.files > limit,
            Self::Bytes(limit) => size.bytes > limit,
            Self::Images(limit) => size.images > limit && size.large_images > 0,
        }
    }

    fn is_eased_by(self, file: Size) -> bool {
        match self {
            Self::Count(_) => true,
            Self::Bytes(limit) => file.bytes > limit / 1000,
            Self::Images(_) => file.images > 0,
        }
    }

    fn halved(self) -> Self {
        match self {
            Self::Count(limit) => Self::Count(limit / 2),
            Self::Bytes(limit) => Self::Bytes(limit / 2),
            Self::Images(limit) => Self::Images(limit / 2),
        }
    }

    fn reason(self) -> String {
        let rule = match self {
            Self::Count(limit) => format!("a request holds at most {limit} images and PDF pages"),
            Self::Bytes(limit) => format!("a request holds at most {limit} bytes"),
            Self::Images(limit) => format!("a request with an image above 2000 pixels holds at most {limit} images"),
        };
        format!("{rule}. If you need it, ask for it again")
    }

    fn reason_alone(self, file: Size) -> String {
        match self {
            Self::Count(limit) => {
                format!("it has {} pages, and a request holds at most {limit}. Ask for a part of it", file.files)
            }
            Self::Bytes(limit) | Self::Images(limit) => {
                format!("it has {} bytes, and a request holds at most {limit}. Ask for a smaller one", file.bytes)
            }
        }
    }
}
