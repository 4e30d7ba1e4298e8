"""Brings any column into one of the few forms that the native side reads."""

from __future__ import annotations

import contextlib
import datetime
import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import error

Array = NDArray[Any]
SAMPLE, HELD, MISSING = range(3)


class Plain(NamedTuple):
    """Values, or codes into `labels`. With no `presence`, every row is a sample."""

    values: Array
    labels: list[str] | None
    presence: Array | None


def library(data: object) -> str:
    """Which of pandas, Polars and pyarrow something is from, without importing any."""
    roots = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "pyarrow")), "")


def to_array(column: Any) -> Array:
    """An array, masked or with None or NaN where the column has no value. Dates are in UTC."""
    match library(column):
        case "pandas":
            return _from_pandas(column)
        case "polars" if column.dtype.is_integer() and column.null_count():
            return np.ma.array(column.fill_null(0).to_numpy(), mask=column.is_null().to_numpy())
        case "polars":
            return np.asarray(column.to_numpy())
        case "pyarrow":
            if hasattr(column.type, "value_type") and hasattr(column.type, "index_type"):
                column = column.cast(column.type.value_type)
            return np.asarray(column.to_numpy(zero_copy_only=False))
    if isinstance(column, np.ndarray):
        return column
    if isinstance(column, str | bytes | Mapping | set) or not hasattr(column, "__iter__"):
        return np.asarray(column, dtype=object)
    items = column if hasattr(column, "__array__") else list(column)
    # NumPy would turn the numbers in a list that also has text into text.
    has_text = isinstance(items, list) and any(isinstance(item, str) for item in items)
    return np.array(items, dtype=object if has_text else None)


def _from_pandas(column: Any) -> Array:
    import pandas as pd

    column = pd.Series(column, copy=False)
    if isinstance(column.dtype, np.dtype):
        return np.array(column, copy=True)
    if isinstance(column.dtype, pd.PeriodDtype):
        return np.asarray(column.dt.to_timestamp())
    if column.dtype.kind == "M":
        return np.asarray(pd.to_datetime(column, utc=True).dt.tz_localize(None), "datetime64[ns]")
    if column.dtype.kind in "fiub" and hasattr(column.dtype, "numpy_dtype"):
        blank = False if column.dtype.kind == "b" else 0
        values = column.to_numpy(column.dtype.numpy_dtype, copy=True, na_value=blank)
        return np.ma.array(values, mask=np.asarray(column.isna()))
    return np.asarray(column.to_numpy(dtype=object, na_value=None))


def _is_missing(item: object) -> bool:
    if isinstance(item, float):
        return math.isnan(item)
    return item is None or item is np.ma.masked or type(item).__name__ in ("NAType", "NaTType")


def _naive(moment: Any) -> Any:
    if getattr(moment, "tzinfo", None) is not None:
        moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
    # These keep their nanoseconds only through their own method.
    return moment.to_numpy() if library(moment) == "pandas" else moment


def _typed(what: str, objects: Array) -> tuple[Array, Array]:
    """Python's objects as an array of one type, and where there is none."""
    missing = np.fromiter(map(_is_missing, objects), bool, len(objects))
    present = objects[~missing]
    kinds = set(map(type, present))
    choices: list[tuple[Any, Any]] = [
        (float, np.float64),
        (str, object),
        (bool | np.bool_, bool),
        (datetime.timedelta | np.timedelta64, "timedelta64[ns]"),
        (datetime.date | np.datetime64, "datetime64[ns]"),
        (numbers.Integral, np.int64),
        (numbers.Number | np.bool_, np.float64),
    ]
    dtype = next((to for of, to in choices if all(issubclass(it, of) for it in kinds)), None)
    if dtype is None:
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise error(f"{what} holds {names}", "give only numbers, truth values or texts")
    values = np.full(len(objects), "", object) if dtype is object else np.zeros(len(objects), dtype)
    try:
        values[~missing] = [_naive(it) for it in present] if values.dtype.kind in "mM" else present
    except OverflowError:
        return np.where(missing, np.nan, objects).astype(np.float64), missing
    return values, missing


def _read(what: str, column: object) -> tuple[Array, Array]:
    array = to_array(column)
    if array.ndim != 1:
        shape = f"has the shape {array.shape}" if array.ndim else "is not a sequence"
        raise error(f"{what} {shape}", "give one value for each time, and a signal for each column")
    values, missing = np.asarray(np.ma.getdata(array)), np.ma.getmaskarray(array)
    if values.dtype.kind == "S":
        values = np.char.decode(values)
    if values.dtype.kind in "OUT":
        objects = values.astype(object)
        objects[missing] = None
        values, missing = _typed(what, objects)
    if values.dtype.kind not in "fiubmMO":
        raise error(f"{what} holds {values.dtype}", "give only numbers, truth values or texts")
    return values, missing | np.isnat(values) if values.dtype.kind in "mM" else missing


def _nanoseconds(what: str, values: Array, missing: Array) -> Array:
    exact = values.astype(f"{values.dtype.kind}8[ns]")
    is_coarse = np.can_cast(values.dtype, exact.dtype)
    if is_coarse and ((exact.astype(values.dtype) != values) & ~missing).any():
        raise error(f"{what} goes beyond 292 years", "dates lie between the years 1678 and 2262")
    return exact.view(np.int64)


def _beyond_int64(values: Array) -> bool:
    return values.dtype.kind == "u" and int(values.max(initial=0)) >= 1 << 63


def plain(name: str, column: object) -> Plain:
    """A signal's values. Numbers that are missing become NaN, and dates and durations seconds."""
    if isinstance(column, Plain):
        return column
    values, missing = _read(f"`{name}`", column)
    lacks_some = bool(missing.any())
    presence = missing.astype(np.uint8) * np.uint8(MISSING) if lacks_some else None
    match values.dtype.kind:
        case "O":
            known: dict[str, int] = {}
            codes = (known.setdefault(text, len(known)) for text in values)
            return Plain(np.fromiter(codes, np.uint32, len(values)), list(known), presence)
        case "b":
            return Plain(values.astype(np.uint8), None, presence)
        case "i" | "u" if not lacks_some and not _beyond_int64(values):
            return Plain(values.astype(np.int64), None, None)
        case "m" | "M":
            values = _nanoseconds(f"`{name}`", values, missing) / 1e9
    floats = values.astype(np.float64)
    floats[missing] = np.nan
    return Plain(floats, None, None)


def times(column: object, exact_below: int) -> tuple[Array, str]:
    """Times as `floats`, as `counts` too large for those, or as `dates` or `durations` in ns."""
    values, missing = _read("the time", column)
    if values.dtype.kind == "O" and not missing.any():
        with contextlib.suppress(ValueError):
            # Without its dashes, a date cannot be told from a number.
            dates = [datetime.datetime.fromisoformat(it if "-" in it else "") for it in values]
            values, missing = _read("the time", np.array(dates, object))
    if missing.any():
        raise error(f"row {missing.argmax()} has no time", "drop such rows; rows count from 0")
    match values.dtype.kind:
        case "M" | "m" as kind:
            nanoseconds = _nanoseconds("the time", values, missing)
            return nanoseconds, "dates" if kind == "M" else "durations"
        case "i" | "u" if not _beyond_int64(values):
            counts = values.astype(np.int64)
            if len(counts) and max(-int(counts[0]), int(counts[-1])) >= exact_below:
                return counts, "counts"
        case "f" if values.dtype.itemsize < 8:
            return _as_written(values), "floats"
        case "O" | "b":
            raise error(
                "the times are neither numbers nor dates",
                "convert them first, as with `pandas.to_datetime`, or read the file with `read_log`",
            )
    return values.astype(np.float64), "floats"


def instant(time: Any) -> float:
    """One time, in seconds if it is a date or a duration, as it would be in a trace."""
    values, kind = times(np.array([time]) if isinstance(time, np.generic) else [time], 1 << 62)
    return int(values[0]) / 10**9 if kind in ("dates", "durations") else float(values[0])


def _as_written(narrow: Array) -> Array:
    """The shortest decimals that narrow floats stand for, so that steps of 0.1 stay even."""
    wide, slack = narrow.astype(np.float64), np.spacing(np.abs(narrow))
    for decimals in range(10):
        rounded = wide.round(decimals)
        is_close = (np.abs(rounded - wide) <= slack).all()
        if is_close and np.array_equal(rounded[1:] > rounded[:-1], wide[1:] > wide[:-1]):
            return rounded
    return wide


def to_numpy(values: Array, labels: list[str] | None, presence: Array | None) -> Array:
    """What stands in each row. Floats have NaN where nothing does, and others a mask."""
    missing = None if presence is None else presence == MISSING
    if labels is not None:
        codes = values if missing is None else np.where(missing, len(labels), values)
        values = np.array([*labels, ""], object)[codes]
    if missing is None or values.dtype.kind == "f" or not missing.any():
        return values
    return np.ma.array(values, mask=missing)


def restored(ticks: Array, signals: list[tuple[str, Any]]) -> tuple[Array, dict[str, Plain]]:
    """The parts of a trace that was pickled. Dask may hand arrays over at odd addresses."""
    return ticks.copy(), {
        name: Plain(values.astype(np.uint8 if values.dtype == bool else values.dtype), *rest)
        for name, (values, *rest) in signals
    }
