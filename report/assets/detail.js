// One run or log: its requirements, its warnings, its model's view and its plots.

const views = [];

/** What a model's script may use. docs/html.md describes it. */
const simwatch = { addView: (view) => views.push(view), el, svg, colour, titledChart, valueAt };

/** How many plots a click on a warning opens. */
const OPENED_BY_WARNING = 4;

/** The detail with numbers for JSON's strings, and with times counted from its origin. */
function prepare(detail) {
  const since = (time) => time - detail.origin;
  const stretches = (all) => all.map((stretch) => stretch.map(since));
  const [unit, span] = [detail.in_seconds ? " s" : "", detail.span.map(since)];
  const decimals = Math.min(Math.max(3, 3 - Math.floor(Math.log10(span[1] - span[0]))), 12);
  const timed = (entry) => ({ ...entry, time: since(entry.time) });
  const warnings = detail.warnings.map((it) => ({ ...timed(it), history: it.history.map(timed) }));
  const plots = detail.plots.map((plot) => ({
    ...plot,
    times: plot.times.map(since),
    values: plot.values.map(toNumber),
    gaps: stretches(plot.gaps),
    window: plot.window?.map(since),
  }));
  const byName = new Map(plots.toReversed().map((plot) => [plot.name, plot]));
  return {
    ...detail,
    span,
    unit,
    plots,
    warnings: warnings.sort((a, b) => a.time - b.time),
    judges: detail.judges.map((judge) => ({ ...judge, regions: stretches(judge.regions) })),
    clock: (time) => time.toFixed(decimals) + unit,
    signal: (name) => byName.get(name),
  };
}

/** The plots that are open, and the means to open others. */
function plotStack(run, timeline) {
  const [stack, panels, open] = [el("div.plots"), new Map(), new Set()];
  const show = (indices) => {
    const elements = indices.map((index) => {
      const close = () => {
        open.delete(index);
        panels.get(index).element.remove();
        picker.focus({ preventScroll: true });
      };
      if (!panels.has(index)) panels.set(index, plotPanel(run, run.plots[index], timeline, close));
      open.add(index);
      panels.get(index).showTime();
      return panels.get(index).element;
    });
    stack.prepend(...elements);
  };
  const showTime = () => open.forEach((index) => panels.get(index).showTime());
  timeline.onSeek.push(showTime);
  timeline.onZoom.push(showTime, () => redraw([...panels.values()].map((panel) => panel.drawing)));

  const options = run.plots.map((plot, index) => [plot, index]);
  options.sort(([a], [b]) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const picker = el(
    "select",
    { "aria-label": "Signal to add" },
    options.map(([plot, value]) => el("option", { value }, `${plot.name} (${plot.health})`)),
  );
  const key = (kind, text) => el("span", {}, el(`i.${kind}`), text);
  const heading = el(
    "div.heading",
    {},
    el("h2", {}, "Signals"),
    el(
      "span.key.muted",
      {},
      key("bound", "bound"),
      key("region", "violation"),
      key("gap", "no value"),
    ),
    el(
      "span.picker",
      {},
      picker,
      button("Add", () => show([+picker.value])),
    ),
  );
  const origin =
    run.origin !== 0 && el("p.muted", {}, `Times count from ${run.origin}${run.unit}.`);
  show(run.shown);
  return { element: el("section.card", {}, heading, origin, stack), show };
}

/** The plots that explain a warning: those of its history, or else those that its requirement reads. */
function plotsOf(run, warning) {
  const isIts = (judge) =>
    judge.requirement === warning.requirement &&
    (judge.trigger ?? warning.message) === warning.message;
  const read = [...run.plots.keys()].filter((index) =>
    run.plots[index].judges.some((judge) => isIts(run.judges[judge])),
  );
  const robustness = read.filter((index) => run.plots[index].is_robustness);
  const bounds = run.plots.flatMap((plot) => plot.moving_bounds);
  const signals = (warning.plots.length > 0 ? warning.plots : read).filter(
    (index) => !robustness.includes(index) && !bounds.includes(index),
  );
  return [...signals.slice(0, OPENED_BY_WARNING), ...robustness];
}

/** From a little before what led to a warning until a little after its violation. */
function surroundings(run, { time, history, requirement }, plots) {
  const whole = run.span[1] - run.span[0];
  const own = run.judges.filter((judge) => judge.requirement === requirement);
  const region = own.flatMap((it) => it.regions).find(([from, to]) => from <= time && time <= to);
  // Forty samples of a sampled signal, and a share of the whole for any other.
  const context = plots.map((index) => {
    const { times, shape } = run.plots[index];
    const at = countUpTo(times, time);
    return shape === "sampled"
      ? times[Math.min(at + 20, times.length - 1)] - times[Math.max(at - 20, 0)]
      : whole / 100;
  });
  const lead = time - (history[0]?.time ?? time);
  const lengths = [lead, (region?.[1] ?? time) - time, ...context];
  const reach = Math.min(Math.max(...lengths) * 1.3 || whole / 50, whole / 8);
  return [time - reach, time + reach];
}

function warningList(run, onChoose) {
  const entries = run.warnings.map((warning, index) => {
    const changes = warning.history.map(({ time, name, value }) =>
      el(
        "li",
        {},
        el("span.muted", {}, run.clock(time)),
        el("span", {}, name, " ", el("b", {}, value)),
      ),
    );
    const where = el("span.where", {}, el("b", {}, warning.requirement), run.clock(warning.time));
    const choice = button([where, warning.message], () => onChoose(index));
    const history =
      changes.length > 0 &&
      el("div.history", {}, el("h3", {}, "What led there"), el("ol", {}, changes));
    return el("li", {}, choice, history);
  });
  const total = run.requirements.reduce((sum, it) => sum + it.warnings, run.failures.length);
  const list = el("ol.warnings", {}, entries);
  const more =
    total > entries.length &&
    `${count(entries.length)} of ${count(total)} are listed; the plots mark all.`;
  return {
    element: entries.length > 0 && card("Warnings", more && el("p.muted", {}, more), list),
    mark(chosen) {
      entries.forEach(
        (entry, index) => (entry.firstChild.ariaCurrent = index === chosen ? "true" : null),
      );
      list.scrollTop = entries[chosen].offsetTop;
    },
  };
}

function requirementCells(run, choose) {
  const trigger = ({ text, warnings, checks }) => {
    const result = warnings > 0 ? "violated" : checks > 0 ? "ok" : "not exercised";
    return el(
      "p",
      {},
      badge(result, { violated: count(warnings), ok: "never" }[result]),
      " ",
      text,
    );
  };
  return ({ name, text, remarks, summary, triggers }) => {
    const first = run.warnings.findIndex((warning) => warning.requirement === name);
    const jump = first >= 0 && button(run.clock(run.warnings[first].time), () => choose(first));
    const said = [...remarks, ...summary.map((pair) => pair.join(" "))];
    const about = [
      text,
      el(
        "span.muted",
        {},
        said.map((remark) => ` · ${remark}`),
      ),
      triggers.map(trigger),
    ];
    return [el("td.first", {}, jump), el("td.about", {}, about)];
  };
}

function detailPage(detail) {
  const run = prepare(detail);
  const timeline = new Timeline(run.span);
  const plots = plotStack(run, timeline);
  const view = views[run.view]?.(run);
  const play = view && playControls(timeline);
  let chosen = -1;
  const choose = (index) => {
    const [warning, explaining] = [run.warnings[index], plotsOf(run, run.warnings[index])];
    chosen = index;
    play?.pause();
    warnings.mark(index);
    workspace.scrollIntoView();
    plots.show(explaining);
    timeline.zoom(...surroundings(run, warning, explaining));
    timeline.seek(warning.time);
  };
  const step = (direction) => {
    const { warnings: all } = run;
    const next = all.findIndex((warning) => warning.time >= timeline.time);
    const nearest = direction > 0 ? Math.max(next, 0) : Math.max(next, 0) - 1;
    const index = all[chosen]?.time === timeline.time ? chosen + direction : nearest;
    choose((index + all.length) % all.length);
  };
  const warnings = warningList(run, choose);
  const side = present([view && card("Replay", view.element), warnings.element]);
  const further = view?.charts && el("section.card", {}, view.charts);
  const workspace = el(
    "div.workspace",
    {},
    run.plots.length > 0 && timeControls(run, timeline, play, step),
    el(
      "div.columns",
      {},
      side.length > 0 && el("aside", {}, side),
      run.plots.length > 0 && el("div.wide", {}, plots.element, further),
    ),
  );
  if (view) timeline.onSeek.push(view.show);
  timeline.zoom(...run.span);
  timeline.seek(run.span[0]);

  const [first] = run.warnings;
  const where = first && `${first.requirement} at ${run.clock(first.time)}: ${first.message}`;
  const hasWork = run.plots.length > 0 || side.length > 0;
  return [
    banner(
      run.verdict,
      run,
      first && button(where, () => choose(0), { class: "link" }),
      run.reproduce,
    ),
    requirementTable(run.requirements, ["first", "about"], requirementCells(run, choose)),
    hasWork && workspace,
    run.metrics.length > 0 && card("Metrics", figures(run.metrics)),
  ];
}
