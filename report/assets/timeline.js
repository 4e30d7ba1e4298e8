// The time that all plots and a model's view share: a cursor, a zoomed range, and their controls.

const SPEEDS = [1, 4, 16, 64];
const SCRUBBER_STEPS = 2000;

class Timeline {
  onSeek = [];
  onZoom = [];

  constructor(span) {
    [this.span, this.range, this.time] = [span, span, span[0]];
  }

  /** Moves the cursor. The range follows, if the cursor would leave it. */
  seek(time) {
    this.time = Math.min(Math.max(time, this.span[0]), this.span[1]);
    const [from, to] = this.range;
    if (this.time < from || this.time > to) this.centre(to - from);
    this.onSeek.forEach((listener) => listener(this.time));
  }

  zoom(from, to) {
    const [start, end] = this.span;
    const length = Math.min(Math.max(to - from, (end - start) * 1e-9), end - start);
    from = Math.max(start, Math.min(from, end - length));
    this.range = [from, from + length];
    this.onZoom.forEach((listener) => listener());
  }

  centre(length) {
    this.zoom(this.time - length / 2, this.time + length / 2);
  }

  /** Zooms about the cursor, or about the middle if the cursor is out of sight. */
  scale(factor) {
    const [from, to] = this.range;
    const pivot = this.time > from && this.time < to ? this.time : (from + to) / 2;
    this.zoom(pivot - (pivot - from) * factor, pivot + (to - pivot) * factor);
  }
}

function playControls(timeline) {
  const speeds = SPEEDS.map((speed) => el("option", { value: speed }, `${speed}×`));
  const speed = el("select", { "aria-label": "Speed" }, speeds);
  speed.value = SPEEDS[1];
  let frame = null;
  const setPlaying = (isPlaying) => {
    cancelAnimationFrame(frame);
    play.textContent = isPlaying ? "Pause" : "Play";
    let last = null;
    const step = (now) => {
      timeline.seek(timeline.time + ((now - (last ?? now)) / 1000) * speed.value);
      last = now;
      if (timeline.time < timeline.span[1] && play.isConnected) frame = requestAnimationFrame(step);
      else setPlaying(false);
    };
    frame = isPlaying ? requestAnimationFrame(step) : null;
  };
  const play = button("Play", () => {
    if (timeline.time >= timeline.span[1]) timeline.seek(timeline.span[0]);
    setPlaying(frame === null);
  });
  play.classList.add("play");
  return { elements: [play, speed], pause: () => setPlaying(false) };
}

/** The whole run as a slider, over a strip that shows the violations and the zoomed range. */
function scrubber(run, timeline) {
  const [start, end] = run.span;
  const steps = (time) => ((time - start) / (end - start)) * SCRUBBER_STEPS;
  const slider = el("input", {
    type: "range",
    max: SCRUBBER_STEPS,
    "aria-label": "Time",
    oninput: () => timeline.seek(start + (slider.value / SCRUBBER_STEPS) * (end - start)),
  });
  const regions = run.judges.flatMap((judge) => judge.regions);
  const outline = regions.map(([from, to]) => `M${steps(from)} 0H${steps(to)}V1H${steps(from)}Z`);
  const zoomed = svg("rect.zoomed", { height: 1 });
  const area = {
    viewBox: `0 0 ${SCRUBBER_STEPS} 1`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  };
  const clock = el("span.clock");
  timeline.onSeek.push((time) => {
    slider.value = steps(time);
    slider.ariaValueText = clock.textContent = run.clock(time);
  });
  timeline.onZoom.push(() => {
    const [from, to] = timeline.range.map(steps);
    fill(zoomed, [], { x: from, width: to - from }, []);
  });
  const strip = svg("svg", area, zoomed, svg("path", { d: outline.join("") }));
  return [el("div.scrubber", {}, slider, strip), clock];
}

/** `stepWarning` takes -1 or 1. */
function timeControls(run, timeline, play, stepWarning) {
  const named = (label, name, action) => button(label, action, { "aria-label": name, title: name });
  return el(
    "div.toolbar",
    { role: "group", "aria-label": "Time controls" },
    play?.elements,
    scrubber(run, timeline),
    run.warnings.length > 0 && [
      named("‹ Warning", "Previous warning", () => stepWarning(-1)),
      named("Warning ›", "Next warning", () => stepWarning(1)),
    ],
    named("+", "Zoom in", () => timeline.scale(0.5)),
    named("−", "Zoom out", () => timeline.scale(2)),
    named("All", "Show all the time", () => timeline.zoom(...run.span)),
  );
}
