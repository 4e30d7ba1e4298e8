"""Runs Psy-TaLiRo's dual annealing on simwatch's own ARCH-COMP models, through `src/lib.rs`.

Usage: python3 benches/falsify/peer.py LIBRARY TABLES RESULTS [SECONDS]

It appends a line of JSON to RESULTS for each requirement and seed that is not there yet, seed by
seed, and starts no trial after SECONDS. Each requirement gets whichever of the three specification
back ends is the fastest on it, and a trace of only the signals that it reads.
"""

import ctypes
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import staliro
from requirements import BUDGET, PEER
from staliro.optimizers import DualAnnealing
from staliro.specifications import banquo, rtamt

BACK_ENDS: dict[str, Callable[[str], Any]] = {
    "banquo": lambda formula: banquo.Banquo.parse_stl(formula.replace("[", "{").replace("]", "}")),
    "rtamt discrete": rtamt.parse_discrete,
    "rtamt dense": rtamt.parse_dense,
}


class Model:
    def __init__(self, library: ctypes.CDLL, name: str) -> None:
        if name.startswith("CC"):
            self.call, signals, samples, rate = library.chasing_cars, list("abcd"), 1001, 10
            self.ranges = [(0.0, 1.0)] * 40
        else:
            self.call, signals = library.transmission, ["speed", "rpm", "gear"]
            samples, rate = 3301, 100
            self.ranges = [(0.0, 100.0)] * 6 + [(0.0, 325.0)] * 6
        # Time is counted in samples, since banquo cannot read a bound such as 0.01.
        self.times = [float(index) for index in range(samples)]
        self.formula = re.sub(
            r"[\d.]+(?=[,\]])", lambda bound: str(round(float(bound[0]) * rate)), PEER[name].formula
        )
        self.rows = np.zeros((samples, len(signals)))
        words = re.findall(r"\w+", PEER[name].formula)
        self.read = [(column, signal) for column, signal in enumerate(signals) if signal in words]

    def trace(self, values: Any) -> Any:
        inputs = np.ascontiguousarray(values, dtype=np.float64)
        self.call(ctypes.c_void_p(inputs.ctypes.data), ctypes.c_void_p(self.rows.ctypes.data))
        (column, signal), *others = self.read
        states = [{signal: value} for value in self.rows[:, column].tolist()]
        for column, signal in others:
            for state, value in zip(states, self.rows[:, column].tolist(), strict=True):
                state[signal] = value
        return staliro.Trace(times=self.times, states=states)


def fastest(name: str, model: Model) -> str:
    generator = np.random.default_rng(0)
    traces = [model.trace(generator.uniform(*np.transpose(model.ranges))) for _ in range(3)]
    seconds, values = {}, {}
    for back_end, parse in BACK_ENDS.items():
        specification = parse(model.formula)
        started = time.process_time()
        values[back_end] = [specification.evaluate(trace).value for trace in traces]
        seconds[back_end] = (time.process_time() - started) / len(traces)
    print(name, {it: f"{1000 * seconds[it]:.1f} ms" for it in seconds}, values, file=sys.stderr)
    # One that gives other values than the plain discrete semantics is no candidate.
    right = [it for it in seconds if np.allclose(values[it], values["rtamt discrete"], atol=0.05)]
    return min(right, key=lambda back_end: seconds[back_end])


def trial(name: str, model: Model, back_end: str, seed: int) -> dict[str, Any]:
    specification = BACK_ENDS[back_end](model.formula)

    # A cost function spares the peer its interpolation of signals and its list of all traces.
    def cost(inputs: Any) -> Any:
        return specification.evaluate(model.trace(inputs.sample.values)).value

    ranges = {f"x{index}": interval for index, interval in enumerate(model.ranges)}
    options = staliro.TestOptions(static_inputs=ranges, iterations=BUDGET, seed=seed)
    started = time.process_time()
    (run,) = staliro.test(staliro.costfunc(cost), DualAnnealing(min_cost=0.0), options)
    seconds = time.process_time() - started
    costs = [evaluation.cost for evaluation in run.evaluations]
    # It is credited with its first violation, even if it goes on after that.
    first = next((count for count, value in enumerate(costs[:BUDGET], 1) if value < 0), None)
    return {
        "requirement": name,
        "seed": seed,
        "back_end": back_end,
        "falsified": first is not None,
        "simulations": first or BUDGET,
        "evaluations": len(costs),
        "cpu_seconds": seconds,
    }


def main() -> None:
    library, results = ctypes.CDLL(sys.argv[1]), Path(sys.argv[3])
    library.read_tables(sys.argv[2].encode())
    deadline = time.monotonic() + (float(sys.argv[4]) if len(sys.argv) > 4 else float("inf"))
    lines = results.read_text().splitlines() if results.exists() else []
    done = {(line["requirement"], line["seed"]) for line in map(json.loads, lines)}
    models = {name: Model(library, name) for name in PEER}
    back_ends = {name: fastest(name, model) for name, model in models.items()}
    for seed in range(1, 11):
        for name, model in models.items():
            if (name, seed) not in done and time.monotonic() < deadline:
                line = json.dumps(trial(name, model, back_ends[name], seed))
                with results.open("a") as file:
                    print(line, file=file)


if __name__ == "__main__":
    main()
