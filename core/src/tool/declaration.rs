//! [`Tool`] and its options.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::agent::Agent;
use super::builtin::{BashInput, MemoryInput, TextEditorInput};
use super::call::Call;
use super::linked::{Actions, AsTask, Blocking, Links, Strict};
use super::receiver::Receiver;
use super::support::{Flags, Returned, Spec, Stopped};
use crate::content::Output;
use crate::schema::{Action, Fault, InputSchema, read_foreign, schema_for_actions};
use crate::util::error::BoxError;
use crate::util::guard::BoxFuture;
use crate::util::timeout::Timeout;
use crate::wire::anthropic::definitions::{Builtin, EntryRef};

pub(crate) type Handler = Arc<dyn Fn(Value, Call) -> BoxFuture<'static, Returned> + Send + Sync>;
/// A pointer, so that a program links only the readers that it uses.
type ReadSchema = fn(&Value, &mut Vec<Fault>) -> Option<InputSchema>;

/// One tool, to give to a [`Toolbox`](crate::Toolbox).
///
/// [`#[tool]`](macro@crate::tool) declares most tools. [`Tool::new`] makes one at run time,
/// [`Tool::foreign`] takes one that others wrote, and [`Tool::bash`] and its neighbours put your handler behind a tool whose schema Anthropic
/// defines. The methods that set an option mean the same as the attribute's keys.
#[derive(Clone)]
#[must_use]
pub struct Tool {
    pub(crate) name: Cow<'static, str>,
    /// The start of the name that `Tools::prefix` has added.
    pub(crate) prefix: String,
    pub(crate) kind: ToolKind,
    pub(crate) flags: Flags,
    pub(crate) strict: Option<Strict>,
    pub(crate) blocking: Option<Blocking>,
    pub(crate) as_task: Option<AsTask>,
    pub(crate) links: Option<Links>,
    pub(crate) timeout: Option<Timeout>,
    pub(crate) callers: Vec<String>,
    pub(crate) examples: Vec<Value>,
    pub(crate) asks: Vec<String>,
    pub(crate) not_for: Vec<String>,
    pub(crate) agent: Option<Arc<Agent>>,
    file: &'static str,
    line: u32,
}

#[derive(Clone)]
pub(crate) enum ToolKind {
    Declared {
        spec: &'static Spec,
        receiver: Option<Receiver>,
    },
    /// `spec` has the description, and no function.
    Actions {
        spec: &'static Spec,
        actions: Vec<Tool>,
        /// Pointers, so that a program without actions links neither.
        prepare: Actions,
        merge: fn(&[Action<'_>], &mut Vec<Fault>) -> InputSchema,
    },
    Dynamic {
        description: String,
        schema: Value,
        read: ReadSchema,
        is_foreign: bool,
        handler: Handler,
    },
    /// With a schema, the input is checked against it.
    Anthropic {
        entry: Value,
        schema: Option<(Value, ReadSchema)>,
        handler: Handler,
    },
}

macro_rules! constructors {
    ($($(#[$doc:meta])* $name:ident => $builtin:ident)*) => {$(
        $(#[$doc])*
        ///
        /// See [`Tool::anthropic`] for how `handler` is called, and for other versions and options.
        #[track_caller]
        pub fn $name<F, T>(handler: impl Fn(Value, Call) -> F + Send + Sync + 'static) -> Self
        where
            F: Future<Output = Result<T, BoxError>> + Send + 'static,
            T: Into<Output>,
        {
            Self::anthropic(Builtin::$builtin.entry(), handler)
        }
    )*};
}

macro_rules! typed_constructors {
    ($($(#[$doc:meta])* $name:ident => $builtin:ident, $input:ident)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<F, T>(handler: impl Fn($input, Call) -> F + Send + Sync + 'static) -> Self
        where
            F: Future<Output = Result<T, BoxError>> + Send + 'static,
            T: Into<Output>,
        {
            let mut tool = Self::anthropic(Builtin::$builtin.entry(), move |input, call| handler($input::read(input), call));
            if let ToolKind::Anthropic { schema, .. } = &mut tool.kind {
                *schema = Some(($input::schema(), read_foreign));
            }
            tool
        }
    )*};
}

impl Tool {
    /// Makes a tool at run time. `build()` checks its name, description and schema as it does any
    /// tool's, and `handler` gets only input that passed the schema.
    ///
    /// ```
    /// use toolwright::{Tool, Toolbox, serde_json::json};
    ///
    /// let shout = Tool::new(
    ///     "shout",
    ///     "Turn text into capitals. Use it for headlines. It does not translate.",
    ///     json!({
    ///         "type": "object",
    ///         "properties": { "text": { "type": "string", "description": "The text." } },
    ///         "required": ["text"],
    ///     }),
    ///     |input, _call| async move { Ok(input["text"].as_str().ok_or("no text")?.to_uppercase()) },
    /// );
    /// let toolbox = Toolbox::new(shout)?;
    /// # assert_eq!(pollster::block_on(toolbox.call("shout", &json!({ "text": "hi" }))).text(), "HI");
    /// # Ok::<(), toolwright::BuildError>(())
    /// ```
    #[track_caller]
    pub fn new<F, T>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: impl Into<Value>,
        handler: impl Fn(Value, Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T, BoxError>> + Send + 'static,
        T: Into<Output>,
    {
        let (description, schema, handler) = (description.into(), schema.into(), erase(handler));
        let kind = ToolKind::Dynamic { description, schema, read: InputSchema::from_json, is_foreign: false, handler };
        Self::from_kind(name.into(), kind)
    }

    /// Makes a tool from a definition that you cannot edit, such as an MCP server's.
    ///
    /// ```
    /// use toolwright::{Tool, Toolbox, serde_json::json};
    ///
    /// let schema = json!({ "properties": { "$top": { "type": "integer" } } });
    /// let list = Tool::foreign("mail.list", "", schema, |input, call| async move {
    ///     Ok(format!("{} got {input}", call.name()))
    /// });
    /// let toolbox = Toolbox::new(list)?;
    ///
    /// let result = pollster::block_on(toolbox.call("mail_list", &json!({ "_top": 5 })));
    /// assert_eq!(result.text(), r#"mail.list got {"$top":5}"#);
    /// # Ok::<(), toolwright::BuildError>(())
    /// ```
    ///
    /// It differs from [`Tool::new`] in these ways:
    ///
    /// - A name, a key or a schema that the API would refuse is adapted. The toolbox, its hooks and the
    ///   model use the adapted name. `handler` gets the original name, without a prefix, and the original keys.
    /// - JSON Schema alone judges the input, so an open object takes unknown keys.
    /// - A short description, or a constraint that cannot be enforced, is [advice](crate::Toolbox::advice)
    ///   and no error.
    ///
    /// `build()` still fails if the schema allows no object, or is past a limit on its size.
    #[track_caller]
    pub fn foreign<F, T>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: impl Into<Value>,
        handler: impl Fn(Value, Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T, BoxError>> + Send + 'static,
        T: Into<Output>,
    {
        let name: String = name.into();
        let original = name.clone();
        let handler = erase(move |input, call| handler(input, Call { name: original.clone().into(), ..call }));
        let (description, schema) = (description.into(), schema.into());
        Self::from_kind(name, ToolKind::Dynamic { description, schema, read: read_foreign, is_foreign: true, handler })
    }

    /// Makes a tool that does not run here. A call whose input passes `schema` pauses the turn, until you give
    /// its result to [`PausedTurn::answer`](crate::PausedTurn::answer).
    #[track_caller]
    pub fn external(name: impl Into<String>, description: impl Into<String>, schema: impl Into<Value>) -> Self {
        let mut tool = Self::new(name, description, schema, |_, _| std::future::ready(Ok(())));
        tool.flags.external = true;
        tool
    }

    /// A client tool or toolset whose schema Anthropic defines, from its entry in `tools`.
    ///
    /// `handler` gets the input as the model sent it, under the toolbox's approval, timeout and
    /// cap. In a toolset, [`Call::name`] is the member. These tools act on one shell, file system
    /// or screen, so their calls are [sequential](Self::sequential).
    ///
    /// ```
    /// use toolwright::{Tool, serde_json::json};
    ///
    /// let editor = Tool::anthropic(
    ///     json!({ "type": "text_editor_20250728", "name": "str_replace_based_edit_tool", "max_characters": 10_000 }),
    ///     |input, _call| async move { Ok(format!("{} is read-only", input["path"])) },
    /// )
    /// .approval();
    /// ```
    #[track_caller]
    pub fn anthropic<F, T>(entry: Value, handler: impl Fn(Value, Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, BoxError>> + Send + 'static,
        T: Into<Output>,
    {
        let name = EntryRef(&entry).toolset().or(EntryRef(&entry).name()).unwrap_or_default().to_owned();
        Self::from_kind(name, ToolKind::Anthropic { entry, schema: None, handler: erase(handler) }).sequential()
    }

    constructors! {
        /// The `bash` tool.
        bash => Bash
        /// The text editor tool, `str_replace_based_edit_tool`.
        text_editor => TextEditor
        /// The `memory` tool.
        memory => Memory
        /// The `computer` toolset.
        computer => Computer
        /// The `browser` toolset.
        browser => Browser
    }

    typed_constructors! {
        /// As [`bash`](Self::bash), with the input checked, repaired and read into an enum.
        ///
        /// ```
        /// use toolwright::{BashInput, Tool};
        ///
        /// let bash = Tool::typed_bash(|input, _call| async move {
        ///     match input {
        ///         BashInput::Run(command) => Ok(format!("would run {command}")),
        ///         _ => Err("this shell cannot do that".into()),
        ///     }
        /// });
        /// ```
        typed_bash => Bash, BashInput
        /// As [`text_editor`](Self::text_editor), with the input checked, repaired and read into an enum.
        typed_text_editor => TextEditor, TextEditorInput
        /// As [`memory`](Self::memory), with the input checked, repaired and read into an enum.
        typed_memory => Memory, MemoryInput
    }

    /// The tool's name, with any prefix.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Turns on strict mode, in which the API makes the model follow the schema.
    pub fn strict(mut self) -> Self {
        self.strict = Strict::ON;
        self
    }

    /// Sends a tool named `bash`, `str_replace_based_edit_tool` or `memory` to Claude as the built-in tool of that name,
    /// on which Claude is trained. Its schema must take that tool's input.
    ///
    /// Everywhere else it is an ordinary tool, with its own description and schema: on other models and APIs, over MCP,
    /// and under another name, a prefix, `strict` or `eager_input_streaming`.
    pub fn builtin(mut self) -> Self {
        self.flags.builtin = true;
        self
    }

    /// Hides the tool from the model until a search or a tool reference loads it.
    pub fn defer_loading(mut self) -> Self {
        self.flags.defer_loading = true;
        self
    }

    /// Asks the API to stream the input without validating it first.
    pub fn eager_input_streaming(mut self) -> Self {
        self.flags.eager_input_streaming = true;
        self
    }

    /// Sets who may call the tool: `"direct"`, or a version such as `"code_execution_20260120"`.
    pub fn allowed_callers(mut self, callers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.callers = callers.into_iter().map(Into::into).collect();
        self
    }

    /// Adds one of the `input_examples`.
    pub fn example(mut self, input: Value) -> Self {
        self.examples.push(input);
        self
    }

    /// Adds requests that should lead to this tool. They are never sent to the model: they feed the search, the
    /// [advice](crate::Toolbox::advice), and the evaluation of `toolwright-test`.
    pub fn asks(mut self, requests: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.asks.extend(requests.into_iter().map(|request| request.as_ref().to_owned()));
        self
    }

    /// Adds requests that should not lead to this tool; see [`asks`](Self::asks).
    pub fn not_for(mut self, requests: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.not_for.extend(requests.into_iter().map(|request| request.as_ref().to_owned()));
        self
    }

    /// Drops a call that runs longer than this.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(Timeout::new(timeout));
        self
    }

    /// Runs each call alone, in its place among the calls of a reply.
    pub fn sequential(mut self) -> Self {
        self.flags.sequential = true;
        self
    }

    /// Lets the model go on while a call runs, where the model has async tools. Elsewhere it is an ordinary call.
    pub fn background(mut self) -> Self {
        self.flags.background = true;
        self
    }

    /// Ends the run once a call has succeeded, with [`Stop::EndedByTool`] and its result as the text.
    ///
    /// [`Stop::EndedByTool`]: https://docs.rs/toolwright/latest/toolwright/enum.Stop.html#variant.EndedByTool
    pub fn ends_run(mut self) -> Self {
        self.flags.ends_run = true;
        self
    }

    /// Asks the toolbox's [approval hook](crate::ToolboxBuilder::approval) before each call.
    pub fn approval(mut self) -> Self {
        self.flags.approval = true;
        self
    }

    /// Declares that the tool changes nothing. It is a hint for MCP clients, and is not enforced.
    pub fn read_only(mut self) -> Self {
        self.flags.read_only = true;
        self
    }

    /// Keeps the tool's results in the request when a [`Runner`] clears old ones. They
    /// outlast a summary too, the newest first, as long as they fit in a quarter of the window.
    ///
    /// [`Runner`]: https://docs.rs/toolwright/latest/toolwright/struct.Runner.html
    pub fn keep_results(mut self) -> Self {
        self.flags.keep_results = true;
        self
    }

    /// Has the toolbox's [cap](crate::ToolboxBuilder::max_result_bytes) take out the middle of a long result, and not its end.
    pub fn keep_both_ends(mut self) -> Self {
        self.flags.keep_both_ends = true;
        self
    }

    /// Marks the tool as returning text that a stranger can write, such as a web page or an email; see [`Mark`](crate::Mark).
    pub fn untrusted_output(mut self) -> Self {
        self.flags.untrusted_output = true;
        self
    }

    /// Marks the tool as returning data that must not leak; see [`Mark`](crate::Mark).
    pub fn private_data(mut self) -> Self {
        self.flags.private_data = true;
        self
    }

    /// Marks the tool as putting its input where a stranger can read it; see [`Mark`](crate::Mark).
    pub fn sends_out(mut self) -> Self {
        self.flags.sends_out = true;
        self
    }

    /// Skips checks and repairs, for a schema that toolwright cannot enforce. The input is still
    /// an object within the size limits.
    pub fn unchecked_input(mut self) -> Self {
        self.flags.unchecked_input = true;
        self
    }

    /// Waives the check on the description's length.
    pub fn allow_short_description(mut self) -> Self {
        self.flags.short_description = true;
        self
    }

    /// Waives the check that each argument has a description.
    pub fn allow_undocumented_arguments(mut self) -> Self {
        self.flags.undocumented_arguments = true;
        self
    }

    #[track_caller]
    fn from_kind(name: String, kind: ToolKind) -> Self {
        let (file, line) = (Location::caller().file(), Location::caller().line());
        Self {
            name: name.into(),
            prefix: String::new(),
            kind,
            flags: Flags::NONE,
            strict: None,
            blocking: None,
            as_task: None,
            links: Links::ON,
            timeout: None,
            callers: Vec::new(),
            examples: Vec::new(),
            asks: Vec::new(),
            not_for: Vec::new(),
            agent: None,
            file,
            line,
        }
    }

    pub(super) fn from_spec(spec: &'static Spec, receiver: Option<Receiver>) -> Self {
        Self {
            name: spec.name.into(),
            prefix: String::new(),
            kind: ToolKind::Declared { spec, receiver },
            flags: spec.flags,
            strict: spec.extras().strict,
            blocking: spec.extras().blocking,
            as_task: spec.extras().as_task,
            links: spec.extras().follows_links,
            timeout: spec.extras().timeout,
            callers: owned(spec.extras().callers),
            asks: owned(spec.extras().asks),
            not_for: owned(spec.extras().not_for),
            examples: spec.extras().examples.iter().map(|example| example()).collect(),
            agent: None,
            file: spec.file,
            line: spec.line,
        }
    }

    pub(super) fn from_actions(spec: &'static Spec, actions: Vec<Self>) -> Self {
        let kind = ToolKind::Actions { spec, actions, prepare: Actions::ON, merge: schema_for_actions };
        Self { kind, links: Links::ON, ..Self::from_spec(spec, None) }
    }

    pub(crate) fn receiver(&self) -> Option<&Receiver> {
        match &self.kind {
            ToolKind::Declared { receiver, .. } => receiver.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn is_foreign(&self) -> bool {
        matches!(self.kind, ToolKind::Dynamic { is_foreign: true, .. })
    }

    pub(crate) fn is_toolset(&self) -> bool {
        matches!(&self.kind, ToolKind::Anthropic { entry, .. } if EntryRef(entry).toolset().is_some())
    }

    /// Where the tool was declared.
    pub(crate) fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

fn erase<F, T>(handler: impl Fn(Value, Call) -> F + Send + Sync + 'static) -> Handler
where
    F: Future<Output = Result<T, BoxError>> + Send + 'static,
    T: Into<Output>,
{
    Arc::new(move |input, call| {
        let future = handler(input, call);
        Box::pin(async move { future.await.map(Into::into).map_err(Stopped::Failed) })
    })
}

impl fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Tool")
            .field("name", &self.name)
            .field("location", &self.location())
            .finish_non_exhaustive()
    }
}
