//! Two toolboxes on the same cases.

use std::fmt;

use super::scores::Scores;
use super::trial::Trial;

/// A difference that chance gives more often than this is within chance.
const SIGNIFICANCE: f64 = 0.05;

/// How a model did with two toolboxes. `Display` writes the verdict, and each case that changed.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub(super) before: Scores,
    pub(super) after: Scores,
}

impl Comparison {
    /// With the first toolbox.
    pub fn before(&self) -> &Scores {
        &self.before
    }

    /// With the second toolbox.
    pub fn after(&self) -> &Scores {
        &self.after
    }

    /// How often chance alone would give at least this difference in right tools. It is McNemar's exact test, in which
    /// only the cases that changed count.
    pub fn p_value(&self) -> f64 {
        let changed = self.changed().count();
        let gained = self.changed().filter(|trial| trial.has_right_tool()).count();
        // In logarithms, since a half to the power of a large count is 0.
        let (mut ln_chance, mut tail) = (changed as f64 * 0.5f64.ln(), 0.0);
        for heads in 0..=gained.min(changed - gained) {
            tail += ln_chance.exp();
            ln_chance += ((changed - heads) as f64 / (heads + 1) as f64).ln();
        }
        (2.0 * tail).min(1.0)
    }

    /// Whether the second toolbox is worse beyond chance, with a [`p_value`](Self::p_value) below 0.05. That takes at
    /// least six cases that changed.
    pub fn is_worse(&self) -> bool {
        self.p_value() < SIGNIFICANCE && self.after.right_tools() < self.before.right_tools()
    }

    /// As [`is_worse`](Self::is_worse), for better.
    pub fn is_better(&self) -> bool {
        self.p_value() < SIGNIFICANCE && !self.is_worse()
    }

    /// The second trial of each.
    fn changed(&self) -> impl Iterator<Item = &Trial> {
        let pairs = self.before.trials.iter().zip(&self.after.trials);
        pairs.filter(|(before, after)| before.has_right_tool() != after.has_right_tool()).map(|(_, after)| after)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after, cases) = (self.before.right_tools(), self.after.right_tools(), self.after.trials.len());
        let verdict = match (self.is_worse(), self.is_better()) {
            (true, _) => "The second is worse",
            (_, true) => "The second is better",
            _ => "The difference is within chance",
        };
        writeln!(
            formatter,
            "Right tool in {before} and then {after} of {cases} cases. {verdict} (p = {:.3}).",
            self.p_value()
        )?;
        for trial in self.changed() {
            writeln!(formatter, "- now {trial}")?;
        }
        Ok(())
    }
}
