"""Times STL from Python, side by side with the `sentil` package, and compares their answers.

Usage: stl.py [ROWS]    (pip install sentil, and a release build of simwatch)

Each figure is the least CPU time of several alternating runs. Where SENTIL's time grows faster
than the trace, both get a trace that it can do in about a second.
"""

import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import sentil
import simwatch

RESPONSE = "G((x > 0.5) -> (F[0,50]((y > 0.0) and (z < 0.5))))"
WORKLOADS = {
    "always": "G(x < 1.5)",
    "nested": "G[0,100](F[0,10](x > 0.0))",
    "window10k": "G[0,10000](x < 1.5)",
    "until100": "(x < 0.5) U[0,100] (y > 0.5)",
    "past": "H[0,100]((x < 0.5) S[0,50] (y > 0.5))",
    "response": RESPONSE,
    "until1000": "(x < 0.5) U[0,1000] (y > 0.5)",
    "since_unbounded": "(x < 0.5) S (y > 0.5)",
}
MOST_ROWS = {
    ("discrete", "since_unbounded"): 20_000,
    ("dense", "until100"): 20_000,
    ("dense", "past"): 20_000,
    ("dense", "until1000"): 4_000,
    ("dense", "since_unbounded"): 4_000,
    ("discrete", "until1000"): 300_000,
    ("update", "until1000"): 200_000,
    ("batch", "until1000"): 200_000,
}
AIMS = {"build": 10, "discrete": 5, "dense": 3, "update": 2, "batch": 5}
ROUNDS = 5
Data = tuple[Any, dict[str, Any]]


def make_data(formula: str, rows: int) -> Data:
    times, columns = np.arange(rows, dtype=float), {}
    for seed, (name, period) in enumerate([("x", 200), ("y", 330), ("z", 710)]):
        if f"({name} " in formula:
            noise = np.random.default_rng(seed).normal(0.0, 0.2, rows)
            columns[name] = np.sin(2 * np.pi * times / period) + noise
    return times, columns


def job(library: Any, mode: str, text: str, data: Data, samples: list[Any]) -> Callable[[], Any]:
    trace, formula = library.Trace(*data), library.Formula.parse(text)

    def update() -> None:
        step = library.OnlineMonitor(text).update
        for moment, row in samples:
            step(moment, row)

    jobs: dict[str, Callable[[], Any]] = {
        "build": lambda: library.Trace(*data),
        "discrete": lambda: formula.robustness_signal(trace),
        "dense": lambda: formula.robustness_dense_signal(trace),
        "update": update,
        "batch": lambda: library.OnlineMonitor(text).run(trace),
    }
    if library is simwatch and mode == "dense":
        dense = formula.with_semantics("dense")
        return lambda: dense.robustness_signal(trace)
    return jobs[mode]


def values(library: Any, mode: str, text: str, result: Any, samples: list[Any]) -> Any:
    """What is compared. Online, that is each value that is final, or else the upper bound."""
    if mode == "build":
        return np.concatenate([result.times, result["x"]])
    if mode == "update":
        step = library.OnlineMonitor(text).update
        result = (step(moment, row) for moment, row in samples)
    if mode in ("update", "batch"):
        is_running = text.startswith("G(")
        return np.array(
            [it.upper if it.lower == it.upper or is_running else np.nan for it in result]
        )
    return result


def compare(mode: str, name: str, rows: int) -> bool:
    text = WORKLOADS[name]
    data = make_data(text, rows)
    columns = [column.tolist() for column in data[1].values()] if mode == "update" else []
    dicts = [dict(zip(data[1], row, strict=True)) for row in zip(*columns, strict=True)]
    samples = list(zip(data[0].tolist(), dicts, strict=False))
    jobs = [job(library, mode, text, data, samples) for library in (simwatch, sentil)]
    least, calls = [np.inf, np.inf], max(1, 20_000 // rows)
    for _ in range(ROUNDS if rows * calls > 20_000 or mode != "dense" else 2):
        for side, work in enumerate(jobs):
            seconds = timeit.timeit(work, number=calls, timer=time.process_time)
            least[side] = min(least[side], seconds / calls / rows * 1e9)
    ours, theirs = (
        values(library, mode, text, work(), samples)
        for library, work in zip((simwatch, sentil), jobs, strict=True)
    )
    both = ~np.isnan(ours) & ~np.isnan(theirs)
    differing = int((~np.isclose(ours[both], theirs[both], rtol=0, atol=1e-6)).sum())
    ratio = least[1] / least[0]
    print(
        f"{mode:9}{name:16}{rows:9}{least[0]:9.1f}{least[1]:11.1f}{ratio:9.1f}"
        f"{'' if ratio >= AIMS[mode] else 'MISS':>6}{both.sum():10}{differing:8}",
        flush=True,
    )
    # SENTIL drops corners of a dense since that lies under another operator.
    return differing == 0 or (mode, name) == ("dense", "past")


def five_samples() -> None:
    setup = """
times, columns = [0, 1, 2, 3, 4], {"speed": [12, 9, 7, 4, 6]}
arrays = np.array(times, float), {"speed": np.array(columns["speed"], float)}
trace, lent, phi = Trace(times, columns), Trace(*arrays), Formula.parse("G (speed > 5)")
"""
    print(f"\n{'five samples, ns a call':66}{'simwatch':>9}{'sentil':>9}{'ratio':>7}")
    for call in [
        "phi.robustness(trace)",
        "phi.robustness_signal(trace)",
        "phi.violations(trace)",
        "phi.robustness(lent)",
        "Trace(times, columns)",
        "phi.robustness(Trace(*arrays))",
        "Formula.parse('G (speed > 5)')",
        "Formula.parse('G (speed > 5)').robustness(Trace(times, columns))",
    ]:
        timers = [
            timeit.Timer(call, setup, time.process_time, {"np": np, **vars(library)})
            for library in (simwatch, sentil)
        ]
        rounds = [[timer.timeit(5000) / 5000 * 1e9 for timer in timers] for _ in range(20)]
        ours, theirs = np.min(rounds, axis=0)
        print(
            f"{call:66}{ours:9.0f}{theirs:9.0f}{theirs / ours:7.2f}{' MISS' * int(ours > theirs)}"
        )


def main() -> int:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    print("mode     workload             rows  ns a row  sentil's    ratio        compared  differ")
    agreed = [
        compare(mode, name, min(rows, MOST_ROWS.get((mode, name), rows)))
        for mode in sys.argv[2:] or AIMS
        if mode in AIMS
        for name in (["response"] if mode == "build" else WORKLOADS)
    ]
    five_samples()
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
