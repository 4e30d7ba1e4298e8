"""Compares `explore` with random testing, and `suite`'s strategies on mutants.

Usage: python benches/explore/compare.py (explore | surrogate | suite), after
`cargo build --release` and `pip install scipy`. SIMWATCH_COMMAND names another build.
"""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from statistics import mean, median
from typing import Any

from scipy.stats import mannwhitneyu

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("SIMWATCH_COMMAND", str(ROOT / "target/release/simwatch"))
SEEDS = range(1, 21)
LOOPS = [
    "vehicle/flap",
    "search/flap-calibration",
    "vehicle/set-point-steps",
    "search/cruise",
]
OPEN_LOOPS = {"search/clutch": "clutch.signal", "search/shifting": "gear.number"}
STRATEGIES = [
    "random",
    "states",
    "transitions",
    "inputs",
    "vectors",
    "features",
    "instability",
    "discontinuity",
]
SIZES = [2, 5, 10]
THRESHOLDS = [0.05, 0.1]


def search(command: str, scenario: str, seed: int, *flags: str) -> Any:
    path = str(ROOT / f"scenarios/{scenario}.ron")
    common = ["--no-monitors", "--seed", str(seed), "--format", "json"]
    words = [COMMAND, command, path, *common, *flags]
    done = subprocess.run(words, capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stdout.decode() + done.stderr.decode())
    return json.loads(done.stdout)


def worst(scenario: str, *flags: str) -> dict[str, list[float]]:
    """Each objective's worst value on each seed."""
    values: dict[str, list[float]] = {}
    for seed in SEEDS:
        for objective in search("explore", scenario, seed, *flags)["objectives"]:
            values.setdefault(objective["name"], []).append(objective["worst"]["value"])
    return values


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def test(ours: list[float], theirs: list[float]) -> list[str]:
    """The share of pairs that the first wins, and Mann and Whitney's two-sided p."""
    result = mannwhitneyu(ours, theirs)
    return [f"{result.statistic / (len(ours) * len(theirs)):.2f}", f"{result.pvalue:.1g}"]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare_explore() -> None:
    row("scenario", "objective", "explore", "random", "A", "p")
    for scenario in LOOPS:
        ours, random = (worst(scenario, *flags) for flags in [[], ["--random"]])
        for name in ours:
            medians = (f"{median(it[name]):.4g}" for it in [ours, random])
            row(scenario, name, *medians, *test(ours[name], random[name]))


def compare_surrogate() -> None:
    row("scenario", "objective", "with", "without", "A", "p", "CPU s with", "without")
    for scenario in ["search/flap-calibration", "search/cruise"]:
        began = cpu_seconds()
        ours = worst(scenario)
        between = cpu_seconds()
        plain = worst(scenario, "--no-surrogate")
        times = [f"{it / len(SEEDS):.2f}" for it in [between - began, cpu_seconds() - between]]
        for name in ours:
            medians = (f"{median(it[name]):.4g}" for it in [ours, plain])
            row(scenario, name, *medians, *test(ours[name], plain[name]), *times)


def deviations(strategy: str, size: int, seed: int) -> list[float]:
    """Of every mutant of both models."""
    flags = ["--strategy", strategy, "--size", str(size), "--budget", "500", "--mutants"]
    suites = (search("suite", it, seed, *flags, "--output", OPEN_LOOPS[it]) for it in OPEN_LOOPS)
    return [float(it["deviation"]) for suite in suites for it in suite["revealed"]["mutants"]]


def compare_suites() -> None:
    row("strategy", *(f"{size} tests, {limit}" for limit in THRESHOLDS for size in SIZES))
    baseline: list[list[float]] = []
    for strategy in STRATEGIES:
        found = {size: [deviations(strategy, size, seed) for seed in SEEDS] for size in SIZES}
        rates = [
            [mean(float(it > limit) for it in mutants) for mutants in found[size]]
            for limit in THRESHOLDS
            for size in SIZES
        ]
        baseline = baseline or rates
        marks = (mannwhitneyu(*pair).pvalue < 0.05 for pair in zip(rates, baseline, strict=True))
        cells = zip(rates, marks, strict=True)
        row(strategy, *(f"{100 * mean(rate):.0f}%{'*' * int(mark)}" for rate, mark in cells))


if __name__ == "__main__":
    jobs = {"explore": compare_explore, "surrogate": compare_surrogate, "suite": compare_suites}
    if len(sys.argv) != 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]]()
