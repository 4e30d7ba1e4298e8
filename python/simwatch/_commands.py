"""The subcommands, as functions.

Each takes every flag of its subcommand as a keyword: `no_monitors=True` is `--no-monitors`, a list
repeats a flag, and a dict gives `name=value` pairs.
"""

from __future__ import annotations

import hashlib
import os
import pathlib
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _native
from ._errors import Error, error
from ._invocation import Inline, Invocation, Path, assignments, many, spell, wants_plots, written
from ._model import Model
from ._monitor import MonitorSource
from ._native import Formula, Trace
from ._reports import AnalysisReport, Report, SuiteReport
from ._result import Result

File: TypeAlias = Path | Inline
Subject: TypeAlias = File | Model
Watcher: TypeAlias = File | MonitorSource
Watchers: TypeAlias = Watcher | Iterable[Watcher]
Names: TypeAlias = str | Iterable[str]


def run(
    scenario: Subject,
    *,
    seed: int | None = None,
    monitors: Watchers = (),
    defects: Names = (),
    plots: bool | None = None,
    **options: Any,
) -> Report:
    """Runs one scenario, with the model's standard monitors and `monitors`.

    A monitor is a name, a specification's file, or a `Monitor`: its class, one to copy for each
    run, or a function that makes one. `plots` keeps signals for `to_html`, and is on in a notebook.
    `models` lists Python models that a scenario's file names. Other keywords are the command's
    flags, such as `no_monitors=True`, `faults=` and `record=`.
    """
    options |= {"seed": seed, "monitors": monitors, "defects": defects, "plots": plots}
    return Invocation("run", [scenario], options).call(Report)


def test(
    scenarios: Subject | Iterable[Subject],
    *,
    seeds: int | None = None,
    monitors: Watchers = (),
    client: Any = None,
    plots: bool | None = None,
    **options: Any,
) -> SuiteReport:
    """Runs scenarios, and all below the folders among them, on seeds 1 to `seeds`.

    With a Dask `client`, or its scheduler's address, the runs are done there and the report is the
    same. `all_defects=True` seeds each defect in turn, and gives a plain `Result`.
    """
    kind: Any = Result if options.get("all_defects") else SuiteReport
    options |= {"seeds": seeds, "monitors": monitors, "client": client, "plots": plots}
    report: SuiteReport = Invocation("test", many(scenarios), options).call(kind)
    return report


# Else pytest would take it for a test wherever it is imported by name.
setattr(test, "__test__", False)  # noqa: B010


def analyze(
    paths: Path | Iterable[Path],
    *,
    specs: File | Iterable[File] = (),
    client: Any = None,
    plots: bool | None = None,
    **options: Any,
) -> AnalysisReport:
    """Checks the logs of a mapping file, or with `specs` the logs and folders in `paths`.

    With a Dask `client` they are checked there. `out=` names a folder for the extended logs.
    """
    options |= {"specs": specs, "client": client, "plots": plots}
    return Invocation("analyze", many(paths), options).call(AnalysisReport)


def check(
    source: Any,
    formula: str | Formula | None = None,
    *,
    spec: File | None = None,
    semantics: str | None = None,
    map: Mapping[str, str] | None = None,
    set: Mapping[str, object] | None = None,
    signal: bool = False,
    all_findings: bool = False,
    plots: bool | None = None,
    **options: Any,
) -> Report:
    """Checks an STL formula, or a `.stl`, `.lola` or `.rules` file, on a log or a trace.

    `source` is a path, a list of paths to merge, a `Trace` or a table. A file is streamed, and
    takes the command's other flags, such as `dbc=`, and for a recording `monitors=`. `map` binds
    the specification's names to signals, and `set` overrides its constants.
    """
    if isinstance(formula, Formula):
        semantics = semantics or formula.semantics
        formula = str(formula)
    elif formula is not None and not isinstance(formula, str):
        raise TypeError("the second argument is a formula; give a specification as `spec=`")
    if isinstance(source, str | os.PathLike | list | tuple | Inline):
        options |= {"log": source, "formula": formula, "spec": spec, "semantics": semantics}
        options |= {"map": map, "set": set, "signal": signal, "all_findings": all_findings}
        return Invocation("check", [], options | {"plots": plots}).call(Report)
    if options:
        raise TypeError(f"`{next(iter(options))}` is for a log's file, and this is in memory")
    if (formula is None) == (spec is None):
        raise error("a trace is checked against one formula or one specification", "give one")
    plots = wants_plots(plots)
    specification = _specification(formula, spec, semantics, map, set)
    trace = _trace(source)
    try:
        return Report(specification.check(trace, all_findings, signal, plots), plots, None)
    except Error as refusal:
        if "is not bound to signals" not in refusal.message:
            raise
    # Rules whose events come by name are run by the reader of event logs alone.
    from ._tables import write_events

    with tempfile.TemporaryDirectory() as folder:
        write_events(trace, log := pathlib.Path(folder, "table.csv"))
        return check(log, spec=spec, map=map, set=set, all_findings=all_findings, plots=plots)


def evaluate(source: Any, spec: File, *, set: Mapping[str, object] | None = None) -> Trace:
    """The extended log of a Lola file on a `Trace` or a table: each input, output and trigger."""
    return _specification(None, spec, None, None, set).evaluate(_trace(source))


def _trace(source: Any) -> Trace:
    return source if isinstance(source, Trace) else Trace(source)


def _specification(
    formula: str | None, spec: File | None, semantics: str | None, bindings: Any, constants: Any
) -> _native.Specification:
    with written([spec]) as places:
        file = None if spec is None else spell(spec)
        return _native.Specification(
            formula, file, places, semantics, assignments(bindings), assignments(constants)
        )


def falsify(scenario: Subject, *, client: Any = None, **options: Any) -> Result:
    """Searches what a scenario or a `Model` lets vary for a run that violates a requirement.

    Its keywords include `monitors`, `seed`, `budget` and `out`. With a Dask `client` the runs are
    done there, and the search takes the same course.
    """
    return _search("falsify", scenario, options | {"client": client})


def explore(scenario: Subject, *, client: Any = None, **options: Any) -> Result:
    """Maps how a scenario or a `Model` behaves over what it lets vary. See `falsify`."""
    return _search("explore", scenario, options | {"client": client})


def suite(scenario: Subject, *, client: Any = None, **options: Any) -> Result:
    """Generates a small suite of scenarios that are worth running. See `falsify`."""
    return _search("suite", scenario, options | {"client": client})


def shrink(scenario: File, **options: Any) -> Result:
    """Cuts a failing scenario down to few passengers and faults, and writes it to `output`."""
    return Invocation("shrink", [scenario], options).call(Result)


def _search(command: str, scenario: Subject, options: dict[str, Any]) -> Result:
    if options.get("out") is not None:
        options["monitors"] = [_kept(it, options["out"]) for it in many(options.get("monitors"))]
    return Invocation(command, [scenario], options).call(Result, writes_page=True)


def _kept(monitor: Any, folder: Path) -> Any:
    """The scenarios that a search writes name their specifications, which must outlast it."""
    if not isinstance(monitor, Inline):
        return monitor
    text = monitor.text.encode()
    home = pathlib.Path(folder, f"specs-{hashlib.sha256(text).hexdigest()[:12]}")
    home.mkdir(parents=True, exist_ok=True)
    path = home / os.path.basename(monitor.name)
    path.write_bytes(text)
    return path
