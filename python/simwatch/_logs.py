"""Logs of any format, in memory."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._errors import LogWarning, error
from ._invocation import Invocation, Path, many, spell
from ._result import Result, numbers


def read_log(
    logs: Path | Iterable[Path],
    signals: str | Iterable[str] | None = None,
    *,
    max_gap: float | str | None = None,
    partial: bool = False,
    **options: Any,
) -> _native.Trace:
    """Reads a table, ULog, CAN log or MCAP file, or several merged by time.

    A name in `signals` may end in `*`. The options are the command's: `dbc`, `time`, `time_unit`,
    `date_format`, `delimiter`, `decimal`, `channel`, `source_address`, `offset` and `sort`. A dict
    from paths to values sets one for some of the logs.

    It is an error if rows had to be left out, since they could hide a violation, unless `partial`.
    """
    paths = [os.fspath(log) for log in many(logs)]
    settings: dict[str, list[tuple[str, str]]] = {path: [] for path in paths}
    for name, given in options.items():
        each = given if isinstance(given, Mapping) else dict.fromkeys(paths, given)
        for log, value in each.items():
            if os.fspath(log) not in settings:
                raise error(f"there is no log `{log}`", _native.suggest(os.fspath(log), paths))
            settings[os.fspath(log)] += [(name.replace("_", "-"), spell(it)) for it in many(value)]
    trace, notes = _native.read_log(
        list(settings.items()),
        None if signals is None else many(signals),
        None if max_gap is None else spell(max_gap),
    )
    lost = [text for text, is_loss in notes if is_loss]
    if lost and not partial:
        raise error("part of the log could not be read", *lost, "`partial=True` gives the rest")
    for text, _ in notes:
        warnings.warn(text, LogWarning, stacklevel=2)
    return trace


def signals(logs: Path | Iterable[Path], **options: Any) -> list[dict[str, Any]]:
    """What a log holds: each signal's `name`, `samples`, `min`, `max` and more."""
    found = Invocation("signals", many(logs), options).call(Result).data["signals"]
    return [numbers(signal, "min", "max") for signal in found]
