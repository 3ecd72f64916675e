//! What the advice is made of.

use std::fmt;

/// One finding of [`Toolbox::advice`](crate::Toolbox::advice). `Display` writes it with its suggestion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    kind: AdviceKind,
    tool: Option<String>,
    message: String,
}

/// What an [`Advice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AdviceKind {
    /// The name does not say what the tool does.
    VagueName,
    /// Two descriptions share most of their words.
    OverlappingDescriptions,
    /// So many tools are loaded that tool search would pay.
    ManyTools,
    /// Tools are deferred, and no search tool can load them.
    NoToolSearch,
    /// Fields inside an argument have no description.
    UndocumentedFields,
    /// The size of a definition, which every request pays for. Each tool has one.
    Size,
    /// A [foreign](crate::Tool::foreign) tool's description is short.
    ShortDescription,
    /// A foreign tool has a constraint that toolwright cannot enforce, so only the tool itself can.
    Unchecked,
    /// A description links to a tool that is not in this toolbox.
    BrokenLink,
    /// A description never says when to use the tool.
    NoWhenToUse,
    /// The description of a string lists its few values, which an enum would enforce.
    ListedValues,
    /// A required argument is described as optional.
    RequiredButOptional,
    /// The input is nested, and the tool has no example.
    NoExample,
    /// Several tools act on one thing, and could be one tool with actions.
    Siblings,
    /// There are many tools, and their names do not say what they belong to.
    NoNamespace,
    /// A strict schema has names or values that look like health data. The API caches it apart from messages.
    HealthData,
    /// By its words, one of a tool's asks ranks another tool first. Found only with the feature `search`.
    AskFitsAnother,
    /// By its words, one of a tool's `not_for` ranks this tool first. Found only with the feature `search`.
    NotForFitsBest,
}

impl Advice {
    /// What the finding is about.
    pub fn kind(&self) -> AdviceKind {
        self.kind
    }

    /// The tool, unless the finding is about the whole toolbox.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    pub(in crate::toolbox) fn message(&self) -> &str {
        &self.message
    }

    pub(super) fn new(kind: AdviceKind, tool: Option<&str>, message: String) -> Self {
        Self { kind, tool: tool.map(str::to_owned), message }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(tool) = &self.tool {
            write!(formatter, "tool `{tool}`: ")?;
        }
        formatter.write_str(&self.message)
    }
}
