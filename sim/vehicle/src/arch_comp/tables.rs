//! Reads the benchmark transmission's tables, which are not ours to ship.

use simwatch_diagnostics::{Diagnostic, Source};

use crate::table::Table;

/// How many engine speeds the torque table has.
pub(super) const SPEEDS: usize = 11;
const HINT: &str = "each line has a table's name, a row's name and numbers, with tabs between";

/// The engine, shift and converter tables of the benchmark transmission.
#[derive(Clone, Debug)]
pub struct Tables {
    pub(super) rpms: [f64; SPEEDS],
    /// From the throttle to the torque at each of `rpms`.
    pub(super) engine: Table<SPEEDS>,
    /// From the throttle to a speed for each gear.
    pub(super) up: Table<4>,
    pub(super) down: Table<4>,
    /// From the speed ratio to the capacity factor and the torque ratio.
    pub(super) converter: Table<2>,
}

struct Row<'a> {
    line: &'a str,
    name: &'a str,
    values: Vec<f64>,
}

struct File<'a>(&'a Source);

impl Tables {
    /// Reads the tab-separated tables `engine_torque`, `up_mph`, `down_mph` and `converter`.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let file = File(source);
        let (rpms, engine) = file.by_throttle("engine_torque")?;
        let (up, down) = (file.by_throttle("up_mph")?.1, file.by_throttle("down_mph")?.1);
        let rows = file.rows("converter")?;
        let [ratios, capacity, gain] = [&rows[0], &rows[1], &rows[2]];
        file.require_rising(ratios.line, &ratios.values)?;
        for row in [capacity, gain] {
            if row.values.len() != ratios.values.len()
                || row.values.iter().any(|value| *value <= 0.0)
            {
                return Err(
                    file.error(row.line, "this row needs a number above zero for each speed ratio")
                );
            }
        }
        let points = (0..ratios.values.len())
            .map(|i| (ratios.values[i], [capacity.values[i], gain.values[i]]));
        Ok(Self { rpms, engine, up, down, converter: Table::new(&points.collect::<Vec<_>>()) })
    }
}

impl<'a> File<'a> {
    /// A heading and at least two more rows.
    fn rows(&self, table: &str) -> Result<Vec<Row<'a>>, Diagnostic> {
        let mut rows = Vec::new();
        for line in self.0.text().lines() {
            let mut cells = line.trim_end().split('\t');
            if cells.next() == Some(table) {
                let name = cells.next().unwrap_or_default();
                rows.push(Row {
                    line,
                    name,
                    values: cells.map(|cell| self.number(cell)).collect::<Result<_, _>>()?,
                });
            }
        }
        if rows.len() < 3 {
            let message = format!("the table `{table}` needs a heading and two rows or more");
            return Err(Diagnostic::new(message).in_file(self.0.name()).hint(HINT));
        }
        Ok(rows)
    }

    /// The heading, and the table of the rows, which are named for their throttles.
    fn by_throttle<const N: usize>(&self, table: &str) -> Result<([f64; N], Table<N>), Diagnostic> {
        let rows = self.rows(table)?;
        let cells = |row: &Row<'_>| {
            let cells = <[f64; N]>::try_from(&row.values[..]);
            cells.map_err(|_| self.error(row.line, &format!("this row needs {N} numbers")))
        };
        let heading = cells(&rows[0])?;
        self.require_rising(rows[0].line, &heading)?;
        let points = rows[1..].iter().map(|row| Ok((self.number(row.name)?, cells(row)?)));
        let points: Vec<_> = points.collect::<Result<_, Diagnostic>>()?;
        for (row, [above, own]) in rows[2..].iter().zip(points.array_windows()) {
            self.require_rising(row.line, &[above.0, own.0])?;
        }
        Ok((heading, Table::new(&points)))
    }

    fn number(&self, cell: &str) -> Result<f64, Diagnostic> {
        let number = cell.parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| self.error(cell, &format!("`{cell}` is not a number")))
    }

    fn require_rising(&self, line: &str, values: &[f64]) -> Result<(), Diagnostic> {
        let rises = values.len() >= 2 && values.is_sorted_by(|a, b| a < b);
        rises.then_some(()).ok_or_else(|| self.error(line, "a table needs breakpoints that rise"))
    }

    fn error(&self, part: &str, message: &str) -> Diagnostic {
        Diagnostic::new(message).at_text(self.0, part).hint(HINT)
    }
}
