import json
import math
import pickle
import re

import numpy as np
import pytest

import simwatch
from simwatch import Formula, Interval, OnlineMonitor, Trace

SPEEDS = [12, 9, 7, 4, 6]


def fields(answer):
    names = ("time", "resolved", "satisfied", "value", "lower", "upper")
    return [repr(getattr(answer, name)) for name in names]


def test_the_examples_of_the_source_run_with_only_the_import_changed(shared, capsys):
    text = next(shared.glob("sources/003_*")).read_text().replace("sentil", "simwatch")
    offline = re.search(
        r"^import simwatch.*?^(phi.robustness\(trace\))", text, re.DOTALL | re.MULTILINE
    )
    names = {}
    exec(offline[0], names)
    assert eval(offline[1], names) == -1.0
    exec(
        re.search(
            r"^from simwatch import OnlineMonitor.*?print\(.*?$", text, re.DOTALL | re.MULTILINE
        )[0],
        {},
    )
    assert capsys.readouterr().out.startswith("violated at t=3, margin -1.0\n")


def test_a_formula_gives_robustness_violations_and_a_verdict():
    trace, formula = Trace(range(5), {"speed": SPEEDS}), Formula.parse("G (speed > 5)")
    assert formula.robustness(trace) == -1
    assert formula.robustness_signal(trace).tolist() == [-1, -1, -1, -1, 1]
    assert formula.violations(trace) == [Interval(0, 3)]
    assert formula.with_semantics("dense").violations(trace) == [Interval(0, 3.5)]
    outcome = pickle.loads(pickle.dumps(formula.check(trace)))
    assert not outcome and outcome.reason == "`speed > 5` is false at 3 (speed = 4)"
    assert Formula("G[0,9] speed > 3").check(trace).verdict == "inconclusive"
    assert Formula("G speed > 4").check(trace).verdict == "violated"


@pytest.mark.parametrize("rows", [1, 7, 40_000])
def test_robustness_equals_the_definition(rows):
    random = np.random.default_rng(rows)
    times, x = np.cumsum(random.integers(1, 4, rows)), random.normal(size=rows)
    ends = np.searchsorted(times, times + 6, side="right")
    expected = [x[row:end].min() - 0.5 for row, end in enumerate(ends)]
    signal = Formula("G[0,6] x > 0.5").robustness_signal(Trace(times, {"x": x}))
    np.testing.assert_array_equal(signal, expected)


def test_an_error_carries_its_diagnostic():
    with pytest.raises(simwatch.Error, match=r"\^\^\^\^") as raised:
        Formula("G(sped > 5)").robustness(Trace([0], {"speed": np.ones(1), "gear": [1]}))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.message, error.file, error.line) == ("there is no signal `sped`", "formula", 1)
    assert error.hints == ["did you mean `speed`?"] and str(error) == str(raised.value)


@pytest.mark.parametrize(
    "text", ["G x < 2", "G[0,5] F[0,2] x > 0", "x > -1 U[1,4] y > 1", "H[0,3] x < y", "F y > 9"]
)
def test_a_batch_answers_as_single_updates_do(text):
    x, y = np.random.default_rng(1).normal(size=(2, 300))
    x[150] = np.nan
    times, single, batched = np.arange(300) * 0.5, OnlineMonitor(text), OnlineMonitor(text)
    expected = [single.update(t, {"x": a, "y": b}) for t, a, b in zip(times, x, y, strict=True)]
    first = batched.run(Trace(times[:100], {"x": x[:100], "y": y[:100]}))
    middle = batched.update(times[100], {"x": x[100], "y": y[100]})
    rest = batched.run({"time": times[101:], "x": x[101:], "y": y[101:]})
    assert list(map(fields, [*first, middle, *rest])) == list(map(fields, expected))
    np.testing.assert_array_equal(rest.lower, [answer.lower for answer in expected[101:]])
    assert list(map(fields, batched.finish())) == list(map(fields, single.finish()))


def test_an_update_keeps_what_it_leaves_out_and_takes_any_kind_of_value():
    monitor = OnlineMonitor("x + y > 0")
    samples = [{"x": 1, "y": 2.0, "other": object()}, {"x": 5.0}, {"y": np.float32(0.5)}, {}]
    assert [monitor.update(t, row).value for t, row in enumerate(samples)] == [3, 7, 5.5, 5.5]
    assert math.isnan(monitor.update(4, {"x": None}).value)
    assert monitor.update(5, {"x": 1.0}).value == 1.5
    with pytest.raises(simwatch.Error, match="backwards"):
        monitor.update(0, {"x": 100.0})
    with pytest.raises(simwatch.Error, match="is now text"):
        monitor.update(6, {"x": "high"})
    assert monitor.update(6, {}).value == 1.5

    monitor = OnlineMonitor("gear == Park -> !moving")
    assert monitor.update(0, {"gear": "Park", "moving": np.False_}).satisfied
    assert monitor.update(1, {"moving": True}).verdict == "violated"
    with pytest.raises(simwatch.Error, match="did you mean `sped`"):
        OnlineMonitor("speed > 0").update(0, {"sped": 1.0})


def test_an_answer_that_is_kept_never_changes():
    monitor = OnlineMonitor("x > 0")
    kept = [
        monitor.update(t, {"x": t}) if t % 3 else monitor.update(t, {}).value
        for t in [1, 2, 3, 4, 6, 7]
    ]
    assert [getattr(answer, "value", answer) for answer in kept] == [1, 2, 2, 4, 4, 7]


def test_a_violation_is_never_true():
    assert not OnlineMonitor("H x > 0").update(0, {"x": -1})
    assert OnlineMonitor("H x > 0").update(0, {"x": 1})
    with pytest.raises(TypeError):
        bool(OnlineMonitor("H x > 0").run(Trace([0], {"x": [-1]})))


def test_a_misspelt_name_in_a_later_sample_is_pointed_out():
    monitor = OnlineMonitor("G(x > 0 & speed > 0)")
    monitor.update(0, {"x": 1.0, "speed": 1.0})
    with pytest.warns(UserWarning, match="did you mean `speed`"):
        monitor.update(1, {"x": 1.0, "sped": -1.0})


@pytest.mark.parametrize(
    "times",
    [np.array([0, 0.1, 0.2, 0.3], "f4"), np.datetime64("2026-01-01", "ms") + np.arange(4) * 100],
)
def test_single_times_are_read_as_a_trace_reads_them(times):
    monitor = OnlineMonitor("F[0,0.3] x > 0")
    assert [monitor.update(t, {"x": x}) for t, x in zip(times, [-1, -1, -1, 1], strict=True)][-1]


def test_a_batch_that_fails_leaves_the_monitor_as_it_was():
    monitor = OnlineMonitor("H[0,9] x > 0 & F[0,1] x > 0")
    with pytest.raises(simwatch.Error, match="repeated_times"):
        monitor.run(Trace([0, 1, 1], {"x": [-5, 1, 1]}))
    assert monitor.update(0, {"x": 1}).satisfied


def test_formulas_on_a_trace_agree_with_the_command_on_its_file(command):
    log, text = "scenarios/lola/actuator/logs/right.csv", "G[0,2](abs(current) < 5)"
    printed = json.loads(
        command("check", "-f", text, "-t", log, "--signal", "--format=json").stdout
    )
    trace = simwatch.read_log(log)
    assert Formula(text).robustness_signal(trace).tolist() == printed["robustness_signal"]
    assert Formula(text).robustness_trace(trace).times.tolist() == printed["robustness_times"]
