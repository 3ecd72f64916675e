//! Makes the links in a tool's docs follow the real names of the tools that they point at.

use std::collections::HashMap;

use serde_json::Value;

use crate::rules::docs::{Link, function_path};
use crate::schema::rewrite_descriptions;
use crate::tool::support::{Doc, Parameter, Spec};
use crate::tool::{Tool, ToolKind};

/// A tool or an action, as a link can name it.
struct LinkTarget {
    tool: String,
    action: Option<String>,
    prefix: String,
    /// The function's path, if it is known.
    path: &'static str,
    location: String,
}

/// By the last part of a function's path, and by a tool's name before any prefix.
struct Targets(HashMap<String, Vec<LinkTarget>>);

/// The links of one tool or action.
#[derive(Default)]
struct Resolved {
    /// The text of a link, and what takes its place.
    replacements: Vec<(String, String)>,
    /// The real name of each tool that is linked to, or the path of a link that leads nowhere.
    names: Vec<String>,
}

/// Rewrites one tool's description and schema, and returns the [`names`](Resolved::names) that it links to.
pub(crate) type FollowLinks = Box<dyn Fn(&Tool, &mut String, Option<&mut Value>) -> Vec<String>>;

pub(crate) fn link_follower(tools: &[Tool]) -> FollowLinks {
    let targets = Targets::new(tools);
    Box::new(move |tool, description, schema| {
        let links = targets.resolve(tool);
        if !links.replacements.is_empty() {
            links.apply(description);
            if let Some(schema) = schema {
                rewrite_descriptions(schema, &|text| links.apply(text));
            }
        }
        links.names
    })
}

impl Targets {
    fn new(tools: &[Tool]) -> Self {
        let mut targets: HashMap<String, Vec<LinkTarget>> = HashMap::new();
        for tool in tools {
            let actions = if let ToolKind::Actions { actions, .. } = &tool.kind { actions.as_slice() } else { &[] };
            for (own, action) in
                [(tool, None)].into_iter().chain(actions.iter().map(|action| (action, Some(action.name()))))
            {
                let path = if let ToolKind::Declared { spec, .. } = &own.kind { spec.extras().function } else { "" };
                let mut keys = vec![own.name().get(own.prefix.len()..).unwrap_or_default(), last_of(path)];
                keys.dedup();
                for key in keys.into_iter().filter(|key| !key.is_empty()) {
                    let (prefix, action) = (tool.prefix.clone(), action.map(str::to_owned));
                    let target =
                        LinkTarget { tool: tool.name().to_owned(), action, prefix, path, location: own.location() };
                    targets.entry(key.to_owned()).or_default().push(target);
                }
            }
        }
        Self(targets)
    }

    /// `tool` may be an action, under the name and the prefix of its tool.
    fn resolve(&self, tool: &Tool) -> Resolved {
        let mut resolved = Resolved::default();
        for (text, path) in links_of(tool) {
            let Some(target) = self.best(tool, &path) else {
                resolved.names.push(path);
                continue;
            };
            let quote = if text.starts_with('`') { "`" } else { "" };
            let name = match &target.action {
                Some(action) if target.tool == tool.name() => action,
                Some(action) => {
                    resolved.replacements.push((text.clone(), format!("`{}` with the action `{action}`", target.tool)));
                    &target.tool
                }
                None => &target.tool,
            };
            // Text that names the tool already stays as it is, and so does the definition.
            if function_path(&text).map(last_of) != Some(name) {
                resolved.replacements.push((text, format!("{quote}{name}{quote}")));
            }
            resolved.names.push(target.tool.clone());
        }
        resolved
    }

    /// The nearest target, unless two are as near.
    fn best(&self, from: &Tool, path: &str) -> Option<&LinkTarget> {
        let module = path.rsplit("::").nth(1).filter(|module| module.starts_with(char::is_lowercase));
        let module = module.filter(|module| !["self", "super", "crate"].contains(module));
        let file = |location: &str| location.rsplit_once(':').map(|(file, _)| file.to_owned());
        let nearness = |target: &LinkTarget| {
            let by_module = match (module, target.path.rsplit("::").nth(1)) {
                (Some(wanted), Some(own)) if wanted == own => 1,
                (Some(_), Some(_)) => -1,
                _ => 0,
            };
            let is_own_action = target.action.is_some() && target.tool == from.name();
            let is_near = file(&target.location) == file(&from.location());
            (by_module, target.prefix == from.prefix, is_own_action, is_near, last_of(target.path) == last_of(path))
        };
        let candidates = self.0.get(last_of(path))?;
        let best = candidates.iter().map(nearness).max()?;
        let mut nearest = candidates.iter().filter(|target| nearness(target) == best);
        let first = nearest.next()?;
        if nearest.next().is_some() { None } else { Some(first) }
    }
}

impl Resolved {
    /// In one pass, so that a new name is never taken for another link.
    fn apply(&self, text: &mut String) {
        let is_word = |char: char| char.is_alphanumeric() || char == '_';
        let mut linked = String::new();
        let mut rest = text.as_str();
        while let Some(next) = rest.chars().next() {
            let is_here = |(old, _): &&(String, String)| {
                !linked.ends_with(is_word)
                    && rest.strip_prefix(old.as_str()).is_some_and(|after| !after.starts_with(is_word))
            };
            let (length, new) = match self.replacements.iter().find(is_here) {
                Some((old, new)) => (old.len(), new.as_str()),
                None => (next.len_utf8(), &rest[..next.len_utf8()]),
            };
            linked.push_str(new);
            rest = &rest[length..];
        }
        *text = linked;
    }
}

fn last_of(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or_default()
}

fn links_of(tool: &Tool) -> Vec<Link> {
    match &tool.kind {
        ToolKind::Declared { spec, .. } | ToolKind::Actions { spec, .. } => links_in_spec(spec),
        ToolKind::Dynamic { description, is_foreign: false, .. } => links_as_written(description),
        _ => Vec::new(),
    }
}

fn links_in_spec(spec: &Spec) -> Vec<Link> {
    let mut links: Vec<Link> =
        spec.extras().links.iter().map(|(text, path)| ((*text).to_owned(), (*path).to_owned())).collect();
    match spec.description {
        Doc::Text(text) => links.extend(links_as_written(text)),
        Doc::Markdown(cleaned) => links.extend(cleaned().links),
    }
    for parameter in spec.parameters {
        if let Parameter::Property(property) = parameter {
            links.retain(|(_, path)| !property.is_named(path));
        }
    }
    links
}

/// In a description that is sent as it was written, with its brackets.
fn links_as_written(text: &str) -> Vec<Link> {
    let labels = text.split("[`").skip(1).filter_map(|rest| Some(rest.split_once("`]")?.0));
    labels.filter_map(|label| Some((format!("`{label}`"), function_path(label)?.to_owned()))).collect()
}
