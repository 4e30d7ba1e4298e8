"""Times the whole `simwatch` process on passenger files.

Usage: measure.py SIMWATCH PASS_FOLDER [speed] [record] [scale] [shrink]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FINALS = [f"course-{name}_final.pass" for name in ("normal", "uppeak", "downpeak")]
REPEATS = 7


@dataclass
class Measured:
    wall: float
    cpu: float
    megabytes: float
    report: Any


def measure(*command: object) -> Measured:
    """GNU time gives the memory, since a child of this process would inherit its peak."""
    with tempfile.NamedTemporaryFile("r") as memory:
        words = ["time", "-qf", "%M", "-o", memory.name, *map(str, command), "--format", "json"]
        start = time.perf_counter()
        with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
            assert child.stdout is not None
            report = json.load(child.stdout)
            usage = os.wait4(child.pid, 0)[2]
        wall = time.perf_counter() - start
        return Measured(wall, usage.ru_utime + usage.ru_stime, int(memory.read()) / 1000, report)


def median(*command: object) -> Measured:
    runs = [measure(*command) for _ in range(REPEATS)]
    wall, cpu = statistics.median(r.wall for r in runs), statistics.median(r.cpu for r in runs)
    return Measured(wall, cpu, max(run.megabytes for run in runs), runs[0].report)


def speed(simwatch: str, folder: Path) -> None:
    for name in FINALS:
        for flags in ([], ["--monitor", "send-counter"], ["--plain"]):
            run = median(simwatch, "run", folder / name, *flags)
            rate = run.report["simulated_seconds"] / run.cpu
            print(f"{name} {flags}: {run.cpu:.3f} s, {rate:,.0f} s/s, {run.megabytes:.1f} MB")


def record(simwatch: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "run.mcap")
        for name in FINALS:
            bare = median(simwatch, "run", folder / name)
            run = median(simwatch, "run", folder / name, "--record", file)
            replay = median(simwatch, "check", "-t", file)
            assert replay.report["monitors"] == run.report["monitors"] == bare.report["monitors"]
            size = file.stat().st_size / 1e6
            print(f"{name}: +{run.cpu - bare.cpu:.2f} s, {size:.1f} MB, replay {replay.cpu:.2f} s")


def scale(simwatch: str, folder: Path) -> None:
    file = folder / "course-proj10acceptance1.pass"
    for seeds, jobs in ((1000, 1), (1000, 2), (10_000, 2)):
        run = measure(simwatch, "test", file, "--seeds", seeds, "--jobs", jobs)
        failed = len(run.report["failures"])
        print(f"{seeds} runs, {jobs} jobs: {run.wall:.1f} s, {run.megabytes:.1f} MB, {failed} fail")


def shrink(simwatch: str, folder: Path) -> None:
    listed = measure(simwatch, "list", "defects").report["items"]
    with tempfile.TemporaryDirectory() as scratch:
        command = [simwatch, "shrink", folder / FINALS[0], "-o", Path(scratch, "small.ron")]
        for defect in (item["name"] for item in listed if item["model"] == "elevator"):
            runs = (measure(*command, "--defect", defect, "--seed", seed) for seed in (1, 2, 3))
            run = next((run for run in runs if "items" in run.report), None)
            if run is None:
                print(f"{defect}: does not fail on this file")
            else:
                found = f"{run.report['items']} people for {run.report['failure']}"
                print(f"{defect}: {found}, {run.wall:.1f} s, {run.cpu:.1f} CPU s")


if __name__ == "__main__":
    JOBS = {job.__name__: job for job in (speed, record, scale, shrink)}
    for job_name in sys.argv[3:] or JOBS:
        JOBS[job_name](sys.argv[1], Path(sys.argv[2]))
