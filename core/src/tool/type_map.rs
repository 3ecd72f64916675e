//! State and context: one value for each type.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::sync::Arc;

pub(crate) type AnyValue = Arc<dyn Any + Send + Sync>;

type Entry = (TypeId, &'static str, AnyValue);

/// Clones cheaply, and is free while empty. Each value is in an `Arc` of its own type, so that it can be asked for by
/// a type that may not be sized.
#[derive(Clone, Default)]
pub struct TypeMap(Option<Arc<Vec<Entry>>>);

impl TypeMap {
    pub(crate) const EMPTY: Self = Self(None);

    pub(crate) fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        let entries = Arc::make_mut(self.0.get_or_insert_default());
        entries.retain(|(id, ..)| *id != TypeId::of::<T>());
        entries.push((TypeId::of::<T>(), type_name::<T>(), Arc::new(Arc::new(value))));
    }

    /// Adds the values of `other` whose types are not here, except that of type `T`.
    pub(crate) fn inherit_except<T: Any>(&mut self, other: &Self) {
        for entry in other.0.iter().flat_map(|entries| entries.iter()) {
            if entry.0 != TypeId::of::<T>() && self.find(entry.0).is_none() {
                Arc::make_mut(self.0.get_or_insert_default()).push(entry.clone());
            }
        }
    }

    pub(crate) fn get<T: ?Sized + 'static>(&self) -> Option<&T> {
        self.find(TypeId::of::<T>())?.downcast_ref::<Arc<T>>().map(|value| &**value)
    }

    fn find(&self, wanted: TypeId) -> Option<&(dyn Any + Send + Sync)> {
        self.0.as_ref()?.iter().find(|(id, ..)| *id == wanted).map(|(.., value)| &**value)
    }

    pub(crate) fn type_names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().flat_map(|entries| entries.iter()).map(|(_, name, _)| *name)
    }
}

/// Only the types: the values may hold secrets.
impl fmt::Debug for TypeMap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.type_names()).finish()
    }
}
