//! The value of a `#[toolbox]` type. If a method takes `&mut self`, each call takes the value out of its slot, and the
//! dispatcher lets only one call do so at a time.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use super::type_map::AnyValue;
use crate::util::queue::Queue;

type Slot<T> = Mutex<Option<Box<T>>>;

#[derive(Clone)]
pub(crate) struct Receiver {
    pub(crate) value: AnyValue,
    /// `Some` if `value` is a slot.
    pub(crate) queue: Option<Arc<Queue>>,
}

impl Receiver {
    pub(super) fn shared(value: AnyValue) -> Self {
        Self { value, queue: None }
    }

    pub(super) fn exclusive<T: Any + Send>(value: T) -> Self {
        Self { value: Arc::new(Slot::new(Some(Box::new(value)))), queue: Some(Arc::default()) }
    }
}

/// The value during one call. It goes back to its slot however the call ends.
#[expect(missing_debug_implementations, reason = "only the macro's output has one")]
pub enum Held<'a, T> {
    AnyValue(&'a T),
    Taken(Option<Box<T>>, &'a Slot<T>),
}

impl<'a, T: Any> Held<'a, T> {
    pub(super) fn new(receiver: &'a AnyValue) -> Option<Self> {
        let Some(slot) = receiver.downcast_ref::<Slot<T>>() else { return receiver.downcast_ref().map(Self::AnyValue) };
        let value = slot.lock().unwrap_or_else(PoisonError::into_inner).take()?;
        Some(Self::Taken(Some(value), slot))
    }
}

impl<T> Drop for Held<'_, T> {
    fn drop(&mut self) {
        if let Self::Taken(value, slot) = self {
            *slot.lock().unwrap_or_else(PoisonError::into_inner) = value.take();
        }
    }
}

#[doc(hidden)]
pub fn lend<'a, T>(held: &'a mut Option<Held<'_, T>>) -> &'a T {
    match held {
        Some(Held::AnyValue(value)) => value,
        taken => lend_mut(taken),
    }
}

#[doc(hidden)]
pub fn lend_mut<'a, T>(held: &'a mut Option<Held<'_, T>>) -> &'a mut T {
    match held {
        Some(Held::Taken(Some(value), _)) => value,
        _ => unreachable!("a toolbox does not build with a `&mut self` method of a shared value"),
    }
}
