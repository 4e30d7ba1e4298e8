//! The plots as one SVG picture, drawn with no browser.

use std::ops::Range;

use plotters::{
    coord::Shift,
    element::DashedPathElement,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use simwatch_monitors::{Report, Series, Shape, Verdict};

use super::plots::{Figure, Health, Plot, origin, stretches};
use crate::{counted, table::printable, text};

const WIDTH: u32 = 1100;
const HEADING_HEIGHT: u32 = 36;
const LINE_HEIGHT: u32 = 20;
/// How many requirements are spelt out, and how many characters of each.
const LISTED: usize = 6;
const LINE_LENGTH: usize = 150;
const PLOT_HEIGHT: u32 = 170;
const SIGNAL: RGBColor = RGBColor(31, 102, 193);
const BOUND: RGBColor = RGBColor(176, 104, 0);
const VIOLATION: RGBColor = RGBColor(200, 36, 48);
const GAP: RGBColor = RGBColor(110, 119, 129);
/// The drawing library cannot lay out an axis whose length overflows.
const LARGEST: f64 = 1e300;

type Drawn = Result<(), Box<dyn std::error::Error>>;

pub(super) fn draw(report: &Report) -> String {
    let mut picture = String::new();
    draw_into(&mut picture, report).expect("memory takes any write");
    picture
}

fn draw_into(picture: &mut String, report: &Report) -> Drawn {
    let figure = Figure::of(report);
    let requirements = requirements(report);
    let top = HEADING_HEIGHT + LINE_HEIGHT * requirements.len() as u32;
    let height = top + PLOT_HEIGHT * figure.shown.len() as u32;
    let whole = SVGBackend::with_string(picture, (WIDTH, height)).into_drawing_area();
    whole.fill(&WHITE)?;
    let idle = report.monitors.iter().filter(|monitor| !monitor.is_exercised()).count();
    let idle = if idle > 0 { format!(", {idle} not exercised") } else { String::new() };
    let outcome = format!(
        "{}: {}, {}{idle}",
        report.subject,
        report.verdict(),
        counted(report.warnings(), "warning")
    );
    let heading = match origin(figure.span) {
        _ if figure.shown.is_empty() => "there are no signals to plot".to_owned(),
        0.0 => outcome,
        origin => format!("{outcome} (time from {origin})"),
    };
    whole.draw(&Text::new(printable(&heading), (12, 10), ("sans-serif", 20)))?;
    for (row, line) in (0..).zip(requirements) {
        let place = (12, (HEADING_HEIGHT + row * LINE_HEIGHT) as i32 - 4);
        whole.draw(&Text::new(line, place, ("sans-serif", 15)))?;
    }
    for (row, plot) in (0..).zip(&figure.shown) {
        let area = whole.clone().shrink((0, top + row * PLOT_HEIGHT), (WIDTH, PLOT_HEIGHT));
        draw_plot(&area, &figure, &figure.plots[*plot])?;
    }
    Ok(whole.present()?)
}

/// What was asked: each requirement and trigger, or of many, those that were not satisfied.
fn requirements(report: &Report) -> Vec<String> {
    let is_few = report.monitors.len() <= LISTED;
    let monitors = report.monitors.iter().filter(|it| is_few || it.verdict() != Verdict::Satisfied);
    let lines = monitors.flat_map(|monitor| {
        let outcome = text::outcome(monitor).to_lowercase();
        let fired = monitor.triggers.iter().filter(|trigger| trigger.firings > 0);
        let fired = fired.map(|it| format!("{}: {}", counted(it.firings, "warning"), it.text));
        let parts = [format!("{} ({outcome})", monitor.name), monitor.requirement.clone()];
        [parts.join("  ")].into_iter().chain(fired)
    });
    let mut lines: Vec<String> = lines.map(|line| shortened(&printable(&line))).collect();
    if lines.len() > LISTED {
        let rest = lines.split_off(LISTED - 1);
        lines.push(format!("and {} more", rest.len()));
    }
    lines
}

fn shortened(line: &str) -> String {
    match line.char_indices().nth(LINE_LENGTH) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line.to_owned(),
    }
}

fn draw_plot(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    figure: &Figure<'_>,
    plot: &Plot<'_>,
) -> Drawn {
    let (series, (start, end), origin) = (plot.series, figure.span, origin(figure.span));
    let (health, labels) = (figure.health(plot), series.labels());
    let colour = if health == Health::Violated { VIOLATION } else { BLACK };
    let title = printable(&format!("{}: {}", plot.title, health.label()));
    area.draw(&Text::new(title, (90, 4), ("sans-serif", 16).into_font().color(&colour)))?;
    let remark = match (plot.window, figure.bounds(plot)) {
        (Some((from, to)), _) => Some(format!("counts from {} to {}", from - origin, to - origin)),
        (None, bounds) if plot.is_robustness || bounds.is_empty() => None,
        (None, bounds) => Some(format!("bounds: {}", printable(&bounds.join(", ")))),
    };
    let style = ("sans-serif", 14).into_font().color(&BOUND).pos(Pos::new(HPos::Right, VPos::Top));
    remark.map(|text| area.draw(&Text::new(text, (WIDTH as i32 - 24, 6), style))).transpose()?;

    let bounds: Vec<&Series> =
        plot.moving_bounds.iter().map(|it| figure.plots[*it].series).collect();
    let Range { start: low, end: high } = value_range(plot, &bounds);
    let mut chart = ChartBuilder::on(area)
        .margin_top(22)
        .margin_right(24)
        .x_label_area_size(28)
        .y_label_area_size(90)
        .build_cartesian_2d(start - origin..end - origin, low..high)?;
    let state = |value: &f64| {
        let label = labels.get(*value as usize).filter(|_| *value >= 0.0 && value.fract() == 0.0);
        label.map(|label| printable(label)).unwrap_or_default()
    };
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.08)).y_labels(5.max(2 * labels.len()));
    if !labels.is_empty() {
        mesh.y_label_formatter(&state);
    } else if low.abs().max(high.abs()) >= 1e9 {
        // Written out in full, it would be clipped into another number.
        mesh.y_label_formatter(&|value| format!("{value:.3e}"));
    }
    mesh.label_style(("sans-serif", 13)).draw()?;

    // A band of one sample must still have a width.
    let least = (end - start) / f64::from(WIDTH / 2);
    let band = |(from, to): (f64, f64), (bottom, top): (f64, f64), colour: RGBAColor| {
        let (from, to) = (from.min(end - least), to.max(from + least));
        let corners = [(from - origin, bottom), (to - origin, top)];
        [Rectangle::new(corners, colour.filled()), Rectangle::new(corners, colour)]
    };
    let regions = plot.judges.iter().flat_map(|judge| &figure.judges[*judge].regions);
    chart.draw_series(regions.flat_map(|region| {
        let marker = (high - (high - low) * 0.05, high);
        band(*region, (low, high), VIOLATION.mix(0.2)).into_iter().chain(band(
            *region,
            marker,
            VIOLATION.into(),
        ))
    }))?;
    for (from, to, value) in stretches(series, end) {
        if value.is_nan() {
            chart.draw_series(band((from, to), (low, high), GAP.mix(0.25)))?;
        } else if !labels.is_empty() {
            chart.draw_series(band((from, to), (value - 0.3, value + 0.3), SIGNAL.mix(0.8)))?;
        }
    }
    let place = |(time, value): (f64, f64)| (time - origin, value.clamp(low, high));
    let levels = plot.levels.iter().map(|level| (vec![(start, *level), (end, *level)], BOUND));
    let moving = bounds.iter().flat_map(|it| lines(it, end)).map(|line| (line, BOUND));
    let own = lines(series, end).into_iter().filter(|_| labels.is_empty());
    for (line, colour) in levels.chain(moving).chain(own.map(|line| (line, SIGNAL))) {
        match line[..] {
            [alone] => chart.draw_series([Circle::new(place(alone), 2, colour.filled())])?,
            _ => {
                let path = line.into_iter().map(place).collect::<Vec<_>>();
                if colour == BOUND {
                    chart.draw_series([DashedPathElement::new(path, 6, 4, colour)])?
                } else {
                    chart.draw_series([PathElement::new(path, colour)])?
                }
            }
        };
    }
    let outside = plot.window.into_iter().flat_map(|(from, to)| [(start, from), (to, end)]);
    chart.draw_series(outside.map(|(from, to)| {
        Rectangle::new([(from - origin, low), (to - origin, high)], WHITE.mix(0.7).filled())
    }))?;
    Ok(())
}

/// The unbroken lines of a series.
fn lines(series: &Series, end: f64) -> Vec<Vec<(f64, f64)>> {
    let corners: Vec<(f64, f64)> = match series.shape() {
        Shape::Events => return series.points().iter().map(|point| vec![*point]).collect(),
        Shape::Sampled => series.points().to_vec(),
        Shape::Held => stretches(series, end)
            .flat_map(|(from, to, value)| [(from, value), (to, value)])
            .collect(),
    };
    let pieces = corners.split(|corner| corner.1.is_nan());
    pieces.filter(|piece| !piece.is_empty()).map(<[_]>::to_vec).collect()
}

fn value_range(plot: &Plot<'_>, bounds: &[&Series]) -> Range<f64> {
    if let states @ 1.. = plot.series.labels().len() {
        return -0.5..states as f64 - 0.5;
    }
    let ranges = bounds.iter().chain([&plot.series]).filter_map(|series| series.range());
    let all = ranges.chain(plot.levels.iter().map(|level| (*level, *level)));
    let (low, high) = all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let (low, high) = (low.clamp(-LARGEST, LARGEST), high.clamp(-LARGEST, LARGEST));
    let room = ((high - low) * 0.1).max(high.abs() * 1e-6);
    let room = if room > 1e-300 { room } else { 1.0 };
    low - room..high + room
}
