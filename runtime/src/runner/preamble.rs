//! What follows from a runner's tools and fields. It is the same for every request, so it is worked out once.

use toolwright_core::internal::ToolboxExt;
use toolwright_core::internal::util::Fnv;
use toolwright_core::internal::wire::{Citations, EntryRef, MAX_BREAKPOINTS};
use toolwright_core::{CacheTtl, Toolbox};

use crate::conversation::{Conversation, Trims};
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::prefix::{add_entry, prefix_hash};
use crate::wire::anthropic::size::Size;
use crate::wire::anthropic::transcript::last_turn_start;

pub(super) struct Preamble {
    pub(super) size: Size,
    /// The cache breakpoints that the program has set outside the messages.
    pub(super) breakpoints: usize,
    /// What the request demands, whatever the history has.
    pub(super) citations: Citations,
    /// Why the API would refuse every request.
    pub(super) fault: Option<String>,
    pub(super) has_background_tools: bool,
    pub(super) has_builtin_tools: bool,
    pub(super) has_local_search: bool,
    pub(super) page_bytes: Option<usize>,
    hash: Fnv,
}

impl Preamble {
    pub(super) fn new(body: &Body, toolbox: &Toolbox, page_bytes: Option<usize>) -> Self {
        let tools = toolbox.definitions();
        let breakpoints = body.breakpoints(tools);
        let mut citations = Citations::default();
        if body.output_schema().is_some() {
            citations = Citations::all(false);
        } else if tools.iter().any(|tool| EntryRef(tool).is_web_search()) {
            citations.search_results = Some(true);
        }
        Self {
            size: body.size(tools),
            breakpoints: breakpoints.len(),
            citations,
            fault: check_breakpoints(&breakpoints)
                .and_then(|()| body.output_schema().map_or(Ok(()), |schema| toolbox.check_output_schema(schema)))
                .err(),
            has_background_tools: toolbox.has_background_tools(),
            has_builtin_tools: tools.iter().any(|entry| toolbox.behind_builtin(entry).is_some()),
            has_local_search: toolbox.has_local_search(),
            page_bytes,
            hash: prefix_hash(tools, body.system()),
        }
    }

    /// Of what the conversation's thinking is bound to. A deferred tool counts once the model has seen it.
    /// If the runner loads tools itself, each search may change `tools`.
    pub(super) fn prefix_hash(
        &self,
        body: &Body,
        toolbox: &Toolbox,
        trims: &Trims,
        loads_tools_itself: bool,
        conversation: &mut Conversation,
    ) -> String {
        let seen = last_turn_start(conversation.messages());
        let first = trims.tools.as_ref().map(|tools| tools.first.clone());
        let (tools, mut hash) = match &first {
            Some(first) => (first.as_slice(), prefix_hash(first, body.system())),
            None => (toolbox.definitions(), self.hash),
        };
        for name in conversation.index().references_before(seen) {
            if let Some(tool) = tools.iter().find(|tool| EntryRef(tool).name() == Some(name)) {
                add_entry(&mut hash, tool);
            }
        }
        if loads_tools_itself {
            hash.write(&format!("{} found", conversation.index().reference_count()));
        }
        // Another size changes the preview of every large result.
        if let Some(bytes) = self.page_bytes {
            hash.write(&format!("pages of {bytes}"));
        }
        write_hash(hash.finish())
    }
}

pub(super) fn write_hash(hash: u64) -> String {
    format!("{hash:016x}")
}

fn check_breakpoints(breakpoints: &[CacheTtl]) -> Result<(), String> {
    if breakpoints.len() > MAX_BREAKPOINTS {
        return Err(format!(
            "the tools, `system` and the request's own `cache_control` set {} cache breakpoints, and the API allows \
             {MAX_BREAKPOINTS}; remove some",
            breakpoints.len()
        ));
    }
    if !breakpoints.is_sorted_by_key(|ttl| *ttl != CacheTtl::OneHour) {
        return Err("a cache breakpoint of 1h follows one of 5m, in the order tools, `system`, the request's own \
                    `cache_control`; give the earlier one 1h too"
            .into());
    }
    Ok(())
}
