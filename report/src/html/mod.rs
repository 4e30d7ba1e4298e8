//! One self-contained page, and its plots as SVG.
//!
//! The page carries its data as JSON, and the scripts in `assets/` build everything from it as
//! text nodes, so no name or message is ever read as markup.

mod detail;
pub(crate) mod overview;
mod plots;
mod section;
mod svg;

use askama::Template;
use serde_json::{Value, json};
use simwatch_monitors::{Report, Verdict};

pub use self::section::{Chart, Marks, Row, Section};
use crate::Render;

/// With the scripts, this keeps a page under 10 MB.
const DATA_BYTES: usize = 4_800_000;
/// Below so many points in all, it is not the plots that make a page large.
const LEAST_POINTS: usize = 20_000;
/// A picture cannot be zoomed, and needs few points.
const SVG_POINTS: usize = 40_000;
/// How many warnings a page lists in all.
const LISTED_WARNINGS: usize = 1200;
/// How much of the text report stands in for the page where scripts are blocked.
const FALLBACK_LINES: usize = 300;
/// A report that is not satisfied gets so many times the points of one that is.
const FAILURE_WEIGHT: usize = 4;

const SCRIPTS: [&str; 8] = [
    include_str!("../../assets/elements.js"),
    include_str!("../../assets/charts.js"),
    include_str!("../../assets/plot.js"),
    include_str!("../../assets/timeline.js"),
    include_str!("../../assets/detail.js"),
    include_str!("../../assets/overview.js"),
    include_str!("../../assets/section.js"),
    include_str!("../../assets/main.js"),
];

/// A report, ready to be drawn. It has plots if signals were kept.
pub struct Page<'r> {
    whole: &'r dyn Render,
    overview: Option<Value>,
    details: Vec<&'r Report>,
    sections: Vec<Section>,
    command: Option<String>,
}

/// What the page of a search begins with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SearchHeading {
    /// What was searched.
    pub subject: String,
    /// What came of it, in a line.
    pub conclusion: String,
    /// Whether anything was judged. If not, the page shows no verdict.
    pub is_judged: bool,
    /// What the reader should know.
    pub notes: Vec<String>,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Document<'a> {
    title: &'a str,
    fallback: &'a str,
    data: &'a Value,
    style: &'a str,
    scripts: &'a [&'a str],
    views: &'a [&'a str],
    plotly: &'a str,
}

impl<'r> Page<'r> {
    pub(crate) fn of_one(report: &'r Report) -> Self {
        let (details, sections) = (vec![report], Vec::new());
        Self { whole: report, overview: None, details, sections, command: None }
    }

    fn of_many(whole: &'r dyn Render, overview: Value, details: Vec<&'r Report>) -> Self {
        Self { whole, overview: Some(overview), details, sections: Vec::new(), command: None }
    }

    /// A page of [`Section`]s, whose rows open into `runs`.
    pub fn of_search(whole: &'r dyn Render, heading: SearchHeading, runs: Vec<&'r Report>) -> Self {
        let SearchHeading { subject, conclusion, is_judged, notes } = heading;
        let overview = json!({
            "subject": subject,
            "conclusion": conclusion,
            "result": (!is_judged).then_some("done"),
            "notes": notes,
        });
        Self::of_many(whole, overview, runs)
    }

    /// Adds a card at the end of the first page.
    #[must_use]
    pub fn section(mut self, section: Section) -> Self {
        self.sections.push(section);
        self
    }

    /// Names the shell command that gives a report on many runs or logs again.
    #[must_use]
    pub fn reproduced_by(self, command: Option<String>) -> Self {
        Self { command, ..self }
    }

    /// One file that opens offline.
    pub fn to_html(&self) -> String {
        let mut views: Vec<&str> =
            self.details.iter().filter_map(|report| Some(report.view?.script)).collect();
        views.sort_unstable();
        views.dedup();
        let mut points = Report::PAGE_POINTS;
        let data = loop {
            let data = self.data(&views, points);
            points /= 2;
            if data.to_string().len() <= DATA_BYTES || points < LEAST_POINTS {
                break data;
            }
        };
        let subject = &self.overview.as_ref().unwrap_or(&data["details"][0])["subject"];
        let [result, subject] =
            [&data["verdict"], subject].map(|it| it.as_str().unwrap_or_default());
        let text = self.whole.to_text();
        let document = Document {
            title: &format!("{result}: {subject}"),
            fallback: &text.split_inclusive('\n').take(FALLBACK_LINES).collect::<String>(),
            data: &data,
            style: include_str!("../../assets/page.css"),
            scripts: &SCRIPTS,
            views: &views,
            plotly: include_str!(concat!(env!("OUT_DIR"), "/plotly.js")),
        };
        document.render().expect("memory takes any write")
    }

    /// The plots that the page opens with. Of many runs or logs, those of the first with the
    /// gravest verdict.
    pub fn to_svg(&self) -> String {
        let gravest = self
            .details
            .iter()
            .min_by_key(|report| (std::cmp::Reverse(report.verdict()), report.monitors.is_empty()));
        match gravest {
            Some(report) => svg::draw(&thinned(report, SVG_POINTS)),
            None => svg::draw(&Report::default()),
        }
    }

    /// What the scripts read, with about so many `points` in its plots.
    fn data(&self, views: &[&str], points: usize) -> Value {
        let weight = |report: &Report| match report.verdict() {
            Verdict::Satisfied => 1,
            _ => FAILURE_WEIGHT,
        };
        let weights: usize = self.details.iter().map(|report| weight(report)).sum();
        let monitors = self.details.iter().flat_map(|report| &report.monitors);
        let listed = LISTED_WARNINGS.div_ceil(monitors.filter(|it| it.warnings > 0).count().max(1));
        let details = self.details.iter().map(|&report| {
            let mut detail =
                detail::describe(&thinned(report, points * weight(report) / weights), listed);
            detail["view"] =
                report.view.and_then(|view| views.binary_search(&view.script).ok()).into();
            detail
        });
        let result = self.overview.as_ref().and_then(|overview| overview["result"].as_str());
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "verdict": result.map_or(self.whole.overall().to_string(), str::to_owned),
            "reproduce": self.command,
            "overview": self.overview,
            "sections": self.sections.iter().map(Section::describe).collect::<Value>(),
            "details": details.collect::<Value>(),
        })
    }
}

fn thinned(report: &Report, points: usize) -> Report {
    let mut report = report.clone();
    report.thin_signals(points);
    report
}
