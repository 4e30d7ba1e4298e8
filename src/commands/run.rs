use std::{path::PathBuf, sync::Arc};

use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{TraceWindow, Verdict};
use simwatch_payloads::Time;
use simwatch_runner::Registry;

use super::{
    judging::Judging,
    output::protect,
    parse_time,
    progress::{Progress, catch_interrupts, go_on},
    setup::Setup,
};

/// Run one scenario with monitors attached, and report the warnings
#[derive(Args)]
pub(super) struct Run {
    /// A .ron scenario, a .pass passenger file or a .mf script test
    scenario: PathBuf,

    /// What all randomness comes from [default: the scenario's, or 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// End the run at the first warning
    #[arg(long)]
    stop_on_warning: bool,

    /// List every warning and message, however many
    #[arg(long)]
    all_findings: bool,

    /// Print each of a monitor's deliveries, timers and messages, with its state
    #[arg(long, value_name = "MONITOR")]
    trace: Option<String>,

    /// Start the trace at this time, such as 90s
    #[arg(long, value_name = "TIME", requires = "trace", value_parser = parse_time)]
    from: Option<Time>,

    /// End the trace at this time
    #[arg(long, value_name = "TIME", requires = "trace", value_parser = parse_time)]
    until: Option<Time>,

    /// Write the run's changes to an MCAP file, for `check` to replay
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Record unchanged sends too, which an every-send monitor needs
    #[arg(long, requires = "record")]
    record_every_send: bool,

    /// Do even the steps and sends that nobody can observe; the result is the same
    #[arg(long)]
    plain: bool,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    setup: Setup,
}

impl Run {
    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        let mut scenario = self.setup.load(registry, &self.scenario)?;
        self.judging.protect(scenario.files())?;
        let (acceptance, options) = (self.judging.acceptance()?, scenario.options());
        options.seed = self.seed.unwrap_or(options.seed);
        (options.plain, options.stop_on_warning) = (self.plain, self.stop_on_warning);
        options.monitors.keep_all_findings = self.all_findings;
        options.monitors.keep_plots = self.judging.needs_plots();
        if let Some(monitor) = self.trace {
            let (from, until) =
                (self.from.unwrap_or(Time::ZERO), self.until.unwrap_or(Time::FOREVER));
            if from > until {
                return Err(Diagnostic::new("--from is later than --until").hint("swap them"));
            }
            options.monitors.trace = Some(TraceWindow { monitor, from, until });
            let lines =
                tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
            // If the embedding program has a subscriber of its own, the trace goes there.
            let _ = lines.with_writer(std::io::stderr).log_internal_errors(false).try_init();
        }

        if let Some(path) = self.record {
            protect(scenario.files(), [&path])?;
            scenario = scenario.record(path, self.record_every_send);
        }

        catch_interrupts();
        let mut progress = Progress::new("simulated seconds at most");
        let mut report = scenario.run_with_progress(|now, limit| {
            progress.show(now.as_secs_f64() as u64, limit.as_secs_f64() as u64);
            go_on()
        })?;
        drop(progress);
        self.judging.judge(&mut report, acceptance);
        self.judging.publish(&report)
    }
}
