//! Notices from the usage that a server has dropped part of a request.

use toolwright_core::internal::wire::{Kind, Role};

use super::attempt::Attempt;
use crate::conversation::Part;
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
    if !attempt.target.profile.trims_silently || counted < MIN_TOKENS {
        return false;
    }
    let parts = attempt.draft.view.parts();
    let least = size.tokens.saturating_sub(uncertain_tokens(&parts));
    let has_not_grown = attempt.measure.is_some_and(|last| {
        let growth = size.tokens.saturating_sub(last.estimate).saturating_sub(uncertain_tokens(last_turn(&parts)));
        growth >= MIN_GROWTH && counted <= last.tokens + growth / 8 && counted < least + least / 2
    });
    // Text with much padding can be counted this low too, so it does not outweigh the program's word.
    let is_far_too_low = least > MIN_WINDOW && counted < least / 2 && !attempt.settings.has_context_window();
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

/// A server's template may leave out the reasoning of earlier turns, and a file's tokens differ much between models.
fn uncertain_tokens(parts: &[Part<'_>]) -> u64 {
    let is_uncertain = |part: &&Part<'_>| part.kind == Kind::Thinking || part.size.files > 0;
    parts.iter().filter(is_uncertain).map(|part| part.size.tokens).sum()
}

/// All that follows the question which the latest reply belongs to.
fn last_turn<'p, 'a>(parts: &'p [Part<'a>]) -> &'p [Part<'a>] {
    let reply = parts.iter().rposition(|part| part.role == Role::Assistant).unwrap_or(0);
    let question = parts[..reply].iter().rposition(|part| part.role == Role::User && part.kind != Kind::Result);
    &parts[question.map_or(0, |question| question + 1)..]
}
