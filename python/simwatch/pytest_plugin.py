"""The `watch` fixture, and a table of warning totals at the end of pytest's report."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import pytest

from . import _commands
from ._native import Answer, Outcome
from ._reports import MonitorReport
from ._result import Result

P = ParamSpec("P")
R = TypeVar("R", bound=Result)
PREFIX = "simwatch warnings: "
NOT_EXERCISED = "not exercised"


class Watch:
    """`run`, `test`, `check` and `analyze`, whose warning totals go into the test's report."""

    def __init__(self, test: pytest.Item) -> None:
        self._test = test
        self._recorded: list[Result] = []
        self.run = self._recording(_commands.run)
        self.test = self._recording(_commands.test)
        self.check = self._recording(_commands.check)
        self.analyze = self._recording(_commands.analyze)

    def record(self, report: R) -> R:
        """Adds a report's totals to the test's, once."""
        if all(report is not known for known in self._recorded):
            self._recorded.append(report)
            # As properties they reach JUnit XML, and the main process under xdist.
            self._test.user_properties += [
                (PREFIX + name, NOT_EXERCISED if warnings is None else warnings)
                for name, warnings in report.warning_totals().items()
            ]
        return report

    def assert_satisfied(self, report: Result | MonitorReport | Outcome | Answer) -> None:
        """Records a report, and fails with its text unless the verdict is satisfied."""
        __tracebackhide__ = True
        if isinstance(report, Result):
            self.record(report).assert_satisfied()
        elif not report:
            raise AssertionError(repr(report))

    def _recording(self, command: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(command)
        def recorded(*arguments: P.args, **options: P.kwargs) -> R:
            return self.record(command(*arguments, **options))

        return recorded


@pytest.fixture
def watch(request: pytest.FixtureRequest) -> Watch:
    """Runs simwatch, and shows each requirement's warning total in pytest's report."""
    return Watch(request.node)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Totals the warnings of all tests, by requirement."""
    tests: dict[str, dict[str, int]] = {}
    reports = (report for group in terminalreporter.stats.values() for report in group)
    for report in (it for it in reports if getattr(it, "when", None) == "call"):
        for name, warnings in report.user_properties:
            if str(name).startswith(PREFIX):
                counts = tests.setdefault(name.removeprefix(PREFIX), {})
                if warnings != NOT_EXERCISED:
                    counts[report.nodeid] = counts.get(report.nodeid, 0) + warnings
    if not tests:
        return
    terminalreporter.section("simwatch warnings")
    width = max(map(len, tests))
    for name, counts in tests.items():
        total, warned = sum(counts.values()), [test for test, count in counts.items() if count]
        where = f"  in {', '.join(warned[:3])}{', ...' * (len(warned) > 3)}" if warned else ""
        terminalreporter.line(f"{name:{width}}  {total if counts else NOT_EXERCISED}{where}")
