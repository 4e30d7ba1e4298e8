// What a search adds to a page: paragraphs, charts and a table.

/** Lines differ in both colour and dash. */
const LINE_COLOURS = ["signal", "bound", "robustness", "good", "muted"];
const LINE_DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];

/** Up to so many cells across, a heat map spells its values out. */
const LABELLED_CELLS = 12;
/** A table's cell with more characters than this may wrap. */
const LONG_CELL = 80;

function lineMarks({ lines, is_stepped }) {
  return lines.map(({ name, x, y }, index) => ({
    name: plainText(name),
    x: x.map(toNumber),
    y: y.map(toNumber),
    mode: x.length === 1 ? "markers" : "lines",
    line: {
      width: 1.5,
      shape: is_stepped ? "hv" : "linear",
      color: colour(LINE_COLOURS[index % LINE_COLOURS.length]),
      dash: LINE_DASHES[index % LINE_DASHES.length],
    },
  }));
}

function heatMarks({ ranges, rows, crosses }) {
  const edges = ([from, to], cells) =>
    Array.from({ length: cells + 1 }, (_, index) => from + ((to - from) * index) / cells);
  const isSmall = rows.flat().every((value) => !(Math.abs(toNumber(value)) >= 0.01));
  const cells = {
    type: "heatmap",
    x: edges(ranges[0], rows[0].length),
    y: edges(ranges[1], rows.length),
    z: rows.map((row) => row.map(toNumber)),
    colorscale: [
      [0, colour("grid")],
      [1, colour("heat")],
    ],
    colorbar: { thickness: 10, outlinewidth: 0, xpad: 4 },
    texttemplate: rows[0].length <= LABELLED_CELLS && innerWidth > 600 ? `%{z:${isSmall ? ".0e" : ".2~g"}}` : "",
    textfont: { size: 9 },
    hoverinfo: "z",
    xgap: 1,
    ygap: 1,
  };
  const line = { width: 1, color: colour("card") };
  const marker = { symbol: "x", size: 10, color: colour("text"), line };
  return [cells, { ...crosses, mode: "markers", marker, cliponaxis: false, hoverinfo: "x+y" }];
}

function sectionChart(chart) {
  const axis = (index) => ({
    title: { text: plainText(chart.axes[index]), standoff: 6 },
    automargin: true,
    range: chart.ranges?.[index],
    showgrid: !chart.rows,
  });
  return titledChart(chart.title, chart.rows ? 340 : 240, () => ({
    data: chart.rows ? heatMarks(chart) : lineMarks(chart),
    layout: {
      xaxis: axis(0),
      yaxis: axis(1),
      showlegend: chart.lines?.length > 1,
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
    },
  }));
}

function sectionCard({ title, paragraphs, charts, headings, rows }) {
  const isNumber = headings.map((_, column) =>
    rows.every(({ cells }) => /^([-+]?[\d.]+(e[-+]?\d+)?%?|-?inf|NaN)?$/.test(cells[column])),
  );
  const kind = (cell, column) =>
    isNumber[column] ? "td.number" : cell.length > LONG_CELL ? "td.long" : "td";
  const row = ({ cells, detail }) =>
    el(
      "tr",
      {},
      cells.map((cell, column) =>
        el(kind(cell, column), {}, column ? cell : detailLink(detail, cell)),
      ),
    );
  const marked = headings.map((text, column) => (isNumber[column] ? `#${text}` : [text]));
  return card(
    title,
    el(
      "div.section",
      {},
      paragraphs.map((text) => el("p", {}, text)),
      charts.length > 0 && el("div.charts", {}, charts.map(sectionChart)),
      rows.length > 0 && table(title, marked, rows.map(row)),
    ),
  );
}
