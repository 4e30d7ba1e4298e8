"""Measures each client against `simwatch serve` on loopback TCP. Build with --release first."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "clients/tests"))
from harness import BANK, DOORS, ROOT, Driver, Server, build

EVENTS = {"c": 5_000_000, "java": 5_000_000, "python": 1_000_000, "perl": 200_000}
USERS = 10_000


def cpu_seconds(process: Any) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def throughput(simwatch: str, command: list[str], count: int, flags: list[str]) -> list[float]:
    """Events a second until all are acknowledged, and nanoseconds of CPU for each on both sides."""
    server = Server(simwatch, BANK, *flags)
    driver = Driver(command, server.address)
    for user in range(USERS):
        driver.event("login", f"u{user}")
    driver.do("flush")
    processes = [driver.process, server.process]
    before, start = [cpu_seconds(process) for process in processes], time.perf_counter()
    driver.do("burst", 1, count)
    driver.do("flush")
    elapsed = time.perf_counter() - start
    used = [cpu_seconds(process) - was for process, was in zip(processes, before, strict=True)]
    driver.finish()
    assert server.stop()["metrics"]["events"] == USERS + count
    return [count / elapsed, *(seconds / count * 1e9 for seconds in used)]


def question(simwatch: str, command: list[str]) -> float:
    """Median microseconds of a whole event that asks one question, which is two round trips."""
    server = Server(simwatch, DOORS)
    driver = Driver(command, server.address)
    nanos = driver.do("ask", 30_000)
    driver.finish()
    assert server.stop()["verdict"] == "satisfied"
    return float(nanos) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(EVENTS))
    parser.add_argument("--simwatch", default=str(ROOT / "target/release/simwatch"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    simwatch, runs = os.path.abspath(options.simwatch), range(options.runs)
    print("client    events/s  client ns  server ns  with --state  question µs")
    for language in options.languages:
        count = int(EVENTS[language] * options.scale)
        with tempfile.TemporaryDirectory() as folder:
            command = build(simwatch, language, folder)
            rate, client, server = statistics.median_low(
                throughput(simwatch, command, count, []) for _ in runs
            )
            saved = statistics.median(
                throughput(simwatch, command, count, ["--state", f"{folder}/{run}"])[0]
                for run in runs
            )
            micros = statistics.median(question(simwatch, command) for _ in runs)
        print(f"{language:7}{rate:11,.0f}{client:11.0f}{server:11.0f}{saved:14,.0f}{micros:13.1f}")


if __name__ == "__main__":
    main()
