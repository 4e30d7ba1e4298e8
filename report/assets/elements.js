// The small pieces that the page is built from. Strings always become text nodes.

/** An element. In `tag`, classes follow dots; an attribute named `on...` is a listener. */
function el(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  return fill(document.createElement(name), classes, attributes, children);
}

/** The same for SVG. */
function svg(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  return fill(element, classes, attributes, children);
}

function fill(element, classes, attributes, children) {
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null) element.setAttribute(key, value);
  }
  element.append(...present(children));
  return element;
}

/** Flattens, and drops what a failed condition leaves behind. */
function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

/** Each result's colour and symbol, so that colour is never the only cue. */
const RESULTS = {
  satisfied: ["good", "✓"],
  ok: ["good", "✓"],
  healthy: ["good", "✓"],
  caught: ["good", "✓"],
  violated: ["bad", "✕"],
  failed: ["bad", "✕"],
  missed: ["bad", "✕"],
  inconclusive: ["unsure", "?"],
  accepted: ["unsure", "!"],
  "not exercised": ["idle", "○"],
  "not checked": ["idle", "○"],
  done: ["idle", "•"],
};

function badge(result, text = result) {
  const [tone, symbol] = RESULTS[result];
  return el(
    `span.badge.${tone}`,
    {},
    el("span", { "aria-hidden": true }, symbol),
    text && " " + text,
  );
}

/** A path or dotted name that a narrow screen breaks between its parts. */
function breakable(name) {
  return name.split(/(?<=[/._])/).map((part) => [part, el("wbr")]);
}

function count(number) {
  return number.toLocaleString("en-US");
}

function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** JSON spells the numbers that it lacks as strings. */
function toNumber(value) {
  return typeof value === "number" ? value : ({ inf: Infinity, "-inf": -Infinity }[value] ?? NaN);
}

/** How many of the sorted `times` are at or before `time`. */
function countUpTo(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

function button(label, onclick, attributes) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

function card(title, ...children) {
  return el("section.card", {}, el("h2", {}, title), children);
}

/** A table that scrolls sideways where it must. A heading that starts with `#` is over numbers. */
function table(label, headings, rows) {
  const heading = (text) =>
    typeof text === "string" && text.startsWith("#")
      ? el("th.number", { scope: "col" }, text.slice(1))
      : el("th", { scope: "col" }, text);
  const head = el("thead", {}, el("tr", {}, headings.map(heading)));
  const region = { tabindex: 0, role: "region", "aria-label": label };
  return el("div.scroll", region, el("table", {}, head, el("tbody", {}, rows)));
}

function figures(pairs) {
  const pair = ([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value));
  return pairs.length > 0 && el("dl.figures", {}, pairs.map(pair));
}

function command(text) {
  if (!text) return null;
  const code = el("code", {}, text);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    const copied = navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    copy.textContent = (await copied) ? "Copied" : "Selected";
  });
  return el("div.command", {}, code, copy);
}

/** The verdict, where it first went wrong, what was never exercised, and how to see it again. */
function banner(verdict, about, first, again) {
  const { subject, conclusion, facts = [], requirements = [], notes } = about;
  const isVacuous = requirements.length > 0 && requirements.every(({ checks }) => checks === 0);
  const result = verdict === "satisfied" && isVacuous ? "not exercised" : verdict;
  const idle = requirements.flatMap(({ name, checks, triggers = [] }) => {
    const untested = triggers.filter((trigger) => trigger.checks === 0);
    return checks === 0 ? [name] : untested.map((trigger) => `${name}: ${trigger.text}`);
  });
  const line = (label, content) => content && [el("dt", {}, label), el("dd", {}, content)];
  const noted = () => notes.map((note) => el("p", {}, note.replace(/^note: /, "")));
  return el(
    `header.banner.${RESULTS[result][0]}`,
    {},
    el("h1", { tabindex: -1 }, badge(result), " ", el("span", {}, subject)),
    el(
      "p.conclusion",
      {},
      conclusion,
      el(
        "span.muted",
        {},
        facts.map((fact) => ` · ${fact}`),
      ),
    ),
    el(
      "dl",
      {},
      line("First", first),
      line(
        "Never exercised",
        requirements.length > 0 && (idle.join(", ") || el("span.muted", {}, "none")),
      ),
      line("Reproduce", command(again)),
      line("Notes", notes.length > 0 && el("div.notes.muted", { tabindex: 0 }, noted())),
    ),
  );
}

/** Warning totals, the gravest first. `cells` gives a row's further columns. */
function requirementTable(requirements, headings = [], cells = () => []) {
  const rank = ({ result }) => ["bad", "unsure", "idle", "good"].indexOf(RESULTS[result][0]);
  const row = (entry) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, breakable(entry.name)),
      el("td", {}, badge(entry.result)),
      el("td.number", {}, count(entry.warnings)),
      el("td.number", {}, count(entry.checks)),
      cells(entry),
    );
  const rows = requirements.toSorted((a, b) => rank(a) - rank(b)).map(row);
  if (rows.length === 0) return card("Requirements", el("p.muted", {}, "Nothing was checked."));
  const all = ["requirement", "result", "#warnings", "#checks", ...headings];
  return card("Requirements", table("Requirements", all, rows));
}
