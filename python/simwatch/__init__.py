"""Runtime monitoring for embedded control systems, in simulation and on logs.

Start with `Formula` and `Trace` for temporal logic, `read_log` and `check` for logs, `run` and
`test` for scenarios, and `Monitor` for a requirement in Python.
"""

from ._commands import analyze, check, evaluate, explore, falsify, run, shrink, suite, test
from ._errors import Error, LogWarning
from ._harness import Harness
from ._invocation import Inline
from ._logs import read_log, signals
from ._model import Input, Model
from ._monitor import Handlers, Monitor, Timer
from ._native import (
    Answer,
    Answers,
    Context,
    Formula,
    Interval,
    OnlineMonitor,
    Outcome,
    Trace,
    __version__,
)
from ._payloads import Signal
from ._reports import AnalysisReport, Finding, MonitorReport, Report, SuiteReport
from ._result import Result

__all__ = [
    "AnalysisReport",
    "Answer",
    "Answers",
    "Context",
    "Error",
    "Finding",
    "Formula",
    "Handlers",
    "Harness",
    "Inline",
    "Input",
    "Interval",
    "LogWarning",
    "Model",
    "Monitor",
    "MonitorReport",
    "OnlineMonitor",
    "Outcome",
    "Report",
    "Result",
    "Signal",
    "SuiteReport",
    "Timer",
    "Trace",
    "__version__",
    "analyze",
    "check",
    "evaluate",
    "explore",
    "falsify",
    "read_log",
    "run",
    "shrink",
    "signals",
    "suite",
    "test",
]
