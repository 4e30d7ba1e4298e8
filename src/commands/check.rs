use std::{io::Write, ops::ControlFlow, path::PathBuf, sync::Arc};

use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Finding, Report, Verdict};
use simwatch_report::warning_line;
use simwatch_runner::{Follow, Registry, Replay, Spec};

pub(super) use super::embedding::command_line;
use super::{
    judging::Judging,
    log_options::LogOptions,
    output::print,
    progress::{Progress, catch_interrupts, go_on},
    spec_options::SpecOptions,
};

/// Check a formula, a specification or a monitor on a log, a recording or a live pipe
#[derive(Args)]
pub(super) struct Check {
    /// One STL formula
    #[arg(
        short,
        long,
        value_name = "FORMULA",
        conflicts_with = "spec",
        allow_hyphen_values = true
    )]
    formula: Option<String>,

    /// A specification file
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,

    /// On a recording: a monitor's name or a specification file [default: the run's monitors]
    #[arg(long = "monitor", value_name = "NAME_OR_FILE")]
    monitors: Vec<String>,

    /// The log, or - to follow standard input; several are merged by time
    #[arg(short = 't', long = "log", value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,

    /// Also give the robustness at each sample
    #[arg(long)]
    signal: bool,

    /// List every warning, however many
    #[arg(long)]
    all_findings: bool,

    #[command(flatten)]
    binding: SpecOptions,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    reading: LogOptions,
}

impl Check {
    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        let (files, names): (Vec<_>, Vec<_>) =
            self.monitors.iter().partition(|name| Spec::is_file_name(name));
        let files: Vec<PathBuf> =
            self.spec.iter().cloned().chain(files.into_iter().map(PathBuf::from)).collect();
        self.judging.protect(self.logs.iter().chain(&files))?;
        let specs =
            self.formula.iter().map(|text| Spec::formula(text)).chain(files.iter().map(Spec::read));
        let mut specs = specs.collect::<Result<Vec<_>, _>>()?;
        self.binding.apply(&mut specs)?;
        specs.iter_mut().for_each(|spec| spec.keep_robustness_signal = self.signal);
        specs.iter_mut().for_each(|spec| spec.keep_plots = self.judging.needs_plots());
        let acceptance = self.judging.acceptance()?;

        let replay = match &self.logs[..] {
            [path] if path.as_os_str() != "-" => Replay::open_with(registry, path)?,
            _ => None,
        };
        let mut report = match (replay, &specs[..], names.first()) {
            (Some(replay), ..) => self.replay(replay, specs, &names)?,
            (None, [spec], None) => self.follow(spec)?,
            (None, _, Some(name)) => {
                return Err(Diagnostic::new(format!(
                    "the monitor `{name}` needs payloads, and this log is not one recording"
                ))
                .hint("`run --record FILE.mcap` makes one; for any other log use -f or --spec"));
            }
            (None, ..) => {
                return Err(Diagnostic::new(
                    "a log is checked against one formula or one specification",
                )
                .hint("give -f 'G (speed < 5)' or --spec FILE"));
            }
        };
        self.judging.judge(&mut report, acceptance);
        report.reproduce = command_line().filter(|_| !self.is_live());
        self.judging.publish(&report)
    }

    fn is_live(&self) -> bool {
        self.logs.iter().any(|path| path.as_os_str() == "-" || !path.is_file())
    }

    fn replay(
        &self,
        mut replay: Replay,
        specs: Vec<Spec>,
        names: &[&String],
    ) -> Result<Report, Diagnostic> {
        if specs.is_empty() && names.is_empty() {
            replay = replay.recorded_monitors()?;
        }
        replay = names.iter().try_fold(replay, |replay, name| replay.monitor_named(name))?;
        replay = specs.into_iter().fold(replay, Replay::spec);
        replay.options.keep_all_findings = self.all_findings;
        replay.options.keep_plots = self.judging.needs_plots();
        catch_interrupts();
        replay.run_while(&go_on)
    }

    fn follow(&self, spec: &Spec) -> Result<Report, Diagnostic> {
        let (log, is_live, mut bar) =
            (self.reading.open(&self.logs)?, self.is_live(), Progress::new("rows"));
        catch_interrupts();
        // JSON must stay one object, so there the running warnings go to standard error.
        let on_finding =
            &mut |name: &str, finding: &Finding| match (is_live, self.judging.output.is_json()) {
                (false, _) => {}
                (true, false) => _ = print(&warning_line(name, finding)),
                (true, true) => {
                    _ = std::io::stderr().write_all(warning_line(name, finding).as_bytes())
                }
            };
        let progress = &mut |rows| -> ControlFlow<()> {
            if !is_live {
                bar.count(rows);
            }
            go_on()
        };
        let report = spec
            .follow(log, Follow { keep_all_findings: self.all_findings, on_finding, progress })?;
        let subject =
            self.logs.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" + ");
        Ok(Report { subject, ..report })
    }
}
