use std::{io::Write, path::PathBuf, time::Duration};

use clap::{Args, ValueEnum};
use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_live::{Address, Clock, Notice, Server, Settings};
use simwatch_monitors::Verdict;
use simwatch_report::warning_line;
use simwatch_rules::Script;
use simwatch_runner::Spec;

use crate::commands::{
    judging::Judging,
    output::{print, protect},
    parse, parse_time,
    progress::catch_interrupts,
    spec_options::SpecOptions,
};

#[derive(Clone, Copy, ValueEnum)]
enum ClockChoice {
    /// The clients' stamps, and real time while they are silent
    Running,
    /// The stamps alone, as for a simulation that may pause
    Stamps,
}

/// Check running programs, which send events and signals over a socket; Ctrl-C gives the report
#[derive(Args)]
pub(in crate::commands) struct Serve {
    /// One .rules script, and any number of .stl and .lola specifications
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The same as FILE
    #[arg(long = "spec", value_name = "FILE")]
    specs: Vec<PathBuf>,

    /// One STL formula
    #[arg(short, long, value_name = "FORMULA", allow_hyphen_values = true)]
    formula: Option<String>,

    /// HOST:PORT, a port on loopback (0 for any that is free), or unix:PATH
    #[arg(long, value_name = "ADDRESS", value_parser = parse::<Address>, default_value_t)]
    listen: Address,

    /// Let in only clients that have the token in this file [default: SIMWATCH_TOKEN, if it is set]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Go on from this file if it exists, and save to it at intervals and at the end
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,

    /// How often to save [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "state")]
    save_every: Option<Duration>,

    /// What moves time on
    #[arg(long, value_enum, default_value = "running", ignore_case = true)]
    clock: ClockChoice,

    /// What the times of plain lines count: s, ms, us, ns, or a length such as 10ms
    #[arg(long, value_name = "UNIT", value_parser = parse_unit, default_value = "s")]
    time_unit: Duration,

    /// How long an event waits for earlier ones from other clients [default: 500ms]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    lateness: Option<Duration>,

    /// How long a client has to answer a question [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    answer_within: Option<Duration>,

    /// How long a connection has for its first line [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    handshake_within: Option<Duration>,

    /// How many connections may be open at once
    #[arg(long, value_name = "N", default_value_t = Settings::default().most_clients)]
    max_clients: usize,

    /// List every warning, however many
    #[arg(long)]
    all_findings: bool,

    #[command(flatten)]
    binding: SpecOptions,

    #[command(flatten)]
    judging: Judging,
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = Duration::from_nanos(parse_time(text)?.as_nanos().unsigned_abs());
    let usable = Duration::from_millis(1)..=Duration::from_hours(24);
    usable.contains(&duration).then_some(duration).ok_or("it must be from 1ms to 24h".to_owned())
}

fn parse_unit(text: &str) -> Result<Duration, String> {
    let one = if text.starts_with(char::is_alphabetic) { "1" } else { "" };
    let unit = Duration::from_nanos(parse_time(&format!("{one}{text}"))?.as_nanos().unsigned_abs());
    (!unit.is_zero()).then_some(unit).ok_or("a unit cannot be zero".to_owned())
}

fn tell(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

impl Serve {
    pub(super) fn execute(self) -> Result<Verdict, Diagnostic> {
        let inputs = || self.files.iter().chain(&self.specs).chain(&self.token_file);
        protect(inputs(), &self.state)?;
        let (settings, acceptance) = (self.settings()?, self.judging.acceptance()?);
        self.judging.protect(inputs().chain(&self.state))?;
        let warnings = settings.script.clone().map(|script| script.warnings().to_vec());
        let stop = catch_interrupts();
        let server = Server::bind(settings)?;
        // A new state file exists only now.
        self.judging.protect(&self.state)?;
        tell(&format!("listening on {}\n", server.address()));
        warnings
            .iter()
            .flatten()
            .for_each(|warning| tell(&format!("note: {}\n", warning.message())));
        let mut report = server.run(stop, |notice| match notice {
            // JSON must stay one object, so there the running warnings go to standard error.
            Notice::Warning(name, finding) if self.judging.output.is_json() => {
                tell(&warning_line(&name, &finding));
            }
            Notice::Warning(name, finding) => _ = print(&warning_line(&name, &finding)),
            Notice::Trouble(text) => tell(&format!("{text}\n")),
        });
        self.judging.judge(&mut report, acceptance);
        self.judging.publish(&report)
    }

    fn settings(&self) -> Result<Settings, Diagnostic> {
        let (mut scripts, mut specifications) = (Vec::new(), Vec::new());
        specifications.extend(self.formula.as_deref().map(Spec::formula).transpose()?);
        for file in self.files.iter().chain(&self.specs) {
            let is_rules = file.extension().is_some_and(|end| end.eq_ignore_ascii_case("rules"));
            match is_rules.then(|| Script::read(file)).transpose()? {
                Some(script) if !script.watches_signals() => scripts.push(script),
                _ => specifications.push(Spec::read(file)?),
            }
        }
        if scripts.len() > 1 {
            return Err(Diagnostic::new("a server runs one script")
                .hint("put the rules in one file, or start a server for each"));
        }
        let mut rules = scripts.first().cloned().map(Spec::from);
        rules.iter_mut().for_each(|rules| self.binding.bind(rules));
        self.binding.apply(&mut specifications)?;
        specifications.iter_mut().for_each(|spec| spec.keep_plots = self.judging.needs_plots());
        let token = match &self.token_file {
            Some(file) => Some(Source::read(file)?.text().to_owned()),
            None => std::env::var("SIMWATCH_TOKEN").ok().filter(|token| !token.is_empty()),
        };
        let usual = Settings::default();
        Ok(Settings {
            script: scripts.pop(),
            bindings: rules.map(|rules| rules.bindings).unwrap_or_default(),
            time_unit: self.time_unit,
            specifications,
            address: self.listen.clone(),
            token: token.map(|token| token.trim().to_owned()),
            state: self.state.clone(),
            save_every: self.save_every.unwrap_or(usual.save_every),
            clock: match self.clock {
                ClockChoice::Running => Clock::Running,
                ClockChoice::Stamps => Clock::Stamps,
            },
            lateness: self.lateness.unwrap_or(usual.lateness),
            answer_within: self.answer_within.unwrap_or(usual.answer_within),
            handshake_within: self.handshake_within.unwrap_or(usual.handshake_within),
            most_clients: self.max_clients,
            keep_all_findings: self.all_findings,
        })
    }
}
