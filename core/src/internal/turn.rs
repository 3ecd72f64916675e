//! What the loop does with a turn: it drives the calls itself, so that it can save between their steps.

use std::sync::Arc;

use crate::content::ToolCall;
use crate::tool::AsTask;
use crate::toolbox::{RunLimits, Toolbox};
use crate::turn::{Driver, PausedTurn, RespondError, Turn};

pub trait TurnExt {
    fn toolbox(&self) -> &Toolbox;
    fn set_toolbox(&mut self, toolbox: Toolbox);
    fn set_limits(&mut self, limits: RunLimits);
    fn set_reaches_sub_agents(&mut self, reaches: bool);
    /// The tools that are hidden or switched off. `None` unless that holds for sub-agents too.
    fn withheld_from_sub_agents(&self) -> Option<Vec<String>>;
    /// Refuses a disabled name that matches no tool.
    fn check(&self) -> Result<(), RespondError>;
    /// Refuses an allowed call that cannot run here.
    fn check_resume(&self, paused: &PausedTurn) -> Result<(), RespondError>;
    fn driver(self, calls: Vec<ToolCall<'_>>, has_pending_server_call: bool) -> Driver<'_>;
    fn resuming_driver(self, paused: PausedTurn) -> Driver<'static>;
}

impl TurnExt for Turn {
    fn toolbox(&self) -> &Toolbox {
        &self.toolbox
    }

    fn set_toolbox(&mut self, toolbox: Toolbox) {
        self.toolbox = toolbox;
    }

    fn set_limits(&mut self, limits: RunLimits) {
        self.scope.limits = Some(Arc::new(limits));
        self.scope.as_task = AsTask::ON;
    }

    fn set_reaches_sub_agents(&mut self, reaches: bool) {
        self.scope.reaches_sub_agents = reaches;
    }

    fn withheld_from_sub_agents(&self) -> Option<Vec<String>> {
        if self.scope.reaches_sub_agents {
            Some([&self.toolbox.0.withheld[..], &self.scope.disabled].concat())
        } else {
            None
        }
    }

    fn check(&self) -> Result<(), RespondError> {
        self.check_disabled()
    }

    fn check_resume(&self, paused: &PausedTurn) -> Result<(), RespondError> {
        self.check_allowed_calls(paused)
    }

    fn driver(self, calls: Vec<ToolCall<'_>>, has_pending_server_call: bool) -> Driver<'_> {
        self.drive(calls, has_pending_server_call)
    }

    fn resuming_driver(self, paused: PausedTurn) -> Driver<'static> {
        self.drive_paused(paused)
    }
}
