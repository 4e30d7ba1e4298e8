"""Times simwatch and rtlola-cli side by side, as whole processes, and compares their firings.

Usage: python3 benches/lola/compare.py FOLDER RTLOLA_CLI [ROUNDS]

FOLDER holds bound.lola, average.lola, window.lola, keyed.lola, and gen.py, which takes a number of
rows and of keys and prints a trace. Each time is the median of the rounds, which alternate between
the two tools. Both write every firing to a file. It needs GNU time, for the peak memory.
"""

import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SIMWATCH = Path(__file__).resolve().parents[2] / "target/release/simwatch"
ROWS = 1_000_000
SPECS = ["bound", "average", "window", "keyed"]
PEER_FIRING = re.compile(r"\[(\d+\.\d+)\]\[Trigger\]\[#\d+\]\[Value\] = \"(.*)\"")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str | Path], output: Path) -> Cost:
    # A child's peak memory starts at its parent's, so a small parent has to take the reading.
    peak = output.with_suffix(".peak")
    with output.open("w") as file:
        wall, cpu = time.perf_counter(), children_seconds()
        status = subprocess.call(["time", "-q", "-f%M", "-o", peak, *command], stdout=file)
        wall, cpu = time.perf_counter() - wall, children_seconds() - cpu
    if status not in (0, 1):
        sys.exit(f"{command} ended with status {status}")
    return Cost(wall, cpu, int(peak.read_text()) * 1024 / 1e6)


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def ours(spec: Path, trace: Path) -> list[str | Path]:
    return [SIMWATCH, "check", "--spec", spec, "-t", trace]


def compare(spec: Path, trace: Path, peer: str, rounds: int) -> None:
    our_output, their_output = trace.with_name("ours.json"), trace.with_name("theirs.txt")
    our_command = [*ours(spec, trace), "--all-findings", "--format", "json"]
    their_command: list[str | Path] = [peer, "monitor", spec, "--offline", "relative"]
    their_command += ["--csv-in", trace, "-v", "violations", "--output-file", their_output]
    our_costs, their_costs = [], []
    for _ in range(rounds):
        our_costs.append(measure(our_command, our_output))
        their_costs.append(measure(their_command, trace.with_name("nothing.txt")))
    findings = json.loads(our_output.read_text())["monitors"][0]["findings"]
    our_firings = sorted((finding["time"], finding["message"]) for finding in findings)
    found = PEER_FIRING.findall(their_output.read_text())
    if our_firings != sorted((float(seconds), text) for seconds, text in found):
        sys.exit(f"the firings of {spec.name} differ: {len(our_firings)} against {len(found)}")
    a, b = median(our_costs), median(their_costs)
    print(
        f"| {spec.stem} | {trace.stem} | {len(found)} | {a.wall:.3f} ({a.cpu:.3f}) "
        f"| {b.wall:.2f} ({b.cpu:.2f}) | {b.wall / a.wall:.0f} ({b.cpu / a.cpu:.0f}) "
        f"| {a.megabytes:.0f} | {b.megabytes:.0f} |",
        flush=True,
    )


def main(folder: Path, peer: str, rounds: int, scratch: Path) -> None:
    def generate(rows: int, keys: int) -> Path:
        trace = scratch / f"{rows} rows, {keys} keys.csv"
        with trace.open("w") as file:
            command = [sys.executable, str(folder / "gen.py"), str(rows), str(keys)]
            subprocess.check_call(command, stdout=file)
        return trace

    print("| spec | trace | firings | simwatch s (CPU) | rtlola-cli s (CPU) | ratio | MB | MB |")
    trace = generate(ROWS, 10)
    for name in SPECS:
        compare(folder / f"{name}.lola", trace, peer, rounds)
    compare(folder / "keyed.lola", generate(50_000, 1000), peer, rounds)
    trace = generate(10 * ROWS, 10)
    for name in SPECS:
        cost = measure(ours(folder / f"{name}.lola", trace), scratch / "long.txt")
        print(f"{name}, {trace.stem}: {cost.wall:.2f} s ({cost.cpu:.2f}), {cost.megabytes:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        main(Path(sys.argv[1]), sys.argv[2], int([*sys.argv, "3"][3]), Path(directory))
