import datetime
import gc
import pickle
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import simwatch
from simwatch import Formula, Trace

X = [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0]
TIMES = [row / 10 for row in range(8)]
WINDOW = Formula("F[0.1,0.3] x > 2")
EXPECTED = [2, 3, 7, 7, 7, 4, 4, -np.inf]
DATES = np.datetime64("2024-03-31T00:59:59.700") + np.arange(8) * np.timedelta64(100, "ms")


def read_only(values):
    array = np.array(values)
    array.flags.writeable = False
    return array


def unaligned(values):
    return np.frombuffer(b"\0" + np.array(values).tobytes(), offset=1)


FORMS = {
    "tuple": tuple,
    "iterator": iter,
    "array": np.array,
    "read-only": read_only,
    "unaligned": unaligned,
    "strided": lambda it: np.repeat(it, 3)[::3],
    "reversed": lambda it: np.array(it[::-1])[::-1],
    "big-endian": lambda it: np.array(it, ">f8"),
    "float32": lambda it: np.array(it, np.float32),
    "objects": lambda it: np.array(it, object),
    "masked": np.ma.array,
    "scalars": lambda it: list(np.array(it)),
    "pandas": lambda it: pd.Series(it, index=range(8, 0, -1)),
    "nullable": lambda it: pd.array(it, "Float64"),
    "arrow-backed": lambda it: pd.Series(it, dtype="double[pyarrow]"),
    "categorical": lambda it: pd.Series(it, dtype="category"),
    "polars": pl.Series,
    "chunked": lambda it: pa.chunked_array([it[:3], it[3:]]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_of_column_gives_the_same_answer(form):
    assert WINDOW.robustness_signal(Trace(form(TIMES), {"x": form(X)})).tolist() == EXPECTED


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8", "f2"])
def test_so_does_any_type_of_number(dtype):
    trace = Trace(np.arange(8, dtype=dtype), {"x": np.array(X, dtype)})
    assert Formula("F[0.5,3.5] x > 2").robustness_signal(trace).tolist() == EXPECTED


TABLES = {
    "dict": lambda: {"x": X, "Time": TIMES},
    "records": lambda: np.rec.fromarrays([TIMES, X], names="t,x"),
    "pandas": lambda: pd.DataFrame({"x": X, "time": TIMES, "lists": [[1]] * 8}),
    "milliseconds": lambda: pd.DataFrame({"x": X, "time_ms": range(0, 800, 100)}),
    "epoch ns": lambda: pd.DataFrame({"x": X, "time_ns": DATES.astype("M8[ns]").astype(int)}),
    "float index": lambda: pd.DataFrame({"x": X}, TIMES),
    "named index": lambda: pd.DataFrame({"x": X, "time": TIMES}).set_index("time"),
    "date index": lambda: pd.DataFrame({"x": X}, pd.DatetimeIndex(DATES)),
    "summer time": lambda: pd.DataFrame({"x": X}, DATES).tz_localize("UTC").tz_convert("CET"),
    "duration index": lambda: pd.DataFrame({"x": X}, pd.to_timedelta(TIMES, "s")),
    "levels": lambda: pd.DataFrame({"x": X, "time": TIMES}).set_index(["x", "time"]),
    "date texts": lambda: pd.DataFrame({"when": [f"{date}+02:00" for date in DATES], "x": X}),
    "series": lambda: pd.Series(X, DATES, name="x"),
    "datetimes": lambda: {"when": DATES.astype(datetime.datetime).tolist(), "x": X},
    "polars": lambda: pl.DataFrame({"x": X, "at": DATES, "lists": [[1]] * 8}),
    "polars zoned": lambda: pl.DataFrame(
        {"x": X, "at": pl.Series(DATES).dt.replace_time_zone("UTC")}
    ),
    "lazy": lambda: pl.LazyFrame({"x": X, "time": TIMES}),
    "arrow": lambda: pa.table({"x": X, "at": DATES, "lists": [[1]] * 8}),
    "batch": lambda: pa.record_batch({"x": X, "timestamp": TIMES}),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_so_does_any_table_and_what_it_is_exported_as(table):
    trace = Trace(table())
    assert trace.names == ["x"]
    exported = (trace.to_pandas(), trace.to_polars(), trace.to_arrow())
    for form in (table(), trace, pickle.loads(pickle.dumps(trace)), *exported):
        assert WINDOW.robustness_signal(form).tolist() == EXPECTED


def test_row_numbers_are_never_taken_for_the_time_unremarked():
    assert Trace(pd.DataFrame({"x": [1, 2]}, [10, 30])).times.tolist() == [10, 30]
    filtered = Trace(pd.DataFrame({"x": [1, 2], "time": [0.5, 1]}, [10, 30]))
    assert (filtered.times.tolist(), filtered.names) == ([0.5, 1], ["x"])
    with pytest.warns(simwatch.LogWarning, match="the row number"):
        assert Trace({"sim_time": [5, 3], "x": [1, 2]}).times.tolist() == [0, 1]
    with warnings.catch_warnings(action="error"):
        Trace({"x": [1, 2]}, time="row")


def test_dates_and_stated_units_admit_bounds_with_units():
    formula = Formula("F[100ms,300ms] x > 2")
    assert formula.robustness_signal(Trace(DATES, {"x": X})).tolist() == EXPECTED
    assert (
        formula.robustness_signal(Trace(range(8), {"x": X}, time_unit="100ms")).tolist() == EXPECTED
    )
    assert (Trace(DATES, {"x": X}).to_pandas()["time"] == DATES).all()
    with pytest.raises(simwatch.Error, match="not known"):
        formula.robustness(Trace(TIMES, {"x": X}))


@pytest.mark.parametrize(
    "column",
    [
        [1, None, 3],
        [1.0, np.nan, 3.0],
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        pd.array([1, None, 3], "Int64"),
        pd.Series([1, None, 3], dtype="int32[pyarrow]"),
        pd.Series([1, pd.NA, 3]),
        pl.Series([1, None, 3]),
        pa.array([1, None, 3]),
    ],
)
def test_a_missing_number_is_never_a_pass(column):
    trace = Trace([0, 1, 2], {"x": column})
    np.testing.assert_array_equal(Formula("x > 0").robustness_signal(trace), [1, np.nan, 3])
    assert Formula("G x > 0").check(trace).verdict == "inconclusive"


GEARS, MOVING = ["Park", "Drive", None, "Park"], [False, True, None, True]


@pytest.mark.parametrize(
    ("gear", "moving"),
    [
        (GEARS, MOVING),
        (np.ma.array(["Park", "Drive", "", "Park"], mask=[0, 0, 1, 0]), np.array(MOVING)),
        (pd.Categorical(GEARS), pd.array(MOVING, "boolean")),
        (pd.Series(GEARS, dtype="string"), pd.Series(MOVING)),
        (pl.Series(GEARS, dtype=pl.Categorical), pl.Series(MOVING)),
        (pa.array(GEARS).dictionary_encode(), pa.array(MOVING)),
    ],
)
def test_texts_and_truth_values_go_in_and_out(gear, moving):
    trace = Trace(range(4), {"gear": gear, "moving": moving})
    assert (trace["gear"].tolist(), trace["moving"].tolist()) == (GEARS, MOVING)
    exported = (trace.to_pandas(), trace.to_polars(), trace.to_arrow())
    for form in (trace, pickle.loads(pickle.dumps(trace)), *exported):
        assert (
            Formula("G(gear == Park -> !moving)").check(form).reason.endswith("3 (moving = true)")
        )
        assert Formula("G[0,2](gear == Park -> !moving)").check(form).verdict == "inconclusive"


def test_arrays_are_borrowed():
    times, x = np.arange(1e6), np.zeros(10**6)
    tracemalloc.start()
    trace = Trace(times, {"x": x})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    x[-1] = -7
    del times, x
    gc.collect()
    assert peak < 100_000 and Formula("G x > 0").robustness(trace) == -7


@pytest.mark.parametrize("form", ["array", "strided", "float32", "masked"])
def test_a_change_to_an_array_is_seen_or_refused(form):
    times, x = FORMS[form](TIMES), FORMS[form](X)
    trace, formula = Trace(times, {"x": x}), Formula("G[0,0.25] x > 0")
    assert formula.robustness(trace) == 1
    x[1] = -1
    assert formula.robustness(trace) == -1
    times *= 10
    assert formula.robustness(trace) == 3 and trace.times.tolist() == list(range(8))
    times[4] = 0
    with pytest.raises(simwatch.Error, match="backwards at row 4"):
        formula.robustness(trace)


def test_an_array_that_is_resized_is_refused():
    x = np.ones(1000)
    trace = Trace(range(1000), {"x": x})
    x.resize(10**6, refcheck=False)
    with pytest.raises(simwatch.Error, match="1000000 values for 1000 times"):
        Formula("G x > 0").robustness(trace)


def test_a_frame_is_copied():
    frame = pd.DataFrame({"time": TIMES, "x": X})
    trace = Trace(frame)
    frame.loc[:, :] = 0
    assert WINDOW.robustness_signal(trace).tolist() == EXPECTED


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Trace([0, 1], {"x": [1]}), "1 values for 2 times"),
        (lambda: Trace([0, 1], {"x": np.ones((2, 2))}), r"shape \(2, 2\)"),
        (lambda: Trace([0, 1], {"x": 5}), "not a sequence"),
        (lambda: Trace([0, 1], {"x": [1, "n/a"]}), "holds int and str"),
        (lambda: Trace([0, 1], {"x": np.ones(2, complex)}), "complex128"),
        (lambda: Trace([1, 0], {"x": [1, 2]}), "backwards at row 1"),
        (lambda: Trace([0, None], {"x": [1, 2]}), "row 1 has no time"),
        (lambda: Trace(np.array(["2020", "NaT"], "M8[s]"), {}), "row 1 has no time"),
        (lambda: Trace(np.array(["3000"], "M8[s]"), {}), "292 years"),
        (lambda: Trace({"time": ["0:01"], "x": [1]}), "neither numbers nor dates"),
        (lambda: Trace({"clock": [0], "x": [1]}, time="clok"), "did you mean `clock`"),
        (lambda: Trace(pd.DataFrame([[1, 2]], columns=["x", "x"])), "two signals"),
        (lambda: Trace(pd.DataFrame({"x": [1, "n/a"]})), "holds int and str"),
        (lambda: Trace([0], {}, time_unit="fortnight"), "not a time unit"),
    ],
)
def test_bad_data_is_named(make, message):
    with pytest.raises(simwatch.Error, match=message):
        make()


def test_optional_libraries_are_not_imported_until_needed():
    script = """if True:
        import sys, simwatch
        assert "numpy" not in sys.modules
        simwatch.check({"x": (1, 2)}, "G x > 0").assert_satisfied()
        assert not {"pandas", "polars", "pyarrow", "distributed", "pytest"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)
