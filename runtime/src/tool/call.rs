//! What a tool or a hook knows about the call in hand.

use std::any::{Any, TypeId};
use std::borrow::Cow;

use super::type_map::TypeMap;

/// One call of a tool. Hooks receive it, and a tool can ask for it with `#[context] call: &Call`.
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) id: String,
    pub(crate) name: Cow<'static, str>,
    pub(crate) toolset: Option<String>,
    pub(crate) context: TypeMap,
}

impl Call {
    /// The `tool_use` id. It is empty in [`Toolbox::call`](crate::Toolbox::call).
    ///
    /// It is no idempotency key, since a model that repeats a call gives it a new id. Take such a key
    /// from the work itself, such as the order's number.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name of the tool, or of the member of a toolset.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `"computer"` or `"browser"`, if the call is to a member of that toolset.
    pub fn toolset(&self) -> Option<&str> {
        self.toolset.as_deref()
    }

    /// The value of this type that was given to [`Turn::context`](crate::Turn::context).
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.find(TypeId::of::<T>())?.downcast_ref()
    }

    /// The turn's context, of which the call itself is always part.
    pub(crate) fn find(&self, wanted: TypeId) -> Option<&(dyn Any + Send + Sync)> {
        if wanted == TypeId::of::<Self>() { Some(self) } else { self.context.get(wanted) }
    }
}
