//! Groups of tools.

use std::sync::Arc;

use super::declaration::{Tool, ToolKind};
use super::linked::AsTask;
use super::receiver::Receiver;
use super::support::{Block, OneToolboxBlockWithoutPart as Methods, Spec};

/// A group of tools, from [`tools!`](crate::tools!), [`registered`](crate::registered), `into_tools`
/// or an iterator.
///
/// ```
/// # use toolwright::{ToolSearch, Toolbox, tool, tools};
/// # #[tool(allow(short_description))] fn list_issues() {}
/// # #[tool(allow(short_description))] fn close_issue() {}
/// let toolbox = Toolbox::builder()
///     .tools(tools![list_issues, close_issue].prefix("github_").defer_loading())
///     .tool_search(ToolSearch::Bm25)
///     .build()?;
/// # Ok::<(), toolwright::BuildError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Tools {
    pub(crate) tools: Vec<Tool>,
    /// Set by a `registered()` that found nothing, for `build()` to report.
    pub(crate) is_empty_registry: bool,
}

impl Tools {
    /// Puts `prefix` before each name, except those that Anthropic fixes.
    pub fn prefix(mut self, prefix: &str) -> Self {
        for tool in self.tools.iter_mut().filter(|tool| !matches!(tool.kind, ToolKind::Anthropic { .. })) {
            tool.name.to_mut().insert_str(0, prefix);
            tool.prefix.insert_str(0, prefix);
        }
        self
    }

    /// Hides each tool from the model until a search or a tool reference loads it.
    pub fn defer_loading(self) -> Self {
        self.map(Tool::defer_loading)
    }

    /// Keeps the tools for which `keep` is true.
    pub fn filter(mut self, keep: impl FnMut(&Tool) -> bool) -> Self {
        self.tools.retain(keep);
        self
    }

    /// Changes each tool, as in `.map(Tool::approval)`.
    pub fn map(mut self, change: impl FnMut(Tool) -> Tool) -> Self {
        self.tools = self.tools.into_iter().map(change).collect();
        self
    }
}

impl From<Tool> for Tools {
    fn from(tool: Tool) -> Self {
        vec![tool].into()
    }
}

impl From<Vec<Tool>> for Tools {
    fn from(tools: Vec<Tool>) -> Self {
        Self { tools, is_empty_registry: false }
    }
}

impl<const N: usize> From<[Tool; N]> for Tools {
    fn from(tools: [Tool; N]) -> Self {
        Vec::from(tools).into()
    }
}

impl FromIterator<Tool> for Tools {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        Vec::from_iter(tools).into()
    }
}

impl Extend<Tool> for Tools {
    fn extend<I: IntoIterator<Item = Tool>>(&mut self, tools: I) {
        self.tools.extend(tools);
    }
}

impl IntoIterator for Tools {
    type Item = Tool;
    type IntoIter = std::vec::IntoIter<Tool>;

    fn into_iter(self) -> Self::IntoIter {
        self.tools.into_iter()
    }
}

/// Gives `into_tools` to an `Arc` of a [`#[toolbox]`](macro@crate::toolbox) type.
///
/// It is already in scope in the module of the `impl` block. A plain value needs no import anywhere.
pub trait IntoTools {
    /// The `#[tool]` methods of the shared value, to give to a toolbox.
    fn into_tools(self) -> Tools;
}

impl<T: Methods> IntoTools for Arc<T> {
    fn into_tools(self) -> Tools {
        // If a method takes `&mut self`, `build()` says that it cannot.
        tools_in(T::BLOCK, &Receiver::shared(self))
    }
}

/// The tools of these functions.
pub fn tools(specs: &[&'static Spec]) -> Tools {
    specs.iter().map(|spec| Tool::from_spec(spec, None)).collect()
}

/// The tools of a `#[toolbox]` value.
pub fn tools_of<T: Methods>(value: T) -> Tools {
    let receiver = if mutates(T::BLOCK) { Receiver::exclusive(value) } else { Receiver::shared(Arc::new(value)) };
    tools_in(T::BLOCK, &receiver)
}

fn mutates(block: &Block) -> bool {
    block.specs.iter().any(|spec| spec.extras().is_mutating) || block.parts.iter().any(|part| mutates(part))
}

fn tools_in(block: &Block, receiver: &Receiver) -> Tools {
    let mut tools: Vec<Tool> = block.specs.iter().map(|spec| Tool::from_spec(spec, Some(receiver.clone()))).collect();
    if receiver.queue.is_some() {
        for tool in &mut tools {
            tool.as_task = AsTask::ON;
        }
    }
    if let Some(whole) = block.whole {
        tools = vec![Tool::from_actions(whole, tools)];
    }
    for part in block.parts {
        tools.extend(tools_in(part, receiver));
    }
    tools.into()
}

/// The [`Tools`] of the given [`#[tool]`](macro@crate::tool) functions, by path.
///
/// ```
/// # use toolwright::{Toolbox, tool, tools};
/// # #[tool(allow(short_description))] fn get_weather() {}
/// # mod flights { #[toolwright::tool(allow(short_description))] pub fn search() {} }
/// let toolbox = Toolbox::new(tools![get_weather, flights::search])?;
/// # Ok::<(), toolwright::BuildError>(())
/// ```
#[macro_export]
macro_rules! tools {
    ($($function:path),* $(,)?) => {
        $crate::__private::tools(&[$(<$function as $crate::__private::Declared>::SPEC),*])
    };
}
