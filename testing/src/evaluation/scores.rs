//! The result of an evaluation.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use super::trial::Trial;

/// How a model did with one toolbox. `Display` writes a table, what was confused with what, and each miss.
#[derive(Clone, Debug)]
pub struct Scores {
    pub(super) trials: Vec<Trial>,
}

impl Scores {
    /// Each case, in the order of asking.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The share of cases with the [right tool](Trial::has_right_tool), from 0 to 1.
    pub fn accuracy(&self) -> f64 {
        self.right_tools() as f64 / self.trials.len() as f64
    }

    pub(super) fn right_tools(&self) -> usize {
        self.trials.iter().filter(|trial| trial.has_right_tool()).count()
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: BTreeMap<String, Vec<&Trial>> = BTreeMap::new();
        let mut confusions: BTreeMap<(String, String), usize> = BTreeMap::new();
        for trial in &self.trials {
            let expected = trial.case.expected.to_string();
            if !trial.has_right_tool() {
                *confusions.entry((expected.clone(), trial.chosen())).or_default() += 1;
            }
            rows.entry(expected).or_default().push(trial);
        }
        let width = rows.keys().map(String::len).fold("Expected".len(), usize::max);
        writeln!(formatter, "{:width$}  Cases  Right tool  Right arguments too", "Expected")?;
        for (expected, trials) in rows.into_iter().chain([("All".into(), self.trials.iter().collect())]) {
            let tools = trials.iter().filter(|trial| trial.has_right_tool()).count();
            let arguments = trials.iter().filter(|trial| trial.has_right_arguments()).count();
            writeln!(formatter, "{expected:width$}  {:5}  {tools:10}  {arguments:19}", trials.len())?;
        }

        let mut confusions = Vec::from_iter(confusions);
        confusions.sort_by_key(|(_, count)| Reverse(*count));
        if !confusions.is_empty() {
            writeln!(formatter, "\nConfused:")?;
        }
        for ((expected, chosen), count) in confusions {
            writeln!(formatter, "{count:5} × expected {expected}, chose {chosen}")?;
        }
        if self.trials.iter().any(|trial| !trial.has_right_arguments()) {
            writeln!(formatter, "\nMisses:")?;
        }
        for trial in self.trials.iter().filter(|trial| !trial.has_right_arguments()) {
            writeln!(formatter, "- {trial}")?;
        }
        Ok(())
    }
}
