// Draws with plotly.js: only what is on the screen, and in the page's colours.

const charts = new Map();

const chartWatcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (charts.has(target)) charts.get(target).isVisible = isIntersecting;
    }
    drawStaleCharts();
  },
  { rootMargin: "150px" },
);

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** plotly.js reads some tags in any text that it is given. */
function plainText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function shortened(text, length) {
  return text.length > length ? "…" + text.slice(1 - length) : text;
}

/** An element that shows the `{ data, layout }` that `describe` gives. */
function chart(label, height, describe, listeners = {}) {
  const element = el("div.chart", { role: "img", "aria-label": label });
  element.style.height = `${height}px`;
  charts.set(element, { describe, listeners, isStale: true, isVisible: false });
  chartWatcher.observe(element);
  return element;
}

function themed({ data, layout }) {
  const plain = { gridcolor: colour("grid"), zeroline: false, fixedrange: true };
  const common = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    margin: { l: 44, r: 12, t: 6, b: 38 },
    showlegend: false,
  };
  const axes = {
    xaxis: { ...plain, ...layout.xaxis },
    yaxis: { ...plain, ticklabelstandoff: 5, ...layout.yaxis },
  };
  return { data, layout: { ...common, ...layout, ...axes } };
}

function redraw(elements) {
  for (const element of elements) {
    if (charts.has(element)) charts.get(element).isStale = true;
  }
  drawStaleCharts();
}

function drawStaleCharts() {
  if (!window.Plotly) return;
  for (const [element, state] of charts) {
    if (!state.isStale || !state.isVisible || !element.isConnected) continue;
    state.isStale = false;
    const { data, layout } = themed(state.describe());
    const size = { width: element.clientWidth, height: element.clientHeight };
    const config = { displayModeBar: false, doubleClick: false, showTips: false };
    Plotly.react(element, data, { ...layout, ...size }, config);
    for (const [event, listener] of Object.entries(state.listeners)) element.on(event, listener);
    state.listeners = {};
  }
}

function discardCharts() {
  chartWatcher.disconnect();
  for (const element of charts.keys()) window.Plotly?.purge(element);
  charts.clear();
}

/** A button that saves a chart as it now stands. */
function saveButton(element, title) {
  const save = () => {
    const { data, layout } = themed(charts.get(element).describe());
    const heading = { text: plainText(title), x: 0.01, font: { size: 14, color: colour("text") } };
    const titled = { ...layout, title: heading, margin: { ...layout.margin, t: 36 } };
    const filename = title.replace(/[^\w.-]+/g, "_");
    const options = { format: "svg", width: 1100, height: element.clientHeight + 100, filename };
    Plotly.downloadImage({ data, layout: titled }, options);
  };
  return button("SVG", save, { "aria-label": `Save ${title} as SVG` });
}

/** A chart with a heading and a way to save it. */
function titledChart(title, height, describe) {
  const element = chart(title, height, describe);
  const caption = el("figcaption", {}, el("h3", {}, title), saveButton(element, title));
  return el("figure", {}, caption, element);
}

addEventListener("DOMContentLoaded", drawStaleCharts);
addEventListener("resize", () => redraw(charts.keys()));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw(charts.keys()));
