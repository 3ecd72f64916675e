//! Notices from the usage that a server has dropped part of a request.

use toolwright_core::internal::wire::Kind;

use super::attempt::Attempt;
use crate::window::{Trim, TrimKind};

/// No server drops anything of a shorter request, and a gateway's made-up count is seldom higher.
const MIN_TOKENS: u64 = 1000;
/// Ollama's smallest default. Its windows are powers of two.
const MIN_WINDOW: u64 = 4096;
/// Less growth than this may be lost in rounding.
const MIN_GROWTH: u64 = 40;

/// `counted` is the server's count of the request. Returns whether something was dropped.
pub(super) fn notice(attempt: &mut Attempt<'_>, counted: u64) -> bool {
    let size = attempt.draft.size();
    // An image's tokens differ too much between models.
    if !attempt.target.profile.trims_silently || counted < MIN_TOKENS || size.files > 0 {
        return false;
    }
    // A server's template may leave out the reasoning of earlier turns.
    let parts = attempt.draft.view.parts();
    let reasoning: u64 = parts.iter().filter(|part| part.kind == Kind::Thinking).map(|part| part.size.tokens).sum();
    let least = size.tokens.saturating_sub(reasoning);
    let has_not_grown = attempt.measure.is_some_and(|last| {
        let growth = least.saturating_sub(last.estimate);
        growth >= MIN_GROWTH && counted <= last.tokens + growth / 8 && counted < least + least / 2
    });
    let is_far_too_low = least > MIN_WINDOW && counted < least / 2;
    let has_dropped = is_far_too_low || has_not_grown && counted > MIN_WINDOW / 2;
    if !has_dropped {
        return false;
    }
    let lost = attempt.limits().predict(size).saturating_sub(counted).max(MIN_GROWTH);
    attempt.draft.report.push(Trim::by_server(TrimKind::SilentlyDropped, lost as usize));
    let most = counted.max(attempt.server_limits.longest);
    attempt.narrow_window(most.checked_next_power_of_two().unwrap_or(most).max(MIN_WINDOW));
    true
}
