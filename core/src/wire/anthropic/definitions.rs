//! The entries of a request's `tools`: writing ours, and reading those that the program wrote.

use serde_json::{Value, json};

use crate::content::{CacheTtl, Definition, DefinitionKind, ToolSearch};
use crate::rules::names::{DIRECT_CALLER, is_tool_name};
use crate::util::json::{elements, field, is_blank, members, object, type_of};

pub const MAX_BREAKPOINTS: usize = 4;

/// The client tools whose schemas Anthropic defines.
#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    Bash,
    TextEditor,
    Memory,
    Computer,
    Browser,
}

impl Builtin {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "bash" => Some(Self::Bash),
            "str_replace_based_edit_tool" => Some(Self::TextEditor),
            "memory" => Some(Self::Memory),
            _ => None,
        }
    }

    pub(crate) fn entry(self) -> Value {
        match self {
            Self::Bash => json!({ "type": "bash_20250124", "name": "bash" }),
            Self::TextEditor => json!({ "type": "text_editor_20250728", "name": "str_replace_based_edit_tool" }),
            Self::Memory => json!({ "type": "memory_20250818", "name": "memory" }),
            Self::Computer => json!({ "type": "computer_toolset_20260801" }),
            Self::Browser => json!({ "type": "browser_toolset_20260801" }),
        }
    }
}

pub(crate) fn tool_search_entry(search: ToolSearch) -> Value {
    let name = match search {
        ToolSearch::Regex => "tool_search_tool_regex",
        ToolSearch::Bm25 => "tool_search_tool_bm25",
    };
    json!({ "type": format!("{name}_20251119"), "name": name })
}

pub(crate) fn write_definition(definition: Definition) -> Value {
    let Definition { name, kind, options } = definition;
    let mut wire = match kind {
        DefinitionKind::Raw(entry) if entry.is_object() => entry,
        DefinitionKind::Raw(_) => object([("name", name.into())]),
        DefinitionKind::Function { description, schema } => {
            let mut wire = object([("name", name.into())]);
            if !is_blank(&description) {
                wire["description"] = description.into();
            }
            wire["input_schema"] = schema;
            wire
        }
    };
    let switches = [
        ("strict", options.strict),
        ("defer_loading", options.defer_loading),
        ("eager_input_streaming", options.eager_input_streaming),
    ];
    for (key, is_on) in switches {
        if is_on {
            wire[key] = true.into();
        }
    }
    if !options.callers.is_empty() {
        wire["allowed_callers"] = options.callers.into();
    }
    if !options.examples.is_empty() {
        wire["input_examples"] = options.examples.into();
    }
    if let Some(ttl) = options.cache {
        set_breakpoint(&mut wire, ttl);
    }
    wire
}

pub(crate) fn set_breakpoint(entry: &mut Value, ttl: CacheTtl) {
    entry["cache_control"] = cache_control(ttl);
}

pub fn cache_control(ttl: CacheTtl) -> Value {
    match ttl {
        CacheTtl::FiveMinutes => object([("type", "ephemeral".into())]),
        CacheTtl::OneHour => object([("type", "ephemeral".into()), ("ttl", "1h".into())]),
    }
}

/// A view of one entry in `tools`.
#[derive(Clone, Copy)]
pub struct EntryRef<'a>(pub &'a Value);

impl<'a> EntryRef<'a> {
    /// What the program wrote of a definition; nothing for a function.
    pub(crate) fn raw_part(definition: &'a Definition) -> Self {
        match &definition.kind {
            DefinitionKind::Raw(entry) => Self(entry),
            DefinitionKind::Function { .. } => Self(&Value::Null),
        }
    }

    pub fn name(self) -> Option<&'a str> {
        field(self.0, "name").as_str()
    }

    /// The name or, for an entry without one, the type.
    pub(crate) fn label(self) -> &'a str {
        self.name().unwrap_or(type_of(self.0))
    }

    /// The name by which a program knows it: that of a tool, of a toolset or of an MCP server.
    pub fn name_in_toolbox(self) -> &'a str {
        self.name().or(self.toolset()).or(field(self.0, "mcp_server_name").as_str()).unwrap_or(type_of(self.0))
    }

    pub(crate) fn strict_schema(self) -> Option<&'a Value> {
        if *field(self.0, "strict") == true { self.0.get("input_schema") } else { None }
    }

    /// `browser`, say, if this is a client toolset.
    pub(crate) fn toolset(self) -> Option<&'a str> {
        type_of(self.0).split_once("_toolset_").map(|(name, _)| name)
    }

    pub(crate) fn callers(self) -> Vec<String> {
        elements(&self.0["allowed_callers"]).iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// Whether something other than the schema may refuse a call that `earlier` took.
    pub(crate) fn may_refuse_calls_of(self, earlier: Self) -> bool {
        let callers =
            |entry: Self| if entry.callers().is_empty() { vec![DIRECT_CALLER.to_owned()] } else { entry.callers() };
        ["type", "configs", "default_config"].iter().any(|key| field(self.0, key) != field(earlier.0, key))
            || callers(earlier).iter().any(|caller| !callers(self).contains(caller))
    }

    pub(crate) fn has_type(self) -> bool {
        !type_of(self.0).is_empty()
    }

    pub(crate) fn schema(self) -> &'a Value {
        field(self.0, "input_schema")
    }

    /// Every field but the schema.
    pub(crate) fn other_fields(self) -> impl Iterator<Item = &'a str> {
        members(self.0).map(|(key, _)| key.as_str()).filter(|key| *key != "input_schema")
    }

    pub(crate) fn has_schema(self) -> bool {
        self.0.get("input_schema").is_some()
    }

    pub(crate) fn is_server_tool(self) -> bool {
        !matches!(type_of(self.0), "" | "custom" | "mcp_toolset") && self.name().is_none_or(is_tool_name)
    }

    pub(crate) fn is_tool_search(self) -> bool {
        type_of(self.0).starts_with("tool_search_tool")
    }

    pub fn is_web_search(self) -> bool {
        type_of(self.0).starts_with("web_search")
    }

    pub(crate) fn has_field_that_toolsets_refuse(self) -> bool {
        ["name", "strict", "input_examples", "defer_loading"].iter().any(|key| self.0.get(key).is_some())
    }

    /// Whether a member of this toolset is switched off.
    pub(crate) fn disables(self, member: &str) -> bool {
        self.0["configs"][member]["enabled"] == false
    }

    /// Whether the entry as a whole is marked as deferred.
    pub fn is_deferred(self) -> bool {
        *field(self.0, "defer_loading") == true
    }

    /// Whether the entry, or any tool that it stands for, is deferred.
    pub(crate) fn defers_any(self) -> bool {
        self.is_deferred() || self.defers_by_default() || self.has_member_deferring(true)
    }

    pub(crate) fn defers_all(self) -> bool {
        let is_deferred_toolset =
            self.toolset().is_some() && self.has_member_deferring(true) && !self.has_mixed_deferral();
        self.is_deferred() || is_deferred_toolset || self.defers_by_default() && !self.has_member_deferring(false)
    }

    /// Whether a client toolset defers some of its enabled members, and not all.
    pub(crate) fn has_mixed_deferral(self) -> bool {
        const OFF_BY_DEFAULT: [&str; 4] = ["file_upload", "javascript_exec", "read_console", "read_network"];
        let (mut deferred, mut loaded, mut listed) = (0, 0, 0);
        for (member, config) in members(&self.0["configs"]) {
            let is_on_by_default = !OFF_BY_DEFAULT.contains(&member.as_str());
            listed += usize::from(is_on_by_default);
            match (config["enabled"].as_bool().unwrap_or(is_on_by_default), config["defer_loading"] == true) {
                (true, true) => deferred += 1,
                (true, false) => loaded += 1,
                (false, _) => {}
            }
        }
        // A member that `configs` leaves out is loaded.
        let on_by_default = match type_of(self.0) {
            "computer_toolset_20260801" => 17,
            "browser_toolset_20260801" => 27,
            _ => 0,
        };
        deferred > 0 && (loaded > 0 || listed < on_by_default)
    }

    pub fn breakpoint(self) -> Option<CacheTtl> {
        let control = self.0.get("cache_control").filter(|control| !control.is_null())?;
        Some(if control["ttl"] == "1h" { CacheTtl::OneHour } else { CacheTtl::FiveMinutes })
    }

    fn defers_by_default(self) -> bool {
        self.0["default_config"]["defer_loading"] == true
    }

    fn has_member_deferring(self, defers: bool) -> bool {
        members(&self.0["configs"]).any(|(_, config)| config["defer_loading"] == defers)
    }
}
