//! How every search runs its cases.

mod effort;
mod journal;
mod measure;
mod pool;
mod remote;

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use simwatch_diagnostics::{Diagnostic, write_whole};
use simwatch_kernel::Random;
use simwatch_runner::{Case, Cluster, Dispatcher, Jobs, Subject};

pub use self::{
    effort::{Broken, Effort},
    measure::{Breakdown, Measure},
};
use self::{journal::Journal, measure::Trial, pool::Pool};

/// How many broken cases of each kind are kept.
const BROKEN_KEPT: usize = 3;
/// A run that never returns keeps its thread and its memory, so there must be an end to them.
const MOST_STUCK: usize = 256;

/// What every search is given.
#[derive(Clone, Debug)]
pub struct Search {
    /// What the search's choices come from.
    pub seed: u64,
    /// How many runs it may make.
    pub budget: u64,
    /// The threads to use. No result depends on them.
    pub jobs: Jobs,
    /// Where to run cases, if not on those threads. No result depends on that either.
    pub cluster: Option<Arc<dyn Cluster>>,
    /// A number that changes with any code of the subject that is not part of this program, so
    /// that no journal outlives it.
    pub revision: u64,
    /// How long a run may take before the model counts as hung. The default is 20 times the
    /// slowest run so far and at least 5 s, or 60 s until one has ended.
    pub run_limit: Option<Duration>,
    /// The folder for the journal and for what is found. With none, nothing is read or written.
    pub out: Option<PathBuf>,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            seed: 1,
            budget: 1500,
            jobs: Jobs::default(),
            cluster: None,
            revision: 0,
            run_limit: None,
            out: None,
        }
    }
}

impl Search {
    /// Starts a search of `subject`, or resumes it from its journal.
    ///
    /// `description` names the search and every option that changes what it measures. `progress`
    /// is told the runs so far and the budget.
    pub fn begin<'p>(
        &self,
        description: &str,
        subject: &dyn Subject,
        progress: impl FnMut(u64, u64) + 'p,
    ) -> Result<Trials<'p>, Diagnostic> {
        if self.budget == 0 {
            return Err(Diagnostic::new("the budget is zero, so nothing could be tried")
                .hint("allow at least one simulation"));
        }
        if self.run_limit.is_some_and(|limit| limit.is_zero()) {
            return Err(Diagnostic::new("the limit for a run is zero, so every run would hang")
                .hint("give a time such as 10s"));
        }
        let journal = self.out.as_ref().map(|folder| {
            Journal::open(
                folder,
                (description, subject.identity(), self.seed, self.run_limit, self.revision),
            )
        });
        Ok(Trials {
            pool: Pool::new(self.jobs, self.run_limit),
            dispatcher: self.cluster.clone().map(|cluster| Dispatcher::new(cluster, self.jobs)),
            ledger: Ledger {
                search: self.clone(),
                effort: Effort { seed: self.seed, budget: self.budget, ..Effort::default() },
                progress: Box::new(progress),
            },
            journal: journal.transpose()?,
        })
    }

    /// Writes a case as `NAME.ron` in the search's folder, if it has one, under a comment.
    ///
    /// A file of that name with other contents is left alone, and a number is added to the name.
    pub fn keep(
        &self,
        name: &str,
        comment: &str,
        subject: &dyn Subject,
        case: &Case,
    ) -> Result<Option<PathBuf>, Diagnostic> {
        let Some(folder) = &self.out else { return Ok(None) };
        let comment: String = comment.lines().map(|line| format!("// {line}\n")).collect();
        write_new(folder, name, "ron", &(comment + &subject.write_case(case)?)).map(Some)
    }

    /// Writes any other result as `NAME.EXTENSION`, in the same way.
    pub fn keep_text(
        &self,
        name: &str,
        extension: &str,
        text: &str,
    ) -> Result<Option<PathBuf>, Diagnostic> {
        self.out.as_ref().map(|folder| write_new(folder, name, extension, text)).transpose()
    }
}

fn write_new(
    folder: &Path,
    name: &str,
    extension: &str,
    text: &str,
) -> Result<PathBuf, Diagnostic> {
    let name = name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let mut path = folder.join(format!("{name}.{extension}"));
    for number in 2_u64.. {
        if path.symlink_metadata().is_err() {
            write_whole(&path, text.as_bytes())?;
        }
        if path.is_file() && std::fs::read(&path).is_ok_and(|held| held == text.as_bytes()) {
            break;
        }
        path = folder.join(format!("{name}-{number}.{extension}"));
    }
    Ok(path)
}

/// The runs of one search: counted, spread over threads and journaled.
pub struct Trials<'p> {
    pool: Pool,
    dispatcher: Option<Dispatcher>,
    journal: Option<Journal>,
    ledger: Ledger<'p>,
}

impl Trials<'_> {
    /// The name of the threads on which models run.
    pub const THREAD: &'static str = "simwatch trial";

    /// What it was begun with.
    pub fn search(&self) -> &Search {
        &self.ledger.search
    }

    /// The search's random stream of this name.
    pub fn random(&self, name: &str) -> Random {
        Random::new(self.search().seed, name)
    }

    /// How many runs have been made.
    pub fn used(&self) -> u64 {
        self.ledger.effort.simulations
    }

    /// How many more can be made. It is zero once the search has been cut short.
    pub fn left(&self) -> u64 {
        let Ledger { search, effort, .. } = &self.ledger;
        if effort.cut_short.is_some() { 0 } else { search.budget - effort.simulations }
    }

    /// The numbers of each case in order, or `None` where the model broke.
    ///
    /// There are fewer results than cases only if nothing is [`left`](Self::left) afterwards.
    pub fn run(
        &mut self,
        measure: &Measure,
        cases: &[Case],
    ) -> Result<Vec<Option<Vec<f64>>>, Diagnostic> {
        let cases = &cases[..self.left().min(cases.len() as u64) as usize];
        let Self { pool, dispatcher, journal, ledger } = self;
        let mut results = Vec::with_capacity(cases.len());
        while let (Some(journal), Some(case)) = (&mut *journal, cases.get(results.len()))
            && let Some(trial) = journal.replay(measure, case)?
        {
            ledger.effort.resumed += 1;
            results.push(ledger.enter(measure, case, &trial)?);
        }
        let (room, mut entered) = (MOST_STUCK.saturating_sub(pool.stuck()), Ok(()));
        let mut hangs = 0;
        let (rest, run_limit) = (&cases[results.len()..], ledger.search.run_limit);
        let take = |case: &Case, trial: &Trial| {
            entered = (journal.as_mut().map_or(Ok(()), |it| it.add(measure, case, trial)))
                .and_then(|()| ledger.enter(measure, case, trial))
                .map(|numbers| results.push(numbers));
            hangs += usize::from(matches!(trial, Err((Breakdown::Hang, _))));
            match entered.is_err() || hangs > room {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        };
        match dispatcher.as_mut().and_then(|it| Some((it, measure.portable()?))) {
            Some((dispatcher, subject)) => {
                remote::run(dispatcher, (measure, subject, run_limit), rest, take)
            }
            None => pool.run(measure, rest, take),
        }?;
        if entered.is_err() || hangs > room || results.len() < cases.len() {
            ledger.effort.cut_short = Some(match &entered {
                Err(error) => error.message().to_owned(),
                Ok(()) if hangs > room => format!("over {MOST_STUCK} runs have hung"),
                Ok(()) if journal.is_some() => "interrupted; the same command resumes".to_owned(),
                Ok(()) => "interrupted".to_owned(),
            });
        }
        entered.map(|()| results)
    }

    /// [`run`](Self::run) for points of the unit cube of the measure's subject.
    pub fn run_points(
        &mut self,
        measure: &Measure,
        points: &[impl AsRef<[f64]>],
    ) -> Result<Vec<Option<Vec<f64>>>, Diagnostic> {
        let (whole, space) = (measure.subject().whole(), measure.subject().space());
        let cases = points.iter().map(|point| space.case_at(&whole, point.as_ref()));
        self.run(measure, &cases.collect::<Result<Vec<_>, _>>()?)
    }

    /// Ends the search. The journal is removed unless it was cut short, so write what was found
    /// first.
    pub fn finish(self) -> Result<Effort, Diagnostic> {
        let effort = self.ledger.effort;
        self.journal.filter(|_| effort.cut_short.is_none()).map_or(Ok(()), Journal::remove)?;
        Ok(effort)
    }
}

struct Ledger<'p> {
    search: Search,
    effort: Effort,
    progress: Box<dyn FnMut(u64, u64) + 'p>,
}

impl Ledger<'_> {
    fn enter(
        &mut self,
        measure: &Measure,
        case: &Case,
        trial: &Trial,
    ) -> Result<Option<Vec<f64>>, Diagnostic> {
        let Self { search, effort, progress } = self;
        effort.simulations += 1;
        progress(effort.simulations, search.budget);
        let (kind, message) = match trial {
            Ok(numbers) => return Ok(Some(numbers.clone())),
            Err(broken) => broken.clone(),
        };
        effort.broken_runs += 1;
        if effort.broken.iter().filter(|broken| broken.kind == kind).count() < BROKEN_KEPT {
            let subject = &**measure.subject();
            let scenario = subject.write_case(case).ok();
            let comment = format!("The model breaks ({kind}): {message}");
            let file = match scenario {
                Some(_) => search.keep(&format!("broken-{kind}"), &comment, subject, case)?,
                None => None,
            };
            let (simulation, case) = (effort.simulations, case.clone());
            effort.broken.push(Broken { kind, message, simulation, case, scenario, file });
        }
        Ok(None)
    }
}
