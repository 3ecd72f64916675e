//! [`Evaluation`].

use std::error::Error;
use std::path::Path;
use std::{fmt, fs, io};

use toolwright::{BoxTransport, Conversation, Runner, Toolbox, Transport};
use toolwright_core::internal::testing::{disarmed, functions, is_local_search};
use toolwright_core::internal::util::{error_text, quoted};

use super::case::Case;
use super::comparison::Comparison;
use super::first_move::FirstMove;
use super::scores::Scores;
use super::trial::Trial;

type SetUp = Box<dyn Fn(Runner<BoxTransport>) -> Runner<BoxTransport> + Send + Sync>;
type OnProgress = Box<dyn Fn(usize, usize, &Trial) + Send + Sync>;

/// Sends each of a toolbox's `asks` and `not_for` to a model, and scores which tool it calls. **No tool runs,** but
/// for a local search, which the model may use three times first.
///
/// Each case is a new chat. With a [`Cassette`](crate::Cassette) as the transport it needs no key. The
/// [crate's page](crate) has an example.
#[must_use]
pub struct Evaluation {
    transport: BoxTransport,
    model: String,
    cases: Vec<Case>,
    set_up: SetUp,
    on_progress: OnProgress,
}

impl Evaluation {
    /// An evaluation on this model.
    pub fn new(transport: impl Transport + 'static, model: impl Into<String>) -> Self {
        Self {
            transport: BoxTransport::new(transport),
            model: model.into(),
            cases: Vec::new(),
            set_up: Box::new(|runner| runner),
            on_progress: Box::new(|done, total, trial| eprintln!("[{done}/{total}] {trial}")),
        }
    }

    /// Adds the cases of a file, which has one JSON object on each line. The [crate's page](crate) has its keys.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or a line is no case.
    pub fn cases_from(mut self, path: impl AsRef<Path>) -> io::Result<Self> {
        let about = |kind: io::ErrorKind, fault: String| {
            io::Error::new(kind, format!("cannot read cases from {}: {fault}", path.as_ref().display()))
        };
        let text = fs::read_to_string(&path).map_err(|error| about(error.kind(), error.to_string()))?;
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            if !line.trim().is_empty() {
                let case = Case::read(line).map_err(|fault| format!("line {number} is no case: {fault}"));
                self.cases.push(case.map_err(|fault| about(io::ErrorKind::InvalidData, fault))?);
            }
        }
        Ok(self)
    }

    /// Gives the runner of each case the settings of your agent, as in `.runner(|runner| runner.system(PROMPT))`.
    pub fn runner(
        mut self,
        set_up: impl Fn(Runner<BoxTransport>) -> Runner<BoxTransport> + Send + Sync + 'static,
    ) -> Self {
        self.set_up = Box::new(set_up);
        self
    }

    /// Sets what is told of each trial as it ends, with how many are done and how many there are. By default, a line goes to
    /// standard error.
    pub fn on_progress(mut self, hook: impl Fn(usize, usize, &Trial) + Send + Sync + 'static) -> Self {
        self.on_progress = Box::new(hook);
        self
    }

    /// Tries every case, one at a time.
    ///
    /// # Errors
    ///
    /// If there is no case, a case names an unknown tool, or a request fails.
    pub async fn run(&self, toolbox: &Toolbox) -> Result<Scores, EvaluationError> {
        let cases = self.cases_for(&[toolbox])?;
        self.score(toolbox, &cases, 0, cases.len()).await
    }

    /// Tries both toolboxes on the cases of both.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub async fn compare(&self, before: &Toolbox, after: &Toolbox) -> Result<Comparison, EvaluationError> {
        let cases = self.cases_for(&[before, after])?;
        let before = self.score(before, &cases, 0, 2 * cases.len()).await?;
        let after = self.score(after, &cases, cases.len(), 2 * cases.len()).await?;
        Ok(Comparison { before, after })
    }

    fn cases_for(&self, toolboxes: &[&Toolbox]) -> Result<Vec<Case>, EvaluationError> {
        let known: Vec<_> = toolboxes.iter().flat_map(|toolbox| functions(toolbox)).collect();
        for case in &self.cases {
            let choice = case.choice().map(|choice| (&choice.tool, choice.action.as_deref()));
            for (tool, action) in case.offered.iter().map(|tool| (tool, None)).chain(choice) {
                if !known.iter().any(|function| function.name() == tool && function.action() == action) {
                    let (request, name) = (quoted(&case.request), action.unwrap_or(tool));
                    return Err(EvaluationError(format!(
                        "the case {request} names `{name}`, which is no tool or action here; correct the file"
                    )));
                }
            }
        }
        let mut cases = Vec::new();
        for case in toolboxes.iter().flat_map(|toolbox| Case::declared_in(toolbox)).chain(self.cases.clone()) {
            if !cases.contains(&case) {
                cases.push(case);
            }
        }
        if cases.is_empty() {
            return Err(EvaluationError("there are no cases; give the tools `asks`, or use `cases_from`".into()));
        }
        Ok(cases)
    }

    async fn score(
        &self,
        toolbox: &Toolbox,
        cases: &[Case],
        done: usize,
        total: usize,
    ) -> Result<Scores, EvaluationError> {
        let mut trials = Vec::new();
        for case in cases {
            let trial = self.try_case(toolbox, case).await.map_err(|error| {
                EvaluationError(format!("the case {} has failed: {}", quoted(&case.request), error_text(&*error)))
            })?;
            (self.on_progress)(done + trials.len() + 1, total, &trial);
            trials.push(trial);
        }
        Ok(Scores { trials })
    }

    async fn try_case(&self, whole: &Toolbox, case: &Case) -> Result<Trial, toolwright::BoxError> {
        let mut toolbox = whole.clone();
        if !case.offered.is_empty() {
            let names = whole.definitions().iter().filter_map(|definition| definition["name"].as_str());
            let is_offered =
                |name: &&str| case.offered.iter().any(|offered| offered == name) || is_local_search(whole, name);
            toolbox = whole.only(names.filter(is_offered))?;
        }
        let first_move = FirstMove::new(self.transport.clone(), toolbox.clone());
        let runner = Runner::new(BoxTransport::new(first_move.clone()), toolbox.clone(), &self.model);
        // The replies of a fallback do reach the runner.
        let runner = (self.set_up)(runner).toolbox(disarmed(&toolbox));
        let mut conversation = Conversation::new();
        conversation.push_user(&case.request)?;
        let ended = runner.run(&mut conversation).await;
        match first_move.take_calls() {
            Some(calls) => Ok(Trial::new(case, calls, &toolbox)),
            None => {
                Err(ended.err().map_or("the model did not answer; remove any fallback or limit".into(), Into::into))
            }
        }
    }
}

impl fmt::Debug for Evaluation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Evaluation").field("model", &self.model).finish_non_exhaustive()
    }
}

/// Why an [`Evaluation`] has no scores.
#[derive(Clone, Debug)]
pub struct EvaluationError(String);

impl fmt::Display for EvaluationError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Error for EvaluationError {}
