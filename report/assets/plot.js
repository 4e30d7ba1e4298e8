// One signal's plot: its line or its states, its bounds, its gaps and its violations.

/** All plots have these margins, so that their time axes line up. */
const PLOT_MARGIN = { l: 76, r: 10, t: 4, b: 20 };

/** The value that stands at `time`: a number, a state's name, or undefined before the first. */
function valueAt(plot, time) {
  const value = plot.values[countUpTo(plot.times, time) - 1];
  return plot.labels[value] ?? value;
}

function spelled(value) {
  if (typeof value === "string") return value;
  if (value === undefined || Number.isNaN(value)) return "no value";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "−∞";
  return String(Number.isInteger(value) ? value : +value.toPrecision(6));
}

/** The points in the range, and one beyond each end. */
function pointsWithin(plot, [from, to], end) {
  const first = Math.max(0, countUpTo(plot.times, from) - 2);
  const last = countUpTo(plot.times, to) + 1;
  const [x, y] = [plot.times.slice(first, last), plot.values.slice(first, last)];
  const lasts = plot.shape === "held" || (plot.shape === "sampled" && plot.labels.length > 0);
  if (lasts && last > plot.times.length && x.length > 0) {
    x.push(end);
    y.push(y.at(-1));
  }
  return { x, y };
}

/** Rectangles, each `[from, to, bottom, top]`. The outline keeps the thinnest visible. */
function boxes(name, rectangles, style) {
  const x = rectangles.flatMap(([from, to]) => [from, to, to, from, from, null]);
  const y = rectangles.flatMap(([, , low, high]) => [low, low, high, high, low, null]);
  return { name, x, y, mode: "lines", fill: "toself", ...style };
}

function stateTraces({ x, y }) {
  const bands = [];
  y.forEach((state, index) => {
    const until = x[index + 1] ?? x[index];
    if (state === y[index - 1]) bands.at(-1)[1] = until;
    else if (!Number.isNaN(state)) bands.push([x[index], until, state - 0.3, state + 0.3]);
  });
  const line = { width: 1, color: colour("signal"), simplify: false };
  return [boxes("signal", bands, { fillcolor: colour("signal"), line })];
}

/** An infinite value is drawn at the edge, and a sample between two gaps as a dot. */
function lineTraces(name, plot, { x, y }, [low, high], line) {
  const edge = (high - low) * 0.03;
  const drawn = y.map((it) => (it === Infinity ? high - edge : it === -Infinity ? low + edge : it));
  const isAlone = (index) => !(Math.abs(y[index - 1]) >= 0 || Math.abs(y[index + 1]) >= 0);
  const isSparse =
    plot.shape === "events" || (plot.shape === "sampled" && name === "signal" && x.length <= 80);
  const dots = [...x.keys()].filter((index) => isSparse || isAlone(index));
  const marker = { size: 4, color: line.color };
  const shape = plot.shape === "held" ? "hv" : "linear";
  return present([
    plot.shape !== "events" && { name, x, y: drawn, mode: "lines", line: { ...line, shape } },
    { x: dots.map((it) => x[it]), y: dots.map((it) => drawn[it]), mode: "markers", marker },
  ]);
}

/** It spans at least `least`, so that a zoom does not blow a standstill up. */
function valueRange(values, least = 0) {
  const finite = values.filter(Number.isFinite);
  if (finite.length === 0) return [-1, 1];
  let low = finite.reduce((a, b) => Math.min(a, b));
  let high = finite.reduce((a, b) => Math.max(a, b));
  const length = Math.max(high - low, least) || Math.abs(high) || 1;
  const lacking = length - (high - low);
  [low, high] = [low - lacking / 2, high + lacking / 2];
  if (values.includes(Infinity)) high += length / 2;
  if (values.includes(-Infinity)) low -= length / 2;
  return [low - length * 0.1, high + length * 0.14];
}

function valueAxis(plot, range, values) {
  if (plot.labels.length > 0) {
    const ticktext = plot.labels.map((label) => plainText(shortened(label, 10)));
    return { range, tickvals: [...plot.labels.keys()], ticktext };
  }
  // The robustness of a formula of truth values and states is infinite throughout.
  if (plot.is_robustness && !values.some(Number.isFinite)) {
    return { range: [-1, 1], tickvals: [-0.94, 0.94], ticktext: ["fails", "holds"] };
  }
  return { range, nticks: 5, exponentformat: "e" };
}

function describePlot(run, plot, range) {
  const pointsOf = (it) => pointsWithin(it, range, run.span[1]);
  const [points, bounds] = [pointsOf(plot), plot.moving_bounds.map((index) => run.plots[index])];
  const isStates = plot.labels.length > 0;
  const values = [points.y, plot.levels, bounds.map((it) => pointsOf(it).y)].flat(2);
  const [least, greatest] = (plot.extent ??= valueRange(plot.values));
  const extent = isStates
    ? [-0.6, plot.labels.length - 0.3]
    : valueRange(values, (greatest - least) / 50);
  const yaxis = valueAxis(plot, extent, points.y);
  const [low, high] = yaxis.range;
  const across = (stretches, bottom = low) =>
    stretches
      .filter(([from, to]) => to >= range[0] && from <= range[1])
      .map(([from, to]) => [from, to, bottom, high]);
  const regions = plot.judges.flatMap((judge) => run.judges[judge].regions);
  const outline = (name, width = 1) => ({ width, color: colour(name), simplify: false });
  const hatched = { shape: "/", size: 6, fgcolor: colour("gap"), bgcolor: colour("card") };
  const boundLine = { width: 1.3, dash: "dash", color: colour("bound") };
  const outside = plot.window && [
    [run.span[0], plot.window[0]],
    [plot.window[1], run.span[1]],
  ];
  const data = [
    boxes("gaps", across(plot.gaps), { fillpattern: hatched, line: outline("gap") }),
    boxes("violations", across(regions), { fillcolor: colour("region"), line: outline("edge") }),
    boxes("marks", across(regions, high - (high - low) * 0.05), {
      fillcolor: colour("bad"),
      line: outline("bad", 5),
    }),
    plot.levels.map((it) => ({
      name: "bound",
      x: range,
      y: [it, it],
      mode: "lines",
      line: boundLine,
    })),
    bounds.map((it) => lineTraces("bound", it, pointsOf(it), yaxis.range, boundLine)),
    isStates
      ? stateTraces(points)
      : lineTraces("signal", plot, points, yaxis.range, {
          width: 1.5,
          color: colour(plot.is_robustness ? "robustness" : "signal"),
        }),
    boxes("outside", across(outside?.filter(([from, to]) => from < to) ?? []), {
      fillcolor: colour("veil"),
      line: outline("line"),
    }),
  ];
  const layout = {
    margin: PLOT_MARGIN,
    hovermode: false,
    // A finger must be able to scroll past a plot.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: { range: [...range], fixedrange: false, exponentformat: "none", ticksuffix: run.unit },
    yaxis,
  };
  return { data: data.flat(2).filter((trace) => trace.x.length > 0), layout };
}

function windowRemark(run, window) {
  const [from, to] = window.map(run.clock);
  return from === to ? `counts only at ${from}` : `counts only from ${from} to ${to}`;
}

function plotRemarks(run, plot) {
  const bounds = [
    ...plot.levels.map(spelled),
    ...plot.moving_bounds.map((it) => run.plots[it].name),
  ];
  const broken = plot.judges.map((it) => run.judges[it]).filter((it) => it.regions.length > 0);
  return present([
    plot.window && windowRemark(run, plot.window),
    broken.length > 0 && [...new Set(broken.map((it) => it.trigger ?? it.requirement))],
    bounds.length > 0 && !plot.is_robustness && `bounds: ${bounds.join(", ")}`,
    plot.values.some((value) => Math.abs(value) === Infinity) && "∞ is at the edge",
    plot.gaps.length > 0 && "has gaps",
    plot.is_thinned && `${count(plot.samples)} samples, thinned`,
  ]).join(" · ");
}

/** A plot that follows a timeline's range and cursor. */
function plotPanel(run, plot, timeline, onClose) {
  const share = Math.max(132, 320 / run.shown.length);
  const height = Math.min(plot.labels.length > 0 ? 34 + 15 * plot.labels.length : share, 280);
  const label = `${plot.name} over time: ${plot.health}`;
  const drawing = chart(label, height, () => describePlot(run, plot, timeline.range), {
    plotly_relayout(change) {
      if ("xaxis.range[0]" in change)
        timeline.zoom(change["xaxis.range[0]"], change["xaxis.range[1]"]);
    },
    plotly_doubleclick: () => timeline.zoom(...run.span),
  });
  const [cursor, readout] = [el("div.cursor"), el("span.readout")];
  const read = (time) =>
    (readout.textContent = `${spelled(valueAt(plot, time))} at ${run.clock(time)}`);
  const pointedAt = ({ clientX }) => {
    const { left, width } = drawing.getBoundingClientRect();
    const share = (clientX - left - PLOT_MARGIN.l) / (width - PLOT_MARGIN.l - PLOT_MARGIN.r);
    const [from, to] = timeline.range;
    return from + (to - from) * Math.min(Math.max(share, 0), 1);
  };
  const pointer = {
    onpointermove: (event) => read(pointedAt(event)),
    onpointerleave: () => read(timeline.time),
    onclick: (event) => timeline.seek(pointedAt(event)),
  };
  const caption = el(
    "figcaption",
    {},
    el("h3", {}, breakable(plot.name)),
    badge(plot.health),
    el("span.remarks.muted", {}, plotRemarks(run, plot)),
    readout,
    saveButton(drawing, `${plot.name}: ${plot.health}`),
    button("×", onClose, { "aria-label": `Close ${plot.name}` }),
  );
  const track = el("div.track", {}, cursor);
  track.style.inset = ["t", "r", "b", "l"].map((side) => `${PLOT_MARGIN[side]}px`).join(" ");
  return {
    element: el("figure.plot", {}, caption, el("div.frame", pointer, drawing, track)),
    drawing,
    showTime() {
      const [from, to] = timeline.range;
      cursor.style.left = `${(100 * (timeline.time - from)) / (to - from)}%`;
      read(timeline.time);
    },
  };
}
