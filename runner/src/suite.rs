use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
};

use simwatch_diagnostics::{Diagnostic, Files, Source, suggest};
use simwatch_monitors::{MonitorReport, Report, Verdict};
use simwatch_report::{DefectReport, SuiteReport};
use walkdir::WalkDir;

use crate::{
    Acceptance, Cluster, Dispatcher, Errand, Jobs, Registry, Ron, Scenario, Shard,
    scenario::{EXPECTATION, is_ron},
};

/// How many scenarios have a run in detail at most.
const DETAILS: usize = 24;

/// For a cluster: a scenario's number and file, a seed if not its own, and a defect.
type Order = (usize, String, Option<u64>, Option<String>);

/// Scenarios times seeds.
#[derive(Default)]
pub struct Suite {
    /// What to run.
    pub scenarios: Vec<Scenario>,
    /// Run each on seeds 1 to this, where the default is once on its own seed.
    pub seeds: Option<u64>,
    /// The metrics whose means to report, beside each model's scores.
    pub metrics: Vec<String>,
    /// The share of the runs to do.
    pub shard: Shard,
    /// The threads to do them on.
    pub jobs: Jobs,
    /// Where to do them, if not here. Its workers call [`serve`](Self::serve).
    pub cluster: Option<Arc<dyn Cluster>>,
    /// What each scenario was read from, by its name, for that cluster.
    pub files: BTreeMap<String, Files>,
    /// The known warnings.
    pub acceptance: Acceptance,
    /// What the report is to say of files that were passed over.
    pub notes: Vec<String>,
    /// Do one run of each scenario again with plots, for [`SuiteReport::details`].
    pub keep_details: bool,
}

impl Suite {
    /// Loads the named files, and every scenario below the named folders, in order of name.
    ///
    /// In a folder, RON lists (faults, accepted warnings) are not scenarios, and nor is a file that
    /// a RON scenario there takes its traffic from.
    pub fn load(registry: &Arc<Registry>, paths: &[impl AsRef<Path>]) -> Result<Self, Diagnostic> {
        Self::load_each(registry, paths, |path| Scenario::load_with(registry, path, None))
    }

    /// [`load`](Self::load), with your own way to load and adjust each scenario.
    pub fn load_each(
        registry: &Registry,
        paths: &[impl AsRef<Path>],
        load: impl Fn(&Path) -> Result<Scenario, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let (mut scenarios, mut notes): (Vec<Scenario>, _) = Default::default();
        let mut read = BTreeMap::new();
        let mut load = |path: &Path| {
            let (scenario, files) = Files::read_by(|| load(path));
            scenario.inspect(|scenario| _ = read.insert(scenario.name().to_owned(), files))
        };
        for path in paths.iter().map(AsRef::as_ref) {
            if !path.is_dir() {
                scenarios.push(load(path)?);
                continue;
            }
            let (files, first) = (files_below(path)?, scenarios.len());
            for file in files.iter().filter(|file| is_ron(file)) {
                let source = Source::read(file)?;
                if Ron::new(&source).elements().is_err() {
                    scenarios.push(load(file)?);
                }
            }
            let used = scenarios[first..].iter().flat_map(Scenario::files);
            let used: Vec<PathBuf> = used.filter_map(|file| file.canonicalize().ok()).collect();
            for file in files
                .iter()
                .filter(|file| registry.models.iter().any(|model| model.is_scenario(file)))
            {
                if !file.canonicalize().is_ok_and(|file| used.contains(&file)) {
                    scenarios.push(load(file)?);
                }
            }
            Vec::extend(
                &mut notes,
                registry.models.iter().flat_map(|model| model.passed_over(&files)),
            );
            if scenarios.len() == first {
                return Err(Diagnostic::new(format!("there is no scenario in `{}`", path.display()))
                    .hint("scenarios are .ron and .pass files, and .mf files with a .cf file of the same name"));
            }
            scenarios[first..].sort_by(|a, b| a.name().cmp(b.name()));
        }
        let mut seen = BTreeSet::new();
        scenarios.retain(|scenario| seen.insert(scenario.name().to_owned()));
        Ok(Self { scenarios, notes, files: read, ..Self::default() })
    }

    /// Runs the suite, telling `progress` how many runs are done and how many there are.
    pub fn run(&mut self, mut progress: impl FnMut(u64, u64)) -> Result<SuiteReport, Diagnostic> {
        self.check_metrics()?;
        let (mut suite, metrics) = (SuiteReport::default(), self.metrics.clone());
        let mut gravest: Vec<(Verdict, Scenario)> = Vec::new();
        let planned = self.for_each_run(
            |_| vec![None],
            |scenario, _, report| {
                note_if_gravest(&mut gravest, scenario, &report);
                // The scores of a run that broke down are placeholders, and would swamp a mean.
                let has_scores =
                    report.failures.iter().all(|failure| failure.kind.starts_with(EXPECTATION));
                let mut scores = scenario.model().scores().to_vec();
                for metric in &metrics {
                    scores.extend((!scores.contains(&&**metric)).then_some(&**metric));
                }
                suite.add(&report, if has_scores { &scores } else { &[] });
            },
            &mut progress,
        )?;
        suite.planned = planned;
        suite.notes.extend(self.notes.iter().cloned().chain(self.acceptance.unused()));
        if self.keep_details {
            gravest.sort_by_key(|run| std::cmp::Reverse(run.0));
            suite.details = self.in_detail(gravest.into_iter().take(DETAILS).map(|run| run.1))?;
        }
        Ok(suite)
    }

    fn check_metrics(&self) -> Result<(), Diagnostic> {
        let (mut known, mut scenarios) = (BTreeSet::new(), self.scenarios.iter());
        for metric in &self.metrics {
            while !known.contains(metric) {
                let scenario = scenarios.next().ok_or_else(|| {
                    Diagnostic::new(format!("no scenario has the metric `{metric}`"))
                        .hint(suggest(metric, &known))
                })?;
                known.extend(scenario.metric_names()?);
            }
        }
        Ok(())
    }

    fn in_detail(
        &mut self,
        runs: impl Iterator<Item = Scenario>,
    ) -> Result<Vec<Report>, Diagnostic> {
        let mut reports = Vec::new();
        self.jobs.run(
            runs,
            |scenario: Scenario, go_on| scenario.with_plots().run_with_progress(|_, _| go_on()),
            |mut report| {
                report.iter_mut().for_each(|report| self.acceptance.apply(report));
                reports.push(report);
                ControlFlow::Continue(())
            },
        );
        reports.into_iter().collect()
    }

    /// Runs the suite as it is and with each of the registry's defects, to see what catches which.
    pub fn run_defects(
        &mut self,
        registry: &Registry,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<DefectReport, Diagnostic> {
        let (mut table, defects) = (DefectReport::default(), registry.defects());
        let variants = |scenario: &Scenario| {
            let own = defects.iter().filter(|defect| scenario.takes_defect(&defect.name));
            [None].into_iter().chain(own.map(|defect| Some(defect.name.as_str()))).collect()
        };
        let planned = self.for_each_run(
            variants,
            |_, defect, report| table.add(defect, report),
            &mut progress,
        )?;
        table.planned = planned;
        for defect in &defects {
            let mut own = self.scenarios.iter().filter(|it| it.model().name() == defect.model);
            table.sound.notes.extend(own.any(|it| !it.takes_defect(&defect.name)).then(|| {
                format!("note: {} is left out where it would replace a controller", defect.name)
            }));
        }
        table.sound.notes.extend(self.acceptance.unused());
        Ok(table)
    }

    /// Runs each case with each of its variants (a defect, or none), and gives how many that is.
    fn for_each_run<'a>(
        &mut self,
        variants: impl Fn(&Scenario) -> Vec<Option<&'a str>>,
        mut take: impl FnMut(&Scenario, Option<&str>, Report),
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<u64, Diagnostic> {
        let Self { scenarios, seeds, shard, jobs, acceptance, cluster, files, .. } = self;
        let (per_scenario, variants): (_, Vec<_>) =
            (seeds.unwrap_or(1), scenarios.iter().map(variants).collect());
        let cases_before = |index: usize| shard.share_of(per_scenario.saturating_mul(index as u64));
        let shares = variants.iter().enumerate().map(|(i, own)| {
            (cases_before(i + 1) - cases_before(i)).saturating_mul(own.len() as u64)
        });
        let planned = shares.fold(0, u64::saturating_add);

        let cases = (0..scenarios.len())
            .flat_map(|index| (1..=per_scenario).map(move |seed| (index, seed)));
        let runs = shard.select(cases).flat_map(|(index, seed)| {
            variants[index].iter().map(move |defect| (index, seed, *defect))
        });
        let mut done = 0;
        let mut enter = |index: usize, defect: Option<&str>, mut report: Report| {
            if defect.is_none() {
                acceptance.apply(&mut report);
            }
            take(&scenarios[index], defect, report);
            done += 1;
            progress(done, planned);
            ControlFlow::Continue(())
        };
        if let Some(cluster) = cluster {
            let none = Files::here();
            let errands = runs.map(|(index, seed, defect)| {
                let name = scenarios[index].name();
                let order = (index, name.into(), seeds.and(Some(seed)), defect.map(String::from));
                Errand { order, files: files.get(name).unwrap_or(&none), kind: index, bytes: 0 }
            });
            let enter =
                |(index, _, _, defect): Order, report| enter(index, defect.as_deref(), report);
            Dispatcher::new(cluster.clone(), *jobs).run(&(), (errands, planned), enter)?;
            return Ok(planned);
        }
        let mut outcome = Ok(planned);
        jobs.run(
            runs,
            |(index, seed, defect): (usize, u64, Option<&str>), go_on| {
                Ok((
                    index,
                    defect,
                    run_one(&scenarios[index], seeds.and(Some(seed)), defect, go_on)?,
                ))
            },
            |result| match result {
                Ok((_, _, report)) if report.cut_short.is_some() && jobs.is_interrupted() => {
                    ControlFlow::Break(())
                }
                Ok((index, defect, report)) => enter(index, defect, report),
                Err(error) => {
                    outcome = Err(error);
                    ControlFlow::Break(())
                }
            },
        );
        outcome
    }

    /// Does a shard on a cluster's worker. `load` is to do as it did where the shard came from.
    pub fn serve(
        task: &[u8],
        load: impl Fn(&Path) -> Result<Scenario, Diagnostic>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let mut loaded: Option<Scenario> = None;
        let run = |(_, name, seed, defect): Order| {
            let known = loaded.take().filter(|scenario| scenario.name() == name);
            let scenario = loaded.insert(known.map_or_else(|| load(name.as_ref()), Ok)?);
            run_one(scenario, seed, defect.as_deref(), &|| ControlFlow::Continue(()))
                .map(for_totals)
        };
        Dispatcher::serve(task, |()| Ok(run))
    }
}

fn run_one(
    scenario: &Scenario,
    seed: Option<u64>,
    defect: Option<&str>,
    go_on: &dyn Fn() -> ControlFlow<()>,
) -> Result<Report, Diagnostic> {
    let scenario = seed.into_iter().fold(scenario.clone(), Scenario::seed);
    defect.into_iter().try_fold(scenario, Scenario::defect)?.run_with_progress(|_, _| go_on())
}

/// Leaves out the bulk of a report, which no total uses.
fn for_totals(mut report: Report) -> Report {
    for monitor in &mut report.monitors {
        let MonitorReport { name, checks, warnings, findings, failure, inconclusive, .. } =
            std::mem::take(monitor);
        let mut first = findings.into_iter().min_by_key(|finding| finding.time);
        first.iter_mut().for_each(|finding| finding.history.clear());
        let findings = first.into_iter().collect();
        *monitor = MonitorReport {
            name,
            checks,
            warnings,
            findings,
            failure,
            inconclusive,
            ..Default::default()
        };
    }
    Report { coverage: Vec::new(), ..report }
}

/// Keeps, of each scenario, the first run with the gravest verdict. Runs come scenario by scenario.
fn note_if_gravest(gravest: &mut Vec<(Verdict, Scenario)>, scenario: &Scenario, report: &Report) {
    let (verdict, is_its) = (report.verdict(), |run: &Scenario| run.name() == scenario.name());
    gravest.pop_if(|(known, run)| is_its(run) && *known < verdict);
    if let Some(run) = report.run.filter(|_| !gravest.last().is_some_and(|last| is_its(&last.1))) {
        gravest.push((verdict, scenario.clone().seed(run.seed)));
    }
}

/// Hidden folders and cargo's `target` hold nobody's scenarios.
fn files_below(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target")
    };
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_searched);
    let paths = entries.map(|entry| entry.map(walkdir::DirEntry::into_path));
    let paths: Vec<PathBuf> = paths
        .collect::<Result<_, _>>()
        .map_err(|error| Diagnostic::io("read", folder, &error.into()))?;
    Ok(paths.into_iter().filter(|path| path.is_file()).collect())
}
