//! What a tool or a hook knows about the call in hand.

use std::any::Any;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::de::{DeserializeOwned, Error};
use serde_json::Value;

use super::type_map::TypeMap;
use crate::util::cancel::Cancel;

/// One call of a tool. Hooks receive it, and a tool can ask for it with `#[context] call: &Call`.
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) id: String,
    pub(crate) name: Cow<'static, str>,
    pub(crate) toolset: Option<String>,
    pub(crate) context: TypeMap,
}

type OnProgress = dyn Fn(&Call, u64, Option<u64>, &str) + Send + Sync;

/// It travels in the context, so that a call that reports nothing pays nothing.
pub(crate) struct ProgressHook(pub(crate) Box<OnProgress>);

/// In the context of a run. A chat gets its key only once a tool has asked for it.
#[derive(Clone)]
pub struct ChatKey {
    pub key: Arc<OnceLock<String>>,
    pub make: fn() -> String,
}

impl Call {
    /// A call for a unit test of a function that takes `&Call`.
    ///
    /// ```
    /// # struct User(&'static str);
    /// let call = toolwright::Call::new("toolu_1", "refund").with_context(User("ada"));
    /// assert_eq!((call.id(), call.context::<User>().unwrap().0), ("toolu_1", "ada"));
    /// ```
    pub fn new(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into().into(), toolset: None, context: TypeMap::EMPTY }
    }

    /// Adds a value for [`context`](Self::context) to find.
    #[must_use]
    pub fn with_context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.context.insert(value);
        self
    }

    /// The `tool_use` id. It is empty in [`Toolbox::call`](crate::Toolbox::call).
    ///
    /// Do not use it as an idempotency key, since a model that repeats a call gives it a new id. Take such a key
    /// from the work itself, such as the order's number.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name of the tool, or of the member of a toolset.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The input that a hook was given, as a type of yours. The type may leave out arguments.
    ///
    /// ```
    /// use toolwright::{Decision, Toolbox};
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Refund {
    ///     cents: u32,
    /// }
    ///
    /// let builder = Toolbox::builder().approval(async |call, input| match call.input_as::<Refund>(&input) {
    ///     Ok(refund) if call.name() == "refund" && refund.cents <= 500 => Decision::Allow,
    ///     _ => Decision::Later,
    /// });
    /// ```
    ///
    /// # Errors
    ///
    /// If it does not fit that type.
    pub fn input_as<T: DeserializeOwned>(&self, input: &Value) -> Result<T, serde_json::Error> {
        input_as(&self.name, input)
    }

    /// `"computer"` or `"browser"`, if the call is to a member of that toolset.
    pub fn toolset(&self) -> Option<&str> {
        self.toolset.as_deref()
    }

    /// A random key of the call's conversation, for a tool that keeps something for each chat. `None` outside a run.
    ///
    /// It is saved with the conversation, so a clone made after that has it too; `from_messages` returns a fork without it.
    /// A sub-agent has its own.
    #[inline]
    pub fn chat_key(&self) -> Option<&str> {
        let ChatKey { key, make } = self.context.get()?;
        Some(key.get_or_init(make))
    }

    /// Reports how far the call has come, as [`Event::Progress`]. The model is not told.
    /// Outside a run it goes to [`Turn::on_progress`](crate::Turn::on_progress), or to the MCP client.
    ///
    /// [`Event::Progress`]: https://docs.rs/toolwright/latest/toolwright/enum.Event.html#variant.Progress
    pub fn progress(&self, done: u64, total: Option<u64>, message: impl AsRef<str>) {
        if let Some(ProgressHook(hook)) = self.context.get() {
            hook(self, done, total, message.as_ref());
        }
    }

    /// Whether the call's result is no longer wanted: its run has been [cancelled], dropped or
    /// has ended, or a `blocking` call has timed out. A long tool should ask now and then, and end early.
    ///
    /// [cancelled]: https://docs.rs/toolwright/latest/toolwright/struct.Control.html#method.cancel
    pub fn is_cancelled(&self) -> bool {
        self.context.get::<Cancel>().is_some_and(Cancel::is_cancelled)
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled). Outside a run that never happens.
    pub async fn cancelled(&self) {
        match self.context.get::<Cancel>() {
            Some(cancel) => cancel.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// The value of this type that was given to [`Turn::context`](crate::Turn::context).
    pub fn context<T: Any>(&self) -> Option<&T> {
        // The call itself is always part of it.
        (self as &dyn Any).downcast_ref().or_else(|| self.context.get())
    }
}

/// Reads a call's input, with an error that names the tool.
pub fn input_as<T: DeserializeOwned>(tool: &str, input: &Value) -> Result<T, serde_json::Error> {
    T::deserialize(input).map_err(|error| {
        let wanted = std::any::type_name::<T>();
        Error::custom(format_args!(
            "the input of tool `{tool}` is no `{wanted}`: {error}; check the call's `name` first"
        ))
    })
}
