//! Text, charts and tables that a search adds to a page.

use serde_json::{Value, json};

use crate::json_number;

/// One card of a [`Page`](crate::Page): its paragraphs, then its charts, then its table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Section {
    title: String,
    paragraphs: Vec<String>,
    charts: Vec<Chart>,
    headings: Vec<String>,
    rows: Vec<Row>,
}

/// A row of a [`Section`]'s table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// One for each heading.
    pub cells: Vec<String>,
    /// The run that the first cell opens into, by its place among the page's runs.
    pub opens: Option<usize>,
}

/// A chart in a [`Section`].
#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    /// What it shows.
    pub title: String,
    /// What runs across, and what runs up.
    pub axes: [String; 2],
    /// What is drawn.
    pub marks: Marks,
}

/// What a [`Chart`] draws.
#[derive(Clone, Debug, PartialEq)]
pub enum Marks {
    /// Named lines through points.
    Lines(Vec<(String, Vec<(f64, f64)>)>),
    /// Named lines on which each value stands until the next.
    Steps(Vec<(String, Vec<(f64, f64)>)>),
    /// Equal cells, shaded by value.
    Heat {
        /// Where the cells begin and end, across and up.
        ranges: [(f64, f64); 2],
        /// From the bottom. An empty cell is NaN.
        rows: Vec<Vec<f64>>,
        /// Points to mark with a cross.
        crosses: Vec<(f64, f64)>,
    },
}

impl Section {
    /// An empty one.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Adds a paragraph.
    #[must_use]
    pub fn text(mut self, paragraph: impl Into<String>) -> Self {
        self.paragraphs.push(paragraph.into());
        self
    }

    /// Adds a chart.
    #[must_use]
    pub fn chart(mut self, chart: Chart) -> Self {
        self.charts.push(chart);
        self
    }

    /// Sets the table.
    #[must_use]
    pub fn table(
        self,
        headings: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        let headings = headings.into_iter().map(Into::into).collect();
        Self { headings, rows: rows.into_iter().collect(), ..self }
    }

    pub(super) fn describe(&self) -> Value {
        let rows = self.rows.iter().map(|row| json!({ "cells": row.cells, "detail": row.opens }));
        json!({
            "title": self.title,
            "paragraphs": self.paragraphs,
            "charts": self.charts.iter().map(Chart::describe).collect::<Value>(),
            "headings": self.headings,
            "rows": rows.collect::<Value>(),
        })
    }
}

impl Chart {
    fn describe(&self) -> Value {
        let mut chart = json!({ "title": self.title, "axes": self.axes });
        match &self.marks {
            Marks::Lines(lines) | Marks::Steps(lines) => {
                chart["is_stepped"] = matches!(self.marks, Marks::Steps(_)).into();
                chart["lines"] = lines.iter().map(|(name, line)| points(name, line)).collect();
            }
            Marks::Heat { ranges, rows, crosses } => {
                chart["ranges"] = json!(ranges);
                chart["rows"] = rows.iter().map(|row| numbers(row.iter().copied())).collect();
                chart["crosses"] = points("worst", crosses);
            }
        }
        chart
    }
}

fn points(name: &str, points: &[(f64, f64)]) -> Value {
    let (x, y) = (points.iter().map(|point| point.0), points.iter().map(|point| point.1));
    json!({ "name": name, "x": numbers(x), "y": numbers(y) })
}

fn numbers(values: impl Iterator<Item = f64>) -> Value {
    values.map(json_number).collect()
}
