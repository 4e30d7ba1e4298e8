"""Times a suite on two threads and on two Dask workers at 127.0.0.1, and compares the reports.

Usage: cluster.py SCENARIO [SECONDS]    (pip install simwatch[dask])

The suite is sized to take that long locally, 60 s by default. CPU time covers this process, the
scheduler and the workers.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from typing import Any

import distributed
import simwatch

WORKERS = 2


class Counting:
    """A client that counts the tasks."""

    def __init__(self, client: Any) -> None:
        self.client, self.tasks = client, 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self.client, name)

    def submit(self, *arguments: Any, **options: Any) -> Any:
        self.tasks += 1
        return self.client.submit(*arguments, **options)


def cpu_seconds(client: Any) -> list[float]:
    """Of this process, the scheduler and the workers."""
    workers = sum(client.run(time.process_time).values())
    return [time.process_time(), client.run_on_scheduler(time.process_time), workers]


def compare(client: Any, scenario: str, seconds: float) -> None:
    client.wait_for_workers(WORKERS)
    simwatch.test(scenario, seeds=8, client=client)
    start = time.process_time()
    simwatch.test(scenario, seeds=100)
    seeds = round(100 * WORKERS * seconds / (time.process_time() - start))

    wall, cpu = time.perf_counter(), time.process_time()
    local = simwatch.test(scenario, seeds=seeds, jobs=WORKERS)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"local:   {seeds} runs, wall {wall:.1f} s, CPU {cpu:.1f} s")

    counting, before, start = Counting(client), cpu_seconds(client), time.perf_counter()
    remote = simwatch.test(scenario, seeds=seeds, client=counting)
    took = time.perf_counter() - start
    own, scheduler, workers = (b - a for a, b in zip(before, cpu_seconds(client), strict=True))
    total = own + scheduler + workers
    print(f"cluster: {counting.tasks} tasks, wall {took:.1f} s, CPU {total:.1f} s")
    print(f"         client {own:.2f} s, scheduler {scheduler:.2f} s, workers {workers:.1f} s")
    print(f"overhead: wall {took / wall - 1:.1%}, CPU {total / cpu - 1:.1%}")
    if (remote.data, remote.text) != (local.data, local.text):
        sys.exit("the reports differ")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        address = ["--scheduler-file", f"{folder}/scheduler.json"]
        on_loopback = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        worker = ["worker", "--nthreads", "1", "--no-nanny"]
        for words in [["scheduler", "--port", "0"]] + [worker] * WORKERS:
            command = [sys.executable, "-m", "dask", *words, *address, *on_loopback]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        connect: Any = distributed.Client
        client = stack.enter_context(connect(scheduler_file=address[1]))
        compare(client, sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else 60)


if __name__ == "__main__":
    main()
