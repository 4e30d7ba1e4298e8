//! Decides what is plotted, in which order and with which marks, for the page and for SVG alike.

use simwatch_monitors::{
    Condition, Failure, Finding, Level, MonitorReport, Report, Series, Shape, Verdict,
};

/// The most plots that are open at first, and how many a report with nothing to point at gets.
const MOST_SHOWN: usize = 12;
const LEAST_SHOWN: usize = 5;

/// What the requirements that read a signal made of it. Of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Health {
    NotChecked,
    Healthy,
    Accepted,
    Inconclusive,
    Violated,
}

impl Health {
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::NotChecked => "not checked",
            Self::Healthy => "healthy",
            Self::Accepted => "accepted",
            Self::Inconclusive => "inconclusive",
            Self::Violated => "violated",
        }
    }
}

/// A requirement, a trigger or a failure, with where it was violated.
pub(super) struct Judge<'r> {
    pub(super) requirement: &'r str,
    pub(super) trigger: Option<&'r str>,
    pub(super) health: Health,
    pub(super) regions: Vec<(f64, f64)>,
}

pub(super) struct Plot<'r> {
    pub(super) title: String,
    pub(super) series: &'r Series,
    pub(super) is_robustness: bool,
    /// Positions in [`Figure::judges`].
    pub(super) judges: Vec<usize>,
    pub(super) levels: Vec<f64>,
    /// Where its values count, unless that is everywhere.
    pub(super) window: Option<(f64, f64)>,
    /// The positions of the plots whose signals are bounds on this one.
    pub(super) moving_bounds: Vec<usize>,
}

/// All the plots of one report.
#[derive(Default)]
pub(super) struct Figure<'r> {
    pub(super) plots: Vec<Plot<'r>>,
    pub(super) judges: Vec<Judge<'r>>,
    /// The positions of the plots that are open at first, from the top.
    pub(super) shown: Vec<usize>,
    pub(super) span: (f64, f64),
}

impl<'r> Figure<'r> {
    pub(super) fn of(report: &'r Report) -> Self {
        let mut figure = Self { span: span(report), ..Self::default() };
        report.series.iter().for_each(|series| _ = figure.plot_of(series));
        let featured = report.view.iter().flat_map(|view| view.signals);
        let mut wanted: Vec<usize> = featured.filter_map(|name| figure.named(name)).collect();
        for failure in &report.failures {
            wanted.extend(figure.add_failure(failure));
        }
        let mut monitors: Vec<&MonitorReport> = report.monitors.iter().collect();
        monitors.sort_by_key(|monitor| std::cmp::Reverse(monitor.verdict()));
        for monitor in monitors {
            wanted.extend(figure.add_monitor(monitor));
        }
        let mut busiest: Vec<usize> = (0..report.series.len().min(figure.plots.len())).collect();
        busiest.sort_by_key(|plot| std::cmp::Reverse(figure.plots[*plot].series.points().len()));
        busiest.retain(|plot| !figure.plots[*plot].title.starts_with("can."));
        for (plots, most) in [(wanted, MOST_SHOWN), (busiest, LEAST_SHOWN)] {
            for plot in plots {
                if figure.shown.len() < most && !figure.shown.contains(&plot) {
                    figure.shown.push(plot);
                }
            }
        }
        figure
    }

    pub(super) fn health(&self, plot: &Plot<'_>) -> Health {
        let healths = plot.judges.iter().map(|judge| self.judges[*judge].health);
        healths.max().unwrap_or(Health::NotChecked)
    }

    /// The plots of the payloads whose changes led to a finding: the latest first, but before all
    /// others those on which it is marked.
    pub(super) fn cited(&self, requirement: &str, finding: &Finding) -> Vec<usize> {
        let mut cited = Vec::new();
        for change in finding.history.iter().rev() {
            for (index, Plot { title, .. }) in self.plots.iter().enumerate() {
                let payload = title.rsplit_once('.').map(|parts| parts.0);
                let is_it = *title == change.name || payload == Some(&change.name);
                if is_it && !cited.contains(&index) {
                    cited.push(index);
                }
            }
        }
        let time = finding.time.as_secs_f64();
        let is_marked = |judge: &usize| {
            let Judge { requirement: its, regions, .. } = &self.judges[*judge];
            let next = regions.get(regions.partition_point(|region| region.1 < time));
            *its == requirement && next.is_some_and(|region| region.0 <= time)
        };
        cited.sort_by_cached_key(|plot| !self.plots[*plot].judges.iter().any(is_marked));
        cited
    }

    /// The numbers and signals that bound a plot, as words.
    pub(super) fn bounds(&self, plot: &Plot<'_>) -> Vec<String> {
        let moving = plot.moving_bounds.iter().map(|other| self.plots[*other].title.clone());
        plot.levels.iter().map(|level| (*level as f32).to_string()).chain(moving).collect()
    }

    fn named(&self, name: &str) -> Option<usize> {
        self.plots.iter().position(|plot| plot.title == name)
    }

    /// Two monitors that read one signal share its plot; two streams that only share a name do not.
    fn plot_of(&mut self, series: &'r Series) -> usize {
        let is_same = |plot: &Plot<'_>| {
            plot.title == series.name()
                && (!series.labels().is_empty() || plot.series.range() == series.range())
        };
        self.plots.iter().position(is_same).unwrap_or_else(|| self.add(series.name(), series))
    }

    fn add(&mut self, title: &str, series: &'r Series) -> usize {
        let (title, (judges, levels, moving_bounds)) = (title.to_owned(), Default::default());
        self.plots.push(Plot {
            title,
            series,
            is_robustness: false,
            judges,
            levels,
            window: None,
            moving_bounds,
        });
        self.plots.len() - 1
    }

    /// Gives the plots that explain it.
    fn add_failure(&mut self, Failure { kind, finding }: &'r Failure) -> Vec<usize> {
        let (cited, time) = (self.cited(kind, finding), finding.time.as_secs_f64());
        cited.iter().for_each(|plot| self.plots[*plot].judges.push(self.judges.len()));
        let (health, regions) = (Health::Violated, vec![(time, time)]);
        self.judges.push(Judge { requirement: kind, trigger: None, health, regions });
        cited.into_iter().take(LEAST_SHOWN).collect()
    }

    /// Gives the plots that explain it, with its robustness under its signals.
    fn add_monitor(&mut self, monitor: &'r MonitorReport) -> Vec<usize> {
        let plotted = &monitor.plotted;
        let mut own: Vec<usize> = plotted.series.iter().map(|it| self.plot_of(it)).collect();
        let find = |figure: &Self, own: &[usize], name: &str| {
            let among_own = own.iter().find(|plot| figure.plots[**plot].title == name);
            among_own.copied().or_else(|| figure.named(name))
        };
        let mut drawn_as_bounds = Vec::new();
        for bound in &plotted.bounds {
            let Some(plot) = find(self, &own, &bound.signal) else { continue };
            match &bound.level {
                Level::Constant(level) if self.plots[plot].levels.contains(level) => {}
                Level::Constant(level) => self.plots[plot].levels.push(*level),
                Level::Signal(name) => {
                    let other = find(self, &own, name);
                    drawn_as_bounds.extend(other);
                    let known = &mut self.plots[plot].moving_bounds;
                    known.extend(other.filter(|other| !known.contains(other)));
                }
            }
        }
        for (index, condition) in plotted.conditions.iter().enumerate() {
            let signals = condition.signals.iter().filter_map(|name| find(self, &own, name));
            let mut judged: Vec<usize> = signals.collect();
            if let Some(series) = &condition.robustness {
                let plot = self.add(&format!("robustness of {}", monitor.name), series);
                (self.plots[plot].is_robustness, self.plots[plot].levels) = (true, vec![0.0]);
                let (start, end) = self.span;
                let window = condition.window.map(|(from, to)| (from.max(start), to.min(end)));
                self.plots[plot].window = window.filter(|window| *window != self.span);
                judged.push(plot);
                own.push(plot);
            }
            judged.iter().for_each(|plot| self.plots[*plot].judges.push(self.judges.len()));
            self.judges.push(judge(monitor, index, condition, self.span.1));
        }
        if own.is_empty() {
            let cited = monitor.findings.first().map(|first| self.cited(&monitor.name, first));
            return cited.into_iter().flatten().take(LEAST_SHOWN).collect();
        }
        own.retain(|plot| !drawn_as_bounds.contains(plot) && self.plots[*plot].title != "time");
        own.sort_by_key(|plot| self.health(&self.plots[*plot]) != Health::Violated);
        own
    }
}

fn judge<'r>(monitor: &'r MonitorReport, index: usize, of: &Condition, end: f64) -> Judge<'r> {
    let trigger = monitor.triggers.get(index);
    let (warnings, checks) = match trigger {
        Some(trigger) => (trigger.firings, trigger.checks),
        None if monitor.plotted.conditions.len() > 1 => (of.failing.samples(), monitor.checks),
        None => (monitor.warnings, monitor.checks),
    };
    let health = match monitor.verdict() {
        _ if warnings > 0 && monitor.accepted.is_some() => Health::Accepted,
        _ if warnings > 0 => Health::Violated,
        _ if monitor.inconclusive.is_some() || monitor.failure.is_some() => Health::Inconclusive,
        Verdict::Satisfied | Verdict::Violated if checks > 0 => Health::Healthy,
        _ => Health::NotChecked,
    };
    // The body of `F` fails wherever it waits, which is no violation if it holds in the end.
    let failing = stretches(&of.failing, end).filter(|stretch| warnings > 0 && stretch.2 == 1.0);
    let mut regions: Vec<(f64, f64)> = failing.map(|(start, end, _)| (start, end)).collect();
    if regions.is_empty() && warnings > 0 && trigger.is_none() {
        regions.extend(
            monitor.findings.iter().map(|it| (it.time.as_secs_f64(), it.time.as_secs_f64())),
        );
    }
    Judge {
        requirement: &monitor.name,
        trigger: trigger.map(|trigger| trigger.text.as_str()),
        health,
        regions,
    }
}

/// The start, end and value of each run of one value. A held value lasts until the next or `end`,
/// and so does a gap.
pub(super) fn stretches(series: &Series, end: f64) -> impl Iterator<Item = (f64, f64, f64)> {
    let (points, shape, mut after) = (series.points(), series.shape(), 0);
    let runs = points.chunk_by(move |a, b| shape != Shape::Events && a.1.total_cmp(&b.1).is_eq());
    runs.map(move |run| {
        after += run.len();
        let ((start, value), next) = (run[0], points.get(after).map_or(end, |next| next.0));
        let lasts = shape == Shape::Held || value.is_nan() || !series.labels().is_empty();
        (start, if lasts && shape != Shape::Events { next } else { run[run.len() - 1].0 }, value)
    })
}

/// From the first point to the last, and never empty.
fn span(report: &Report) -> (f64, f64) {
    let of_monitors = report.monitors.iter().flat_map(|monitor| &monitor.plotted.series);
    let all = report.series.iter().chain(of_monitors).map(Series::points);
    let spans = all.filter_map(|points| Some((points.first()?.0, points.last()?.0)));
    let simulated = report.run.map(|run| (0.0, run.simulated.as_secs_f64()));
    let whole = spans.chain(simulated).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (start, end) = whole.unwrap_or_default();
    (start, if end > start { end } else { start + 1.0 })
}

/// What the time axis counts from: the start, if times are too large to read, as epoch times are.
pub(super) fn origin((start, end): (f64, f64)) -> f64 {
    if start.abs() > 1e6 && start.abs() > 100.0 * (end - start) { start.floor() } else { 0.0 }
}
