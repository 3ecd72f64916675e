//! Holds an argument during a call.

use std::mem::{ManuallyDrop, needs_drop};
use std::ops::{Deref, DerefMut};

/// An `Option` whose drop is not inlined, so that all tools share one copy of it for each type.
pub struct Storage<T>(ManuallyDrop<Option<T>>);

impl<T> Storage<T> {
    pub fn new(value: Option<T>) -> Self {
        Self(ManuallyDrop::new(value))
    }

    #[inline(never)]
    fn clear(&mut self) {
        *self.0 = None;
    }
}

impl<T> Deref for Storage<T> {
    type Target = Option<T>;

    fn deref(&self) -> &Option<T> {
        &self.0
    }
}

impl<T> DerefMut for Storage<T> {
    fn deref_mut(&mut self) -> &mut Option<T> {
        &mut self.0
    }
}

impl<T> Drop for Storage<T> {
    fn drop(&mut self) {
        if needs_drop::<T>() {
            self.clear();
        }
    }
}
