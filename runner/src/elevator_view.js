// The elevator in the HTML report: the building at one instant, who waited, and where the time went.

simwatch.addView((run) => {
  const { el, svg, colour, titledChart, valueAt } = simwatch;
  const read = (name, time) => run.signal(name) && valueAt(run.signal(name), time);
  const isOn = (name, time) => read(name, time) === "true";
  const floors = read("shaft.floors", Infinity);
  // A script test has controllers and no building.
  if (!floors || !run.signal("car_position.position")) return null;

  const [WIDTH, TOP, SHAFT, CAR_WIDTH, DOOR_TRAVEL] = [346, 26, 142, 76, 50];
  const storey = Math.max(15, Math.min(34, 272 / floors));
  const floorHeight = read("shaft.floor_height", Infinity);
  const topOf = (floor) => TOP + (floors - floor) * storey;
  const floorNumbers = Array.from({ length: floors }, (_, index) => index + 1);
  const halls = {
    front: { door: SHAFT, outward: -1 },
    back: { door: SHAFT + CAR_WIDTH, outward: 1 },
  };
  const arrows = { up: "▲", down: "▼" };
  const updates = [];

  const ink = (name) => `var(--${name})`;
  const text = (x, y, content, more) =>
    svg(
      "text",
      { x, y, "text-anchor": "middle", "dominant-baseline": "central", ...more },
      content,
    );

  /** Filled when lit, and an outline when not. */
  function lamp(x, y, direction, isLit) {
    const size = Math.min(5, storey / 3.6);
    const tip = direction === "up" ? -size : size;
    const element = direction
      ? svg("path", { d: `M${x} ${y + tip}l${size} ${-2 * tip}h${-2 * size}z` })
      : svg("circle", { cx: x, cy: y, r: size * 0.8 });
    updates.push((time) => {
      element.style.fill = isLit(time) ? ink("bound") : "none";
      element.style.stroke = ink(isLit(time) ? "bound" : "gap");
    });
    return element;
  }

  /** Each stay in a hall, from a passenger's arrival or stepping out until boarding. */
  function stays() {
    const columns = ["passenger", "stage", "floor", "hallway"].map((it) =>
      run.signal(`journey.${it}`),
    );
    if (columns.some((column) => !column || column.is_thinned)) return null;
    const [all, waiting] = [[], new Map()];
    columns[0].times.forEach((time, row) => {
      const [passenger, stage, floor, hall] = columns.map(
        (it) => it.labels[it.values[row]] ?? it.values[row],
      );
      if (stage === "Boarded" && waiting.has(passenger)) waiting.get(passenger).until = time;
      if (stage === "Arrived" || stage === "SteppedOut") {
        all.push({ passenger, floor, hall: hall.toLowerCase(), from: time, until: Infinity });
        waiting.set(passenger, all.at(-1));
      }
      // Who is delivered and never boarded began the run in the car.
      if (stage === "Delivered" && waiting.get(passenger)?.until === Infinity) {
        all.splice(all.indexOf(waiting.get(passenger)), 1);
      }
    });
    return all;
  }
  const inHalls = stays();

  /** Each passenger's whole wait: whoever steps out of an overloaded car has not begun afresh. */
  const waits = Array.from(
    Map.groupBy(inHalls ?? [], (stay) => stay.passenger).values(),
    (own) => ({ ...own[0], until: own.at(-1).until }),
  );

  function landing(floor, hall) {
    if (!run.signal(`at_floor.${floor}.${hall}.value`)) return null;
    const { door, outward } = halls[hall];
    const [middle, ground] = [topOf(floor) + storey / 2, topOf(floor) + storey];
    const lamps = Object.keys(arrows).map((direction, index) => {
      const name = `hall_light.${floor}.${hall}.${direction}.lighted`;
      const x = door + outward * (11 + 12 * index);
      return run.signal(name) && lamp(x, middle, direction, (time) => isOn(name, time));
    });
    const place = (index) => door + outward * (38 + 9 * index);
    const people = [0, 1, 2, 3, 4, 5].map((index) => person(place(index), ground - 1));
    const more = text(place(7.2), middle, "", { fill: ink("text") });
    const own = (inHalls ?? []).filter((wait) => wait.floor === floor && wait.hall === hall);
    updates.push((time) => {
      const here = own.filter((wait) => wait.from <= time && time < wait.until).length;
      people.forEach((figure, index) => (figure.style.display = index < here ? "" : "none"));
      more.textContent = here > people.length ? `+${here - people.length}` : "";
    });
    const floorLine = { d: `M${door} ${ground}h${outward * 118}`, stroke: ink("gap") };
    return [svg("path", floorLine), lamps, people, more];
  }

  function person(x, ground) {
    const tall = Math.min(17, storey - 3);
    return svg(
      "g.person",
      { fill: ink("text") },
      svg("circle", { cx: x, cy: ground - tall * 0.85, r: tall * 0.15 }),
      svg("rect", { x: x - 3, y: ground - tall * 0.65, width: 6, height: tall * 0.65, rx: 2 }),
    );
  }

  function carCall(floor) {
    const names = Object.keys(halls).map((hall) => `car_light.${floor}.${hall}.lighted`);
    const isCalled = (time) => names.some((name) => isOn(name, time));
    const y = topOf(floor) + storey / 2;
    return names.some(run.signal) && lamp(SHAFT + CAR_WIDTH - 14, y, null, isCalled);
  }

  /** The two leaves of a door, as seen from above: they part from the middle. */
  function leaves(hall) {
    return ["left", "right"].map((side) => {
      const leaf = svg("rect", { x: halls[hall].door - 2, width: 4, fill: ink("text") });
      updates.push((time) => {
        const open = (read(`door_position.${hall}.${side}.position`, time) ?? 0) / DOOR_TRAVEL;
        const length = (storey / 2) * (1 - 0.9 * Math.min(open, 1));
        leaf.setAttribute("height", length);
        leaf.setAttribute("y", side === "left" ? 0 : storey - length);
      });
      return leaf;
    });
  }

  function car() {
    const riders = text(SHAFT + 42, storey / 2, "", { fill: ink("text"), "font-weight": 600 });
    const body = {
      x: SHAFT,
      width: CAR_WIDTH,
      height: storey,
      fill: ink("signal"),
      "fill-opacity": 0.25,
    };
    const lanterns = Object.keys(arrows).map((direction, index) =>
      lamp(SHAFT + 12 + 12 * index, storey / 2, direction, (time) =>
        isOn(`car_lantern.${direction}.lighted`, time),
      ),
    );
    const roofAndFloor = {
      d: `M${SHAFT} 0h${CAR_WIDTH}m0 ${storey}H${SHAFT}`,
      stroke: ink("text"),
    };
    const parts = [svg("rect", body), svg("path", roofAndFloor), Object.keys(halls).map(leaves)];
    const element = svg("g.car", {}, parts, lanterns, riders);
    updates.push((time) => {
      element.setAttribute("transform", `translate(0 ${topOf(floorAt(time))})`);
      riders.textContent = read("headcount.riding", time) ?? 0;
    });
    return element;
  }

  const floorAt = (time) => 1 + (read("car_position.position", time) ?? 0) / floorHeight;

  /** The same instant in words. */
  function status(time) {
    const doors = Object.keys(halls)
      .filter((hall) => read(`door_closed.${hall}.left.closed`, time) === "false")
      .map((hall) => `${hall} door open`);
    const lanterns = Object.keys(arrows).filter((it) => isOn(`car_lantern.${it}.lighted`, time));
    const people = ["waiting", "riding", "delivered"].map(
      (it) => `${read(`headcount.${it}`, time) ?? 0} ${it}`,
    );
    const speed = read("drive_speed.speed", time) ?? 0;
    const motion =
      speed > 0
        ? `${speed.toFixed(2)} m/s ${read("drive_speed.direction", time).toLowerCase()}`
        : "at rest";
    const alarms = [
      ["car_weight_alarm.ringing", "overweight"],
      ["emergency_brake.braking", "emergency brake"],
    ];
    const ringing = alarms.filter(([name]) => isOn(name, time)).map(([, words]) => words);
    const state = [motion, ...doors, ...lanterns.map((it) => `lantern ${it}`), ...ringing];
    return [people.join(", "), `Floor ${floorAt(time).toFixed(1)}, ${state.join(", ")}`];
  }

  const waited = (wait) => Math.min(wait.until, run.span[1]) - wait.from;

  function waitingTimes() {
    const trace = (chosen, symbol, tone) => ({
      x: chosen.map((wait) => wait.from),
      y: chosen.map(waited),
      text: chosen.map((wait) => `passenger ${wait.passenger}, floor ${wait.floor}`),
      hovertemplate: "%{text}: %{y:.1f} s<extra></extra>",
      mode: "markers",
      cliponaxis: false,
      marker: { symbol, size: 7, color: colour(tone) },
    });
    const [served, left] = [true, false].map((is) =>
      waits.filter((it) => it.until < Infinity === is),
    );
    const title = `Waiting time by time of arrival${left.length > 0 ? " (✕ never boarded)" : ""}`;
    return titledChart(title, 170, () => ({
      data: [trace(served, "circle", "signal"), trace(left, "x", "bad")],
      layout: {
        margin: { l: 76, r: 10, t: 4, b: 20 },
        xaxis: { ticksuffix: " s", range: [...run.span] },
        yaxis: { ticksuffix: " s", rangemode: "tozero" },
      },
    }));
  }

  /** Bars that lie on their side, each a name, a number of seconds and the words beside it. */
  function bars(title, rows) {
    const longest = Math.max(...rows.map((row) => row[1]), 1e-9);
    return titledChart(title, 30 + 20 * rows.length, () => ({
      data: [
        {
          type: "bar",
          orientation: "h",
          y: rows.map((row) => row[0]),
          x: rows.map((row) => row[1]),
          text: rows.map((row) => row[2]),
          textposition: "outside",
          hoverinfo: "skip",
          marker: { color: colour("signal") },
        },
      ],
      layout: {
        margin: { l: 76, r: 10, t: 4, b: 20 },
        xaxis: { ticksuffix: " s", range: [0, longest * 1.3] },
        yaxis: { type: "category", autorange: "reversed" },
      },
    }));
  }

  function timeUse() {
    const uses = run.metrics
      .filter(([name]) => name.startsWith("time_"))
      .map(([name, value]) => [name.slice("time_".length).replace("_", " "), Number(value)]);
    const total = uses.reduce((sum, use) => sum + use[1], 0);
    const share = (seconds) => `${Math.round((100 * seconds) / total)}%`;
    const rows = uses.map(([name, seconds]) => [name, seconds, share(seconds)]);
    return total > 0 && bars("Where the car's time went", rows);
  }

  /** A starved floor stands out here, and not among the times of arrival. */
  function waitsByFloor() {
    const rows = floorNumbers.toReversed().flatMap((floor) => {
      const own = waits.filter((wait) => wait.floor === floor).map(waited);
      const longest = own.reduce((most, seconds) => Math.max(most, seconds), 0);
      const mean = own.reduce((sum, seconds) => sum + seconds, 0) / own.length;
      return own.length > 0 ? [[`floor ${floor}`, longest, `mean ${mean.toFixed(0)} s`]] : [];
    });
    return bars("Longest wait on each floor", rows);
  }

  const headings = [
    [SHAFT - 60, "front hall"],
    [SHAFT + CAR_WIDTH / 2, "car, its calls"],
    [SHAFT + CAR_WIDTH + 60, "back hall"],
  ];
  const scene = svg(
    "svg.building",
    {
      viewBox: `0 0 ${WIDTH} ${topOf(0) + 4}`,
      "font-size": 11,
      fill: ink("muted"),
      "aria-hidden": true,
    },
    svg("rect", { x: SHAFT, y: TOP, width: CAR_WIDTH, height: floors * storey, fill: ink("grid") }),
    headings.map(([x, words]) => text(x, 10, words)),
    floorNumbers.map((floor) => [
      text(8, topOf(floor) + storey / 2, String(floor)),
      Object.keys(halls).map((hall) => landing(floor, hall)),
    ]),
    car(),
    floorNumbers.map(carCall),
  );
  scene.style.cssText = "width: 100%; max-height: 48vh";
  const isRough = run.plots.some((plot) => plot.is_thinned && plot.labels.length > 0);
  const lines = [el("p.muted"), el("p.status")];
  // Room for two lines, so that nothing below jumps while it plays.
  lines[1].style.minHeight = "2lh";
  const ofWaits = waits.length > 0 ? [waitingTimes(), waitsByFloor()] : [];
  const charts = [timeUse(), ...ofWaits].filter(Boolean);
  return {
    element: [
      scene,
      lines,
      isRough && el("p.muted", {}, "Thinned to fit the page, so the replay is rough."),
    ],
    charts: charts.length > 0 ? charts : null,
    show(time) {
      updates.forEach((update) => update(time));
      status(time).forEach((words, index) => (lines[index].textContent = words));
    },
  };
});
