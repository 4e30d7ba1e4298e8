"""One monitor, with no plant."""

from __future__ import annotations

from typing import Self

from . import _native
from ._errors import error
from ._monitor import MonitorSource, Recipe, Seconds, seconds
from ._reports import MonitorReport, Report


class Harness:
    """Tests a monitor: send it payloads at chosen times, and look at what it says.

    The state machines that it uses run too, so a test sends low-level payloads, or their events.
    """

    def __init__(self, monitor: MonitorSource) -> None:
        self._bench = _native.Bench(Recipe(monitor).tried())
        self._now = 0.0

    def at(self, time: Seconds) -> Self:
        """Moves on to `time`, firing the timers up to and at it."""
        if round(seconds(time), 9) < self._now:
            raise error(f"{time} is before the current time, {self._now}", "time only moves on")
        self._now = round(seconds(time), 9)
        self._bench.at(self._now)
        return self

    def wait(self, duration: Seconds) -> Self:
        """Lets time pass, firing the timers that expire."""
        return self.at(self._now + seconds(duration))

    def send(self, payload: str, /, *values: object, **named: object) -> Self:
        """Sends a payload now: its key, then its fields. Those that are left out are blank."""
        self._bench.send(payload, values, named)
        return self

    def end(self) -> Self:
        """Ends the run, which calls the end handlers."""
        self._bench.end()
        return self

    def report(self) -> MonitorReport:
        """What the monitor has said so far. If it raised an exception, so does this."""
        report = Report(self._bench.report(), False, None).monitors[0]
        if report.failure is not None:
            raise AssertionError(f"{report.name} {report.failure}")
        return report
