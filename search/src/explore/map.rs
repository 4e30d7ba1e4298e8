//! An exploration as JSON, from which regions can be picked for a closer search.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_report::json_number;
use simwatch_runner::Space;

use super::{Coordinate, Exploration, Explored, Region};
use crate::sampling::Bounds;

const FORMAT: &str = "simwatch exploration";
const VERSION: u32 = 1;

/// A region of a saved map, to be searched for one goal.
#[derive(Clone, Debug, PartialEq)]
pub struct Pick {
    /// The goal's name.
    pub goal: String,
    /// Its number in the map.
    pub(super) rank: usize,
    pub(super) bounds: Bounds,
    pub(super) start: Option<Vec<f64>>,
}

#[derive(Deserialize)]
struct Heading {
    format: String,
    version: u32,
}

#[derive(Deserialize)]
struct SavedMap {
    coordinates: Vec<Coordinate>,
    objectives: Vec<SavedObjective>,
}

#[derive(Deserialize)]
struct SavedObjective {
    name: String,
    regions: Vec<SavedRegion>,
}

#[derive(Deserialize)]
struct SavedRegion {
    bounds: Vec<(f64, f64)>,
    worst_point: Option<Vec<f64>>,
}

impl Pick {
    /// Finds regions in a map of `space`. Each is named as `GOAL:NUMBER`, or as `GOAL@X,Y` for the
    /// one that holds a point.
    pub fn read(map: &Path, space: &Space, names: &[String]) -> Result<Vec<Self>, Diagnostic> {
        let source = Source::read(map)?;
        let in_map = |error: Diagnostic| error.in_file(map.display());
        let unreadable = |error: serde_json::Error| {
            in_map(Diagnostic::new(format!("this is not a saved map: {error}")))
                .hint("`explore --out FOLDER` writes one as FOLDER/map.json")
        };
        let Heading { format, version } =
            serde_json::from_str(source.text()).map_err(unreadable)?;
        if format != FORMAT || version > VERSION {
            return Err(in_map(Diagnostic::new(format!(
                "this is version {version} of `{format}`"
            )))
            .hint(format!("this simwatch reads `{FORMAT}` up to version {VERSION}")));
        }
        let saved: SavedMap = serde_json::from_str(source.text()).map_err(unreadable)?;
        if !saved.is_of(&Coordinate::all_of(space)) {
            return Err(in_map(Diagnostic::new("the map is of other inputs or ranges"))
                .hint("give the scenario the `vary` that it had, or explore it again"));
        }
        names.iter().map(|name| saved.pick(name).map_err(in_map)).collect()
    }
}

impl SavedMap {
    fn is_of(&self, coordinates: &[Coordinate]) -> bool {
        let is_sound = |region: &SavedRegion| {
            let lengths =
                [region.bounds.len()].into_iter().chain(region.worst_point.as_ref().map(Vec::len));
            region.bounds.iter().all(|ends| ends.0 <= ends.1)
                && lengths.into_iter().all(|length| length == coordinates.len())
        };
        self.coordinates == coordinates
            && self.objectives.iter().flat_map(|objective| &objective.regions).all(is_sound)
    }

    fn pick(&self, name: &str) -> Result<Pick, Diagnostic> {
        let unknown = || {
            let point: Vec<&str> = self.coordinates.iter().map(|it| it.name.as_str()).collect();
            Diagnostic::new(format!("`{name}` names no region of the map")).hint(format!(
                "write OBJECTIVE:NUMBER, where 1 is the worst, or OBJECTIVE@ and values of {}",
                point.join(",")
            ))
        };
        let (goal, place) = name.split_at(name.rfind([':', '@']).ok_or_else(unknown)?);
        let objective = self.objectives.iter().find(|it| it.name.eq_ignore_ascii_case(goal));
        let SavedObjective { name: goal, regions } = objective.ok_or_else(|| {
            Diagnostic::new(format!("the map has no objective `{goal}`"))
                .hint(suggest(goal, self.objectives.iter().map(|it| &it.name)))
        })?;
        let region = match place.strip_prefix('@') {
            Some(values) => {
                let point = values.split(',').map(|value| value.trim().parse::<f64>().ok());
                let point = point.collect::<Option<Vec<_>>>();
                let point = point.filter(|point| point.len() == self.coordinates.len());
                point.and_then(|point| {
                    regions.iter().find(|it| Bounds(it.bounds.clone()).contains(&point))
                })
            }
            None => place[1..]
                .trim()
                .parse()
                .ok()
                .and_then(|rank: usize| regions.get(rank.checked_sub(1)?)),
        };
        let region = region.ok_or_else(unknown)?;
        let rank = 1 + regions.iter().take_while(|other| !std::ptr::eq(*other, region)).count();
        let SavedRegion { bounds, worst_point } = region;
        let shares = self
            .coordinates
            .iter()
            .zip(bounds)
            .map(|(it, ends)| (it.share(ends.0), it.share(ends.1)));
        let bounds = Bounds(shares.collect());
        let start = worst_point.as_ref().map(|point| {
            let values = self.coordinates.iter().zip(point).zip(&bounds.0);
            values.map(|((it, value), ends)| it.share(*value).clamp(ends.0, ends.1)).collect()
        });
        Ok(Pick { goal: goal.clone(), rank, bounds, start })
    }
}

impl Exploration {
    /// All that does not depend on whether the search was resumed.
    pub(super) fn to_map(&self) -> Value {
        json!({
            "format": FORMAT,
            "version": VERSION,
            "scenario": self.subject,
            "coordinates": self.coordinates,
            "objectives": self.objectives.iter().map(|it| self.objective(it)).collect::<Value>(),
            "skipped": self.skipped,
            "violations": self.violations.to_json(),
        })
    }

    fn objective(&self, explored: &Explored) -> Value {
        let worst = explored.worst.as_ref().map(|worst| {
            let values = self.objectives.iter().zip(&worst.values);
            let values = values.map(|(it, value)| (it.goal.to_string(), value.map(json_number)));
            json!({
                "value": json_number(worst.value),
                "values": Value::from_iter(values),
                "point": worst.point,
                "scenario": worst.scenario,
                "file": worst.file.as_ref().map(|file| file.display().to_string()),
            })
        });
        let effects = self.coordinates.iter().zip(&explored.effects).map(|(coordinate, it)| {
            let [mean, size, deviation] = [it.mean, it.size, it.deviation].map(json_number);
            json!({ "name": coordinate.name, "mean": mean, "size": size, "deviation": deviation, "kept": it.is_kept })
        });
        json!({
            "name": explored.goal.to_string(),
            "limit": explored.limit.map(json_number),
            "verdict": explored.verdict().map(|verdict| verdict.to_string()),
            "worst": worst,
            "effects": effects.collect::<Value>(),
            "regions": explored.regions.iter().map(region).collect::<Value>(),
        })
    }
}

fn region(Region { rank, bounds, values, worst, is_searched }: &Region) -> Value {
    json!({
        "rank": rank,
        "bounds": bounds,
        "runs": values.count,
        "mean": (values.count > 0).then(|| json_number(values.mean)),
        "deviation": json_number(values.deviation()),
        "worst": worst.as_ref().map(|worst| json_number(worst.0)),
        "worst_point": worst.as_ref().map(|worst| &worst.1),
        "searched": is_searched,
    })
}
