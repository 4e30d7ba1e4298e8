// Many runs or logs: grids that open into the detail, the failures, and score distributions.

function detailLink(detail, content, attributes) {
  return detail == null ? content : el("a", { href: `#detail-${detail}`, ...attributes }, content);
}

/** With more columns than this, scenarios are grouped by the requirements that they have. */
const WIDEST_GRID = 16;

function gridCard(grid) {
  const isSplit = grid.corner === "scenario" && grid.columns.length > WIDEST_GRID;
  const groups = Map.groupBy(grid.rows, (row) => isSplit && row.cells.map(Boolean).join());
  const tables = [...groups.values()].map((rows) => {
    const own = (entries) => entries.filter((_, column) => !isSplit || rows[0].cells[column]);
    const narrowed = rows.map((row) => ({ ...row, cells: own(row.cells) }));
    return gridTable({ ...grid, columns: own(grid.columns), rows: narrowed });
  });
  const used = new Set(grid.rows.flatMap((row) => present(row.cells).map((entry) => entry.result)));
  return card(
    grid.title,
    tables,
    el(
      "p.key",
      {},
      [...used].map((it) => badge(it)),
    ),
  );
}

function gridTable({ title, corner, columns, rows }) {
  const cell = (row) => (entry, column) => {
    if (!entry) return el("td.cell.muted", {}, "·");
    const name = `${row.name}, ${columns[column]}: ${entry.result}`;
    const label = entry.count > 0 ? `${name}, ${entry.count}` : name;
    const content = badge(entry.result, entry.count > 0 ? count(entry.count) : "");
    const attributes = { title: label, "aria-label": label };
    return el("td.cell", attributes, detailLink(entry.detail, content, attributes));
  };
  const again = (row) =>
    row.reproduce && el("details", {}, el("summary", {}, "reproduce"), command(row.reproduce));
  const body = rows.map((row) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, detailLink(row.detail, breakable(row.name))),
      el("td.outcome", {}, badge(row.result), " ", el("span.muted", {}, row.note), " ", again(row)),
      row.cells.map(cell(row)),
    ),
  );
  const headings = [
    corner,
    "result",
    ...columns.map((name) => el("span.column", {}, breakable(name))),
  ];
  return table(title, headings, body);
}

function failureName({ scenario, seed }) {
  return seed == null ? scenario : `${scenario}, seed ${seed}`;
}

function failureCard({ failures, failure_count }) {
  const entries = failures.map((run) =>
    el(
      "li",
      {},
      el("h3", {}, badge(run.verdict), " ", detailLink(run.detail, failureName(run))),
      run.reasons.map(({ name, message }) => el("p", {}, el("b", {}, name), " ", message)),
      command(run.reproduce),
    ),
  );
  const more =
    failure_count > failures.length && `The first ${failures.length} of ${count(failure_count)}.`;
  const list = el("ol.failures", { tabindex: 0 }, entries);
  return entries.length > 0 && card("What went wrong", more && el("p.muted", {}, more), list);
}

/** A box for each scenario, with each run as a dot, beside the mean and its confidence interval. */
function scoreChart(score, rows) {
  const names = rows.map(({ scenario, mean, margin }) => {
    const figures = present([mean, margin]).map((it) => toNumber(it).toFixed(1));
    return `${plainText(shortened(scenario.split("/").at(-1), 22))}<br>${figures.join(" ± ")}`;
  });
  return titledChart(score, 60 + 38 * rows.length, () => ({
    data: rows.map(({ values }, y0) => ({
      type: "box",
      orientation: "h",
      x: values.map(toNumber),
      y0,
      boxpoints: values.length > 100 ? "outliers" : "all",
      pointpos: 0,
      hoverinfo: "x",
      marker: { size: 4, color: colour("signal") },
      line: { width: 1.2, color: colour("signal") },
    })),
    layout: {
      margin: { l: 10, r: 12, t: 6, b: 24 },
      yaxis: {
        tickvals: [...rows.keys()],
        ticktext: names,
        autorange: "reversed",
        automargin: true,
      },
    },
  }));
}

function overviewPage({ verdict, reproduce, overview }) {
  if (!overview.grids) return banner(verdict, overview, null, reproduce);
  const { failures } = overview;
  const first = failures[overview.first] ?? failures.find((run) => run.verdict === verdict);
  const [reason] = first?.reasons ?? [];
  const where = first && [
    detailLink(first.detail, failureName(first)),
    reason && `: ${reason.name} ${reason.message}`,
  ];
  const scores = [...new Set(overview.scores.map((row) => row.score))].map((score) =>
    scoreChart(
      score,
      overview.scores.filter((row) => row.score === score),
    ),
  );
  return [
    banner(verdict, overview, where, reproduce),
    overview.grids.map(gridCard),
    el("div.halves", {}, requirementTable(overview.requirements), failureCard(overview)),
    scores.length > 0 &&
      card(
        "Scores",
        el("p.muted", {}, "Under each name is the mean, with its 95% confidence interval."),
        el("div.halves", {}, scores),
      ),
  ];
}
