"""Tables of pandas, Polars and Arrow, in and out. None of them is imported before it is used."""

from __future__ import annotations

import csv
import json
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _columns, _native
from ._columns import MISSING, SAMPLE, Array, library, to_array
from ._errors import Error, LogWarning, error

PREVIEW_ROWS = 1000


def _named_columns(table: Any) -> list[tuple[str, Any]]:
    if isinstance(table, Mapping):
        return [
            (str(name), list(it) if isinstance(it, Iterator) else it) for name, it in table.items()
        ]
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    match library(table):
        case "pandas":
            frame = table.to_frame() if table.ndim == 1 else table
            return [(_dotted(name), column) for name, column in frame.items()]
        case "polars" if hasattr(table, "collect"):
            return _named_columns(table.collect())
        case "polars" if hasattr(table, "get_columns"):
            return [(column.name, column) for column in table.get_columns()]
        case "pyarrow" if hasattr(table, "column_names"):
            return list(zip(table.column_names, table.columns, strict=True))
    raise TypeError(
        "expected a Trace, a dict of columns, or a table of pandas, Polars or Arrow, "
        f"and not {type(table).__name__}"
    )


def _dotted(name: object) -> str:
    return ".".join(str(part) for part in name if part != "") if type(name) is tuple else str(name)


def _preview(name: str, column: Any) -> tuple[str, list[float], bool]:
    head = to_array(
        column.iloc[:PREVIEW_ROWS] if hasattr(column, "iloc") else column[:PREVIEW_ROWS]
    )
    try:
        values, kind = _columns.times(head, 1 << 62)
    except Error:
        return name, [], False
    return name, values.astype(float).tolist(), kind in ("dates", "durations")


def _can_be_signal(name: str, column: Any) -> bool:
    try:
        _columns.plain(name, column.iloc[:100] if hasattr(column, "iloc") else column[:100])
    except Error:
        return False
    return True


def _time_index(table: Any) -> list[tuple[str, Any]]:
    """The levels of a pandas index, unless it only numbers the rows."""
    if library(table) != "pandas":
        return []
    index = table.index
    if any(name is not None for name in index.names):
        levels = ((name, index.get_level_values(level)) for level, name in enumerate(index.names))
        taken = [None, *getattr(table, "columns", ())]
        return [(str(name), values) for name, values in levels if name not in taken]
    is_time = index.dtype.kind in "fMm" or type(index).__name__ == "PeriodIndex"
    if index.dtype.kind in "iu" and index.is_monotonic_increasing:
        is_time = not np.array_equal(index, np.arange(len(index)))
    return [("index", index)] if is_time else []


def split(first: Any, signals: Any, time: str | None) -> tuple[Any, dict[str, Any], int | None]:
    """The arguments of `Trace` as times, signals, and the unit that the times' name gives."""
    if signals is not None:
        if time is not None:
            raise TypeError("`time` names a column of a table; here the times are given apart")
        return first, _signals(signals, _named_columns(signals)), None
    index = _time_index(first)
    columns = index + _named_columns(first)
    if index and time is None and index[0][1].dtype.kind in "Mm":
        time = index[0][0]
    chosen = _native.time_column([_preview(*column) for column in columns], time)
    if chosen is None and time is None and len(index) == 1:
        name, values = index[0]
        chosen = (0, None) if name == "index" or values.dtype.kind == "f" else None
    if index and index[0][0] == "index" and (chosen is None or chosen[0] != 0):
        del columns[0]
        chosen = chosen and (chosen[0] - 1, chosen[1])
    if chosen is None:
        if time is None:
            advice = 'name a column with `time=`, or say `time="row"`'
            warnings.warn(f"the time is the row number; {advice}", LogWarning, stacklevel=2)
        rows = len(columns[0][1]) if columns else 0
        return np.arange(rows, dtype=float), _signals(first, columns), None
    times = columns.pop(chosen[0])[1]
    return _frozen(first, times), _signals(first, columns), chosen[1]


def _frozen(table: Any, column: Any) -> Any:
    # Polars and Arrow never change their memory, so it can be borrowed.
    array = to_array(column) if library(table) in ("polars", "pyarrow") else None
    return array if type(array) is np.ndarray and array.dtype in (float, np.int64) else column


def _signals(table: Any, columns: list[tuple[str, Any]]) -> dict[str, Any]:
    """A table's columns of lists and the like are left out, as in a file."""
    signals: dict[str, Any] = {}
    for name, column in columns:
        if name in signals:
            raise error(f"there are two signals named `{name}`", "rename one of them")
        if not library(table) or _can_be_signal(name, column) or _is_mixed(column):
            signals[name] = _frozen(table, column)
    return signals


def _is_mixed(column: Any) -> bool:
    """Numbers with some text among them are an error to be shown, and no column to leave out."""
    return any(isinstance(item, str) for item in to_array(column)[:100])


def export_trace(trace: _native.Trace, to: str, held: bool) -> Any:
    """A trace as a table of the library `to`."""
    _, ticks, is_dated, signals = trace._parts()
    times = ticks.view("datetime64[ns]") if is_dated else trace.times
    columns: dict[str, tuple[Array, Array | None]] = {"time": (times, None)}
    for name, (values, labels, presence) in signals:
        if name == "time" and not np.array_equal(values, trace.times):
            columns = {"_time": columns.pop("time"), **columns}
        elif name == "time":
            continue
        empty = None if presence is None else presence == MISSING if held else presence != SAMPLE
        columns[name] = np.ma.getdata(_columns.to_numpy(values, labels, presence)), empty
    return make_table(to, {name: _export_column(to, *column) for name, column in columns.items()})


def write_events(trace: _native.Trace, path: Path) -> None:
    """A trace as a CSV log, with an empty cell wherever it has no value of its own."""
    about, _, _, signals = trace._parts()
    if json.loads(about)[1]:
        raise error("part of this trace's log could not be read", "check the log's file instead")
    columns = {"time_s" if trace.in_seconds else "time": trace.times.tolist()}
    for name, (values, labels, presence) in signals:
        cells = np.ma.getdata(_columns.to_numpy(values, labels, presence)).astype(object)
        if values.dtype.kind == "f":
            # Whole numbers became floats to make room for NaN.
            cells[:] = [
                None if np.isnan(it) else int(it) if it.is_integer() else it for it in cells
            ]
        if presence is not None:
            cells[presence != SAMPLE] = None
        columns[name] = cells.tolist()
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def _export_column(to: str, values: Array, empty: Array | None) -> Any:
    if to == "arrow":
        import pyarrow as pa

        return pa.array(values, pa.string() if values.dtype == object else None, mask=empty)
    if to == "polars":
        import polars as pl

        series = pl.Series(values.tolist(), dtype=pl.String) if values.dtype == object else None
        series = pl.Series(values) if series is None else series
        return series if empty is None else series.scatter(np.flatnonzero(empty), None)
    import pandas as pd

    if empty is None or not empty.any():
        return values
    column = pd.Series(values if values.dtype.kind in "fO" else pd.array(values))
    return column.mask(empty)


def make_table(to: str, columns: Mapping[str, Any]) -> Any:
    """A table of the library `to`."""
    if to == "arrow":
        import pyarrow as pa

        return pa.table(dict(columns))
    if to == "polars":
        import polars as pl

        return pl.DataFrame(dict(columns), strict=False)
    import pandas as pd

    return pd.DataFrame(dict(columns))
