"""Times runs that a Python monitor watches, in simulated seconds for each CPU second.

Usage: monitor.py PASSENGER_FILE...
"""

import statistics
import sys
import time
from collections.abc import Mapping
from typing import Any

import simwatch

#: The best that the 18-649 simulator was measured to reach on this kind of machine.
ORIGINAL = 240
DOOR_PAYLOADS = ["door_motor", "door_closed", "door_opened", "door_reversal", "door_position"]


class DoorsAndDrive(simwatch.Monitor):
    """The car moves only while its doors are closed."""

    def __init__(self) -> None:
        self.calls = 0
        self.ajar: set[tuple[str, str]] = set()

    def register(self, on: simwatch.Handlers) -> None:
        for payload in DOOR_PAYLOADS:
            on.change(payload, self.door)
        on.change("drive", self.drive)
        on.change("drive_speed", self.drive)

    def door(self, leaf: Any, cx: simwatch.Context) -> None:
        self.calls += 1
        if cx.latest("door_closed", leaf.hallway, leaf.side).closed:
            self.ajar.discard((leaf.hallway, leaf.side))
        else:
            self.ajar.add((leaf.hallway, leaf.side))

    def drive(self, _: Any, cx: simwatch.Context) -> None:
        self.calls += 1
        cx.check(not self.ajar or cx.latest("drive_speed").speed <= 0.05, "a door is open")

    def summarize(self) -> Mapping[str, object]:
        return {"calls": self.calls}


def measure(path: str, monitors: list[type[simwatch.Monitor]]) -> tuple[float, simwatch.Report]:
    seconds = []
    for _ in range(7):
        start = time.process_time()
        report = simwatch.run(path, monitors=monitors)
        seconds.append(time.process_time() - start)
    return statistics.median(seconds), report


for path in sys.argv[1:]:
    (without, _), (seconds, report) = measure(path, []), measure(path, [DoorsAndDrive])
    calls, pace = (
        report.monitor("DoorsAndDrive").summary["calls"],
        report.simulated_seconds / seconds,
    )
    print(
        f"{path}: {report.verdict}, {pace:.0f} s/s, {pace / ORIGINAL:.0f} times the original; "
        f"{calls} calls at {(seconds - without) / calls * 1e9:.0f} ns"
    )
