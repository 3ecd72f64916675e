//! Chooses between believing a refusal, sending again, guessing and giving up.

use std::collections::VecDeque;

use super::facts::{self, can_drop_container};
use super::remedies::{self, Remedy};
use crate::runner::attempt::Attempt;
use crate::transport::TransportError;
use crate::wire::anthropic::feature::Features;
use crate::wire::anthropic::refusal::Cause;
use crate::wire::anthropic::size::Size;

/// How many changed requests may follow the first.
const MAX_CHANGES: usize = 8;
/// After this many, a refusal counts as repeated, though its words keep changing.
const MAX_RESENDS: usize = 3;
/// A server that names one block at a time gets this many tries more, and so do changes that lead to no new request.
const MAX_EXTRA_STEPS: usize = 100;

pub(in crate::runner) struct Refused<'e> {
    pub(in crate::runner) error: &'e TransportError,
    /// Of the request.
    pub(in crate::runner) size: Size,
    /// `false` if the last change has only led to a request that was refused before.
    pub(in crate::runner) was_sent: bool,
}

#[derive(PartialEq)]
pub(in crate::runner) enum Next {
    /// The attempt has been changed.
    Changed,
    /// Wait, and send the same request.
    Resend,
    /// The request has tried without the chat's guess, which is needed after all.
    KeepGuess,
}

#[derive(Default)]
pub(in crate::runner) struct Recovery<'a> {
    changes: usize,
    extra_steps: usize,
    first: Option<TransportError>,
    /// The refusals that have come before, by their fingerprints.
    seen: Vec<u64>,
    /// Those that removing the features which they named has not cured.
    misnamed: Vec<u64>,
    named_places: Vec<Cause>,
    trial: Option<Trial<'a>>,
    search: Option<Search<'a>>,
}

/// A change that is taken back if the same refusal returns.
struct Trial<'a> {
    refusal: u64,
    before: Attempt<'a>,
    drops_features: bool,
}

/// The guesses at a refusal that names no cause. They are tried one at a time, the least harmful first.
struct Search<'a> {
    /// What each starts from.
    start: Attempt<'a>,
    error: TransportError,
    remedies: VecDeque<Remedy>,
}

impl<'a> Recovery<'a> {
    /// `Err` is the error to end with.
    pub(in crate::runner) fn answer(
        &mut self,
        attempt: &mut Attempt<'a>,
        refused: &Refused<'_>,
    ) -> Result<Next, TransportError> {
        let (error, cause, refusal) = (refused.error, refused.error.reading(), refused.error.refusal().fingerprint());
        self.take_back_trial(attempt, refusal, refused.was_sent);
        let named =
            if self.misnamed.contains(&refusal) { Features::default() } else { facts::named_features(attempt, error) };
        let was_cured = attempt.probation.has_cured(refusal);
        if named.is_empty() && !was_cured && !self.may_be_cured(attempt, &cause, error) {
            return Err(self.error_to_return(error));
        }
        self.first.get_or_insert_with(|| error.clone());
        // A fact costs one changed request, and is taken back if that meets the same refusal.
        if refused.was_sent && self.changes < MAX_CHANGES {
            let before = attempt.clone();
            if facts::believe(attempt, error, named, refused.size) {
                self.trial = Some(Trial { refusal, before, drops_features: !named.is_empty() });
                self.changes += 1;
                return Ok(Next::Changed);
            }
        }
        // The refusal has repeated before, so it need not again.
        if was_cured {
            return Ok(Next::KeepGuess);
        }
        if self.note_if_first(error) {
            return Ok(Next::Resend);
        }
        // From here on it has repeated.
        if matches!(cause, Cause::Throttled | Cause::Unavailable) && !may_be_container(attempt, error) {
            return Err(error.clone());
        }
        if attempt.probation.is_trying_without() {
            return Ok(Next::KeepGuess);
        }
        self.count_step(&cause, refused)?;
        attempt.begin_guess(refusal);
        if !named.is_empty() {
            self.trial = Some(Trial { refusal, before: attempt.clone(), drops_features: true });
            remedies::drop_features(attempt, named);
        } else if !remedies::apply_stated_cause(
            attempt,
            &cause,
            error,
            refused.size,
            self.changes,
            self.changes + 1 >= MAX_CHANGES,
        ) {
            self.search(attempt, &cause, error)?;
        }
        Ok(Next::Changed)
    }

    /// Records a refusal, and returns whether it is new, so that the same request is to go again.
    pub(in crate::runner) fn note_if_first(&mut self, error: &TransportError) -> bool {
        let refusal = error.refusal().fingerprint();
        let is_first = !self.seen.contains(&refusal) && self.seen.len() < MAX_RESENDS;
        if is_first {
            self.seen.push(refusal);
        }
        is_first
    }

    /// Whether the refusal is about a feature that the request can do without.
    pub(in crate::runner) fn names_feature(&self, attempt: &Attempt<'a>, error: &TransportError) -> bool {
        !self.misnamed.contains(&error.refusal().fingerprint()) && !facts::named_features(attempt, error).is_empty()
    }

    /// Whether it is trying guesses at a refusal that gives no cause.
    pub(in crate::runner) fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// For when the attempt has been started anew.
    pub(in crate::runner) fn forget_attempts(&mut self) {
        (self.trial, self.search) = (None, None);
    }

    /// An error that is not the server's says less than the refusal before it.
    fn error_to_return(&self, error: &TransportError) -> TransportError {
        let is_the_servers = error.status().is_some() || error.error_cause().is_some();
        match &self.first {
            Some(first) if !is_the_servers => first.clone(),
            _ => error.clone(),
        }
    }

    fn take_back_trial(&mut self, attempt: &mut Attempt<'a>, refusal: u64, was_sent: bool) {
        let Some(trial) = self.trial.take().filter(|trial| trial.refusal == refusal) else { return };
        if trial.drops_features {
            self.misnamed.push(refusal);
        }
        if trial.drops_features || !was_sent {
            *attempt = trial.before;
        }
    }

    fn may_be_cured(&self, attempt: &Attempt<'a>, cause: &Cause, error: &TransportError) -> bool {
        match cause {
            Cause::Account | Cause::Lacks(_) => false,
            _ if facts::stated_output_limit(attempt, error).is_some() => true,
            // One of our own guesses may have caused it.
            Cause::Settings => self.search.is_some() && error.refusal().is_bad_request(),
            // A transport does not retry these under the status of a bad request.
            Cause::Throttled | Cause::Unavailable => {
                error.refusal().is_bad_request() || may_be_container(attempt, error)
            }
            Cause::Blocks(paths) => self.search.is_some() || remedies::can_set_aside(attempt, paths),
            // Its type does not blame the request, so it is sent again only if a guess could follow.
            Cause::Unknown if !error.refusal().may_be_about_a_field() => {
                self.search.is_some() || remedies::has_remedy(attempt, error)
            }
            _ => true,
        }
    }

    fn count_step(&mut self, cause: &Cause, refused: &Refused<'_>) -> Result<(), TransportError> {
        let names_new_place = matches!(cause, Cause::Blocks(_)) && !self.named_places.contains(cause);
        if names_new_place {
            self.named_places.push(cause.clone());
        }
        let is_extra = !refused.was_sent || self.changes >= MAX_CHANGES && names_new_place;
        let (count, limit) =
            if is_extra { (&mut self.extra_steps, MAX_EXTRA_STEPS) } else { (&mut self.changes, MAX_CHANGES) };
        if *count >= limit {
            return Err(self.search.as_ref().map_or(refused.error, |search| &search.error).clone());
        }
        *count += 1;
        Ok(())
    }

    fn search(
        &mut self,
        attempt: &mut Attempt<'a>,
        cause: &Cause,
        error: &TransportError,
    ) -> Result<(), TransportError> {
        let tries = MAX_CHANGES + 1 - self.changes;
        let search = self.search.get_or_insert_with(|| Search {
            remedies: remedies::remedies(attempt, cause, error, tries).into(),
            start: attempt.clone(),
            error: error.clone(),
        });
        // The last try is for the last remedy, which holds the others.
        let remedy = if tries <= 1 { search.remedies.pop_back() } else { search.remedies.pop_front() };
        let remedy = remedy.ok_or_else(|| search.error.clone())?;
        *attempt = search.start.clone();
        remedies::apply(attempt, remedy, search.error.message());
        Ok(())
    }
}

/// The API can fail like this for a container that has gone.
fn may_be_container(attempt: &Attempt<'_>, error: &TransportError) -> bool {
    error.status() == Some(500) && can_drop_container(attempt)
}
