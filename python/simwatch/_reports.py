"""The results of runs, suites and folders of logs, as objects and as tables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from . import _native
from ._result import Result, Row, number, numbers

Tables = dict[str, tuple[list[str], list[Row]]]
MONITOR_COLUMNS = ["name", "result", "warnings", "checks", "open", "robustness", "requirement"]


@dataclass(frozen=True)
class Finding:
    """A warning, a message or a failure, with the `(time, name, value)` changes that led there."""

    source: str
    time: float
    message: str
    history: list[tuple[float, str, str]]


@dataclass(frozen=True)
class MonitorReport:
    """What one monitor or requirement found.

    With no `checks` it was not exercised. `warnings` counts all, and `findings` has the first
    hundred unless the call had `all_findings=True`. `failure` says why it stopped working, with
    the traceback for one in Python. `data` has the rest, such as a Lola file's `triggers`.
    """

    name: str
    requirement: str
    result: str
    warnings: int
    checks: int
    open: int
    summary: dict[str, Any]
    findings: list[Finding]
    messages: list[Finding]
    robustness: float | None
    violations: list[_native.Interval]
    failure: str | None
    inconclusive: str | None
    data: Row

    def __bool__(self) -> bool:
        """Whether it was put to the test and held."""
        return self.result in ("ok", "accepted")


def _finding(source: str, data: Row) -> Finding:
    history = [(it["time"], it["name"], it["value"]) for it in data["history"]]
    return Finding(source, data["time"], data["message"], history)


def _intervals(data: Row) -> list[_native.Interval]:
    return [_native.Interval(**numbers(interval)) for interval in data.get("violations", [])]


def _monitor(data: Row) -> MonitorReport:
    as_given = ("name", "requirement", "result", "warnings", "checks", "open", "failure")
    return MonitorReport(
        **{name: data[name] for name in (*as_given, "inconclusive")},
        summary=numbers(data["summary"]),
        findings=[_finding(data["name"], it) for it in data["findings"]],
        messages=[_finding(data["name"], it) for it in data["messages"]],
        robustness=number(data.get("robustness")),
        violations=_intervals(data),
        data=data,
    )


def _monitor_row(data: Row) -> Row:
    return numbers({name: data.get(name) for name in MONITOR_COLUMNS}, "robustness")


def _finding_row(finding: Finding) -> Row:
    return {"time": finding.time, "source": finding.source, "message": finding.message}


class Report(Result):
    """One run or one log. Its tables are `monitors` and `findings`.

    A run also has `seed`, `simulated_seconds`, `fingerprint` and `reproduce`, and the check of
    one formula has `robustness` and `semantics`.
    """

    warnings: int

    @cached_property
    def monitors(self) -> list[MonitorReport]:
        """One for each monitor or requirement."""
        return [_monitor(data) for data in self.data["monitors"]]

    def monitor(self, name: str) -> MonitorReport:
        """The one of that name, in any letter case."""
        for monitor in self.monitors:
            if monitor.name.lower() == name.lower():
                return monitor
        hint = _native.suggest(name, [monitor.name for monitor in self.monitors])
        raise KeyError(f"this report has no monitor `{name}`; {hint}")

    @property
    def failures(self) -> list[Finding]:
        """What went wrong apart from the monitors, such as a brake trip."""
        return [_finding(data["kind"], data) for data in self.data["failures"]]

    @property
    def findings(self) -> list[Finding]:
        """The warnings that were kept and the failures, in order of time."""
        warnings = [finding for monitor in self.monitors for finding in monitor.findings]
        return sorted(warnings + self.failures, key=lambda finding: finding.time)

    @property
    def metrics(self) -> dict[str, Any]:
        """The model's own figures."""
        return numbers(self.data.get("metrics", {}))

    @property
    def violations(self) -> list[_native.Interval]:
        """Where any formula is false."""
        return [interval for monitor in self.monitors for interval in monitor.violations]

    @property
    def robustness_signal(self) -> list[float]:
        """For one formula that was checked with `signal=True`, its robustness at each sample."""
        return [float(value) for value in self.__getattr__("robustness_signal")]

    def _requirements(self) -> list[Row]:
        return list(self.data["monitors"])

    def _tables(self) -> Tables:
        return {
            "monitors": (MONITOR_COLUMNS, [_monitor_row(it) for it in self.data["monitors"]]),
            "findings": (["time", "source", "message"], list(map(_finding_row, self.findings))),
        }


class SuiteReport(Result):
    """Scenarios over seeds. Its tables are `scenarios`, `requirements` and `failures`."""

    warnings: int
    runs: int
    failures: list[Row]

    def _requirements(self) -> list[Row]:
        scenarios = self.data["scenarios"]
        return [{"scenario": it["name"], **row} for it in scenarios for row in it["requirements"]]

    def _tables(self) -> Tables:
        scenarios = [
            {
                "scenario": it["name"],
                "runs": it["runs"],
                "failed": it["failed"],
                "warnings": sum(row["warnings"] for row in it["requirements"]),
                **{name: number(score["mean"]) for name, score in it["scores"].items()},
            }
            for it in self.data["scenarios"]
        ]
        columns = ["scenario", "seed", "verdict", "name", "message", "reproduce"]
        failures = [
            {name: {**failure, **reason}[name] for name in columns}
            for failure in self.failures
            for reason in failure["reasons"]
        ]
        return {
            "scenarios": (["scenario", "runs", "failed", "warnings"], scenarios),
            "requirements": (["scenario", "name", "checks", "warnings"], self._requirements()),
            "failures": (columns, failures),
        }


class AnalysisReport(Result):
    """Logs by specifications. Its tables are `results`, `findings` and `statistics`."""

    warnings: int
    results: list[Row]

    def _requirements(self) -> list[Row]:
        return [monitor for result in self.results for monitor in result["monitors"]]

    def _tables(self) -> Tables:
        columns = ["log", "spec", "verdict", "result", "warnings", "unhealthy_signals", "reason"]
        findings: list[Row] = []
        statistics: list[Row] = []
        for result in self.results:
            pair = {"log": result["log"], "spec": result["spec"]}
            for monitor in map(_monitor, result["monitors"]):
                findings += [pair | _finding_row(finding) for finding in monitor.findings]
            figures = ("min", "mean", "max", "last")
            statistics += [pair | numbers(signal, *figures) for signal in result["statistics"]]
        return {
            "results": (columns, [{name: it[name] for name in columns} for it in self.results]),
            "findings": (["log", "spec", "time", "source", "message"], findings),
            "statistics": (["log", "spec", "name"], statistics),
        }
