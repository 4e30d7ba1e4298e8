//! An exploration in words and tables, which the terminal and the page share.

use simwatch_monitors::Verdict;
use simwatch_report::{counted, table};

use super::{Exploration, Explored, Region};
use crate::tables::{Rows, ending, mishaps, number, paragraphs};

/// From the best mean of a heat map to the worst.
const SHADES: [&str; 5] = ["··", "░░", "▒▒", "▓▓", "██"];
/// Heat maps stand side by side up to this many characters.
const WIDTH: usize = 100;
/// A point with more coordinates is left to its scenario.
const MOST_SPELT: usize = 12;

impl Exploration {
    /// For a person at a terminal.
    pub(super) fn text(&self) -> String {
        let tables = [self.effects(), self.searched_regions(), self.worst_cases()].map(table);
        let verdict = self.is_judged().then(|| self.verdict());
        let ending = ending(self.notes(), &self.effort, verdict, &self.conclusion());
        paragraphs(
            [self.heading() + "\n", self.heat_maps()].into_iter().chain(tables).chain([ending]),
        )
    }

    fn heading(&self) -> String {
        let names: Vec<&str> = self.coordinates.iter().map(|it| it.name.as_str()).collect();
        let what = match names[..] {
            [across] => format!("across is {across}"),
            [across, up] => format!("across is {across}, and up is {up}"),
            _ => counted(names.len() as u64, "dimension"),
        };
        format!("{}: seed {}; {what}", self.subject.escape_debug(), self.effort.seed)
    }

    /// What the goals call the value that they seek, if they agree.
    pub(super) fn extreme(&self) -> &'static str {
        let mut words = self.objectives.iter().map(|it| it.goal.extreme());
        words.next().filter(|first| words.all(|word| word == *first)).unwrap_or("worst")
    }

    /// Whether there is more to the verdict than that nothing went wrong on the way.
    pub(super) fn is_judged(&self) -> bool {
        self.verdict() != Verdict::Satisfied || self.objectives.iter().any(|it| it.limit.is_some())
    }

    pub(super) fn conclusion(&self) -> String {
        let named = |verdict| {
            let those = self.objectives.iter().filter(|it| it.verdict() == Some(verdict));
            those.map(|it| it.goal.to_string()).collect::<Vec<_>>().join(", ")
        };
        let mut parts = vec![counted(self.effort.simulations, "simulation")];
        for (verdict, words) in [
            (Verdict::Violated, "beyond its limit"),
            (Verdict::Inconclusive, "no run gave a value"),
            (Verdict::Satisfied, "no run went beyond the limit"),
        ] {
            parts.extend(
                Some(named(verdict)).filter(|it| !it.is_empty()).map(|it| format!("{words}: {it}")),
            );
        }
        parts.extend(mishaps(&self.violations, &self.effort));
        if self.objectives.iter().all(|it| it.limit.is_none()) {
            parts.push("no objective has a --limit".to_owned());
        }
        parts.join("; ")
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let skipped = (self.skipped > 0).then(|| {
            format!("A surrogate ruled out {} with no simulation", counted(self.skipped, "point"))
        });
        let map = self.map_file.as_ref().map(|file| {
            format!(
                "To search other regions, add: --from-map {} --region OBJECTIVE:NUMBER",
                file.display()
            )
        });
        let seeds = (self.seeds > 1).then(|| {
            let runs = counted(self.effort.simulations * self.seeds as u64, "run");
            format!("Each simulation is the mean over {} seeds, so there were {runs}", self.seeds)
        });
        seeds.into_iter().chain(skipped).chain(map).chain(self.violations.describe()).collect()
    }

    fn heat_maps(&self) -> String {
        let maps = self.objectives.iter().filter(|it| !it.heat_map.is_empty()).map(|explored| {
            let means = explored.regions.iter().filter(|it| it.values.count > 0);
            let mut means = means.map(|region| region.values.mean);
            let worst = means.next().unwrap_or(f64::NAN);
            let best = means.next_back().unwrap_or(worst);
            let shade = |mean: &f64| match (mean - best) / (worst - best) * SHADES.len() as f64 {
                _ if mean.is_nan() => "  ",
                share => SHADES[(share as usize).min(SHADES.len() - 1)],
            };
            let rows = explored.heat_map.iter().rev().map(|row| row.iter().map(shade).collect());
            let scale = format!("· {}  █ {}", number(best), number(worst));
            [explored.goal.to_string()].into_iter().chain(rows).chain([scale]).collect()
        });
        let maps: Rows = maps.collect();
        let widest = maps.iter().flatten().map(|line| line.chars().count() + 2).max();
        let groups = maps.chunks((WIDTH / widest.unwrap_or(1)).max(1)).map(|group| {
            table((0..group[0].len()).map(|line| group.iter().map(move |map| &map[line])))
        });
        groups.collect::<Vec<_>>().join("\n")
    }

    /// A heading, then a row for each coordinate; nothing if they were not screened.
    pub(super) fn effects(&self) -> Rows {
        let screened = || self.objectives.iter().filter(|it| !it.effects.is_empty());
        let heading = ["mean size of effect on".to_owned()].into_iter();
        let rows = self.coordinates.iter().enumerate().map(|(index, coordinate)| {
            let cells = screened().map(|it| match it.effects[index] {
                effect if effect.is_kept => number(effect.size),
                effect => format!("{} (dropped)", number(effect.size)),
            });
            [coordinate.name.clone()].into_iter().chain(cells).collect()
        });
        let heading = heading.chain(screened().map(|it| it.goal.to_string())).collect();
        [heading].into_iter().chain(rows).filter(|_| screened().count() > 0).collect()
    }

    pub(super) fn searched_regions(&self) -> Rows {
        let rows = self.objectives.iter().flat_map(|Explored { goal, regions, .. }| {
            let searched = regions.iter().filter(|it| it.is_searched || it.rank == 1);
            searched.map(move |region| {
                let mean = Some(region.values).filter(|it| it.count > 0).map(|it| number(it.mean));
                let worst = region.worst.as_ref().map(|worst| number(worst.0));
                let [mean, worst] = [mean, worst].map(Option::unwrap_or_default);
                vec![
                    format!("{goal}:{}", region.rank),
                    region.values.count.to_string(),
                    mean,
                    worst,
                    self.place(region),
                ]
            })
        });
        let heading = ["region", "runs", "mean", self.extreme(), "where"].map(String::from).into();
        [heading].into_iter().chain(rows).collect()
    }

    fn place(&self, region: &Region) -> String {
        let narrowed = self.coordinates.iter().zip(&region.bounds);
        let narrowed = narrowed.filter(|(it, ends)| **ends != (it.from, it.to));
        let parts = narrowed
            .map(|(it, ends)| format!("{} {} to {}", it.name, number(ends.0), number(ends.1)));
        Some(parts.collect::<Vec<_>>().join(", "))
            .filter(|it| !it.is_empty())
            .unwrap_or("anywhere".into())
    }

    /// A heading, then a row for each goal's worst case, with every goal's value there.
    pub(super) fn worst_cases(&self) -> Rows {
        let names = self.objectives.iter().map(|it| it.goal.to_string());
        let has_limits = self.objectives.iter().any(|it| it.limit.is_some());
        let heading = [format!("{} for", self.extreme())].into_iter().chain(names);
        let heading =
            heading.chain(has_limits.then(|| "limit".to_owned())).chain(["at".to_owned()]);
        let rows = self.objectives.iter().filter_map(|explored| {
            let worst = explored.worst.as_ref()?;
            let values = worst.values.iter().map(|value| value.map_or("n/a".into(), number));
            let limit = explored.limit.map(|limit| match explored.verdict() {
                Some(Verdict::Violated) => format!("{} VIOLATED", number(limit)),
                _ => format!("{} ok", number(limit)),
            });
            let point = self.coordinates.iter().zip(&worst.point).take(MOST_SPELT);
            let mut at: Vec<String> =
                point.map(|(it, at)| format!("{} {}", it.name, number(*at))).collect();
            at.extend((worst.point.len() > MOST_SPELT).then(|| "…".to_owned()));
            at.extend(worst.file.as_ref().map(|file| format!("in {}", file.display())));
            let row = [explored.goal.to_string()].into_iter().chain(values);
            Some(
                row.chain(has_limits.then(|| limit.unwrap_or_default()))
                    .chain([at.join(", ")])
                    .collect(),
            )
        });
        [heading.collect()].into_iter().chain(rows).collect()
    }
}
