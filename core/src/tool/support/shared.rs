//! The types of `#[state]` and `#[context]` arguments.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use crate::tool::call::Call;
use crate::tool::type_map::TypeMap;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `#[state]` or `#[context]` argument",
    label = "write `&T` or `Option<&T>`, where `T` is `Send`, `Sync` and `'static`",
    note = "for `&dyn Trait`, give the trait the bounds `Send + Sync`"
)]
pub trait Borrowed<'a>: Sized {
    /// `call` is there for a `#[context]` argument.
    fn find(values: &'a TypeMap, call: Option<&'a Call>) -> Option<Self>;
}

#[diagnostic::do_not_recommend]
impl<'a, T: ?Sized + Send + Sync + 'static> Borrowed<'a> for &'a T {
    fn find(values: &'a TypeMap, call: Option<&'a Call>) -> Option<Self> {
        // Only a sized type can be downcast to, and a pointer to a function always is one.
        let same: fn(&Call) -> &Call = |call| call;
        match (&same as &dyn Any).downcast_ref::<fn(&Call) -> &T>() {
            Some(as_wanted) => call.map(as_wanted),
            None => lookup(values),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: ?Sized + Send + Sync + 'static> Borrowed<'a> for Option<&'a T> {
    fn find(values: &'a TypeMap, call: Option<&'a Call>) -> Option<Self> {
        Some(<&T>::find(values, call))
    }
}

/// A type such as `dyn Trait` cannot be given as it is, so it comes in an `Arc` or a `Box`.
fn lookup<T: ?Sized + 'static>(values: &TypeMap) -> Option<&T> {
    if const { size_of::<&T>() == size_of::<&()>() } {
        return values.get::<T>();
    }
    values.get::<Arc<T>>().map(|shared| &**shared).or_else(|| values.get::<Box<T>>().map(|boxed| &**boxed))
}

/// What a tool cannot run without.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub(crate) name: &'static str,
    pub(crate) is_call: bool,
    pub(crate) is_in: fn(&TypeMap) -> bool,
}

pub(super) fn wanted<T: ?Sized + 'static>() -> Option<Wanted> {
    let name = if const { size_of::<&T>() == size_of::<&()>() } { type_name::<T>() } else { type_name::<Arc<T>>() };
    let is_call = TypeId::of::<T>() == TypeId::of::<Call>();
    Some(Wanted { name, is_call, is_in: |values| lookup::<T>(values).is_some() })
}
