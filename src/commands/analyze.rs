use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;
use simwatch_diagnostics::Diagnostic;
use simwatch_lola::{Bounds, Specification};
use simwatch_monitors::Verdict;
use simwatch_runner::{Analysis, Spec};

use super::{
    embedding::Scheduler,
    judging::Judging,
    log_options::LogOptions,
    progress::{Progress, Threads},
    spec_options::SpecOptions,
};

/// Check a folder of logs against the specifications that a map gives each, and show their health
#[derive(Args)]
#[command(override_usage = "simwatch analyze [OPTIONS] MAPFILE [FOLDER]\n       \
    simwatch analyze [OPTIONS] --spec FILE [LOG_OR_FOLDER]...")]
pub(super) struct Analyze {
    /// A map of lines such as `timing -> left, right`, then the folder of its logs if they do not
    /// lie beside it. With --spec: logs, and folders of them
    #[arg(value_name = "PATH", required_unless_present = "describe")]
    paths: Vec<PathBuf>,

    /// Check this specification on every log, with no map; may be repeated
    #[arg(long = "spec", value_name = "FILE")]
    specs: Vec<PathBuf>,

    /// Read no log. Say of each specification what it reads, and with what delay and memory
    #[arg(long)]
    describe: bool,

    /// Write the extended logs into this folder: each Lola input, output and trigger over time
    #[arg(short, long, visible_alias = "extended", value_name = "FOLDER")]
    out: Option<PathBuf>,

    /// The format of the extended logs
    #[arg(long, value_enum, default_value = "csv", requires = "out", ignore_case = true)]
    out_format: Table,

    /// Leave out statistics, and what is healthy
    #[arg(long)]
    brief: bool,

    /// List every warning and region, however many
    #[arg(long)]
    all_findings: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    scheduler: Scheduler,

    #[command(flatten)]
    binding: SpecOptions,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    reading: LogOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    Csv,
    Parquet,
}

impl Analyze {
    pub(super) fn execute(self) -> Result<Verdict, Diagnostic> {
        let mut analysis = match (&self.specs[..], &self.paths[..]) {
            ([_, ..], logs) => Analysis::of(&self.specs, logs)?,
            ([], [map, folder @ ..])
                if folder.len() <= 1 && !map.is_dir() && !Spec::is_file(map) =>
            {
                Analysis::from_map(map, folder.first().map(PathBuf::as_path))?
            }
            ([], _) => {
                return Err(Diagnostic::new("it is not clear what to check against what")
                    .hint("give a mapping file, or `--spec FILE FOLDER`"));
            }
        };
        if self.describe {
            Spec::set_all(&mut analysis.specs, &self.binding.constants)?;
            return self.describe(&analysis.specs);
        }
        analysis.specs.iter_mut().for_each(|spec| self.binding.bind(spec));
        analysis.specs.iter_mut().for_each(|spec| spec.keep_plots = self.judging.needs_plots());
        analysis.constants.clone_from(&self.binding.constants);
        analysis.extended_logs = self.out.clone().map(|folder| match self.out_format {
            Table::Csv => (folder, "csv"),
            Table::Parquet => (folder, "parquet"),
        });
        analysis.keep_all_findings = self.all_findings;
        analysis.acceptance = self.judging.acceptance()?;
        analysis.jobs = self.threads.jobs();
        let (logs, mut options): (Vec<_>, Vec<_>) =
            analysis.logs().map(|(path, options)| (path.clone(), options)).unzip();
        self.reading.apply(&logs, &mut options)?;
        let specs: Vec<PathBuf> =
            analysis.specs.iter().filter_map(|spec| spec.file().map(Into::into)).collect();
        self.judging.protect(logs.iter().chain(&specs).chain(&self.paths))?;
        analysis.cluster = self.scheduler.connect()?;

        let mut progress = Progress::new("checks");
        // Moving the bar in makes it vanish before the report is printed.
        let show = move |done, total| progress.show(done, total);
        let mut report = analysis.run_with(&|log| self.reading.refine(log), show)?;
        (report.requires_exercise, report.is_brief) = (self.judging.require_exercised, self.brief);
        self.judging.publish(&report)
    }

    pub(super) fn serve(&self, task: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        let mut analysis = Analysis::default();
        analysis.constants.clone_from(&self.binding.constants);
        analysis.keep_all_findings = self.all_findings;
        analysis.serve(task, |spec| self.binding.bind(spec), &|log| self.reading.refine(log))
    }

    fn describe(&self, specs: &[Spec]) -> Result<Verdict, Diagnostic> {
        let file =
            |spec: &Spec| spec.file().map(|file| file.display().to_string()).unwrap_or_default();
        let text = |spec: &Spec| match spec.streams() {
            Some(streams) => format!(
                "{}: {}\n  {}\n  inputs: {}\n  constants: {}\n",
                file(spec),
                streams.dialect(),
                streams.bounds(),
                listed(streams.inputs().map(|input| input.0)),
                listed(streams.constants()),
            ),
            None => format!("{}: well-formed\n", file(spec)),
        };
        let json = |spec: &Spec| {
            let streams = spec.streams();
            let figures = match streams.map(Specification::bounds) {
                Some(Bounds::Efficient { delay, values, .. }) => Some((delay, values)),
                _ => None,
            };
            json!({
                "spec": file(spec),
                "dialect": streams.map(|streams| streams.dialect().to_string()),
                "efficiently_monitorable": streams.map(|_| figures.is_some()),
                "delay": figures.map(|figures| figures.0),
                "memory": figures.map(|figures| figures.1),
                "inputs": spec.signals(),
                "constants": streams.map(|streams| streams.constants().collect::<Vec<_>>()),
            })
        };
        self.judging.output.print(
            || specs.iter().map(text).collect(),
            || json!({ "specs": specs.iter().map(json).collect::<Vec<_>>() }),
        )?;
        Ok(Verdict::Satisfied)
    }
}

fn listed<'n>(names: impl Iterator<Item = &'n str>) -> String {
    Some(names.collect::<Vec<_>>().join(", "))
        .filter(|list| !list.is_empty())
        .unwrap_or("none".into())
}
