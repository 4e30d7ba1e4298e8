import dataclasses
import json
import time
from pathlib import Path

import numpy as np
import pytest

import simwatch
from simwatch import Inline, Input, Model


def tank(times, leak, inflow):
    level = np.zeros_like(times)
    for step in range(1, len(times)):
        level[step] = level[step - 1] + 0.1 * (inflow[step - 1] - leak * level[step - 1])
    return {"level": level}


def brittle(times, leak, inflow):
    if leak > 0.8:
        raise ArithmeticError("too leaky")
    return {"level": times * np.nan if leak < 0.2 else inflow}


TANK = Model(
    tank,
    duration=20,
    period=0.1,
    parameters={"leak": (0.1, 1)},
    inputs={"inflow": Input(0, 1, steps=4)},
    outputs=["level"],
)
BRITTLE = dataclasses.replace(TANK, function=brittle)
BRIM = Inline("brim.stl", "G(level < 8)")


def test_a_model_runs_with_what_its_scenario_sets(folder):
    text = '(model: "tank", parameters: {"leak": 0.2}, inputs: {"inflow": Steps([("0s", 1), ("5s", 0)])})'
    report = simwatch.run(Inline("a.ron", text), models=TANK, monitors=BRIM, record="a.mcap")
    times = np.arange(201) / 10
    expected = tank(times, 0.2, times < 5)["level"]
    assert report.monitors[0].robustness == 8 - expected.max()
    recorded = simwatch.read_log("a.mcap", "level")
    assert (recorded["level"].tolist(), recorded.times[-1]) == (expected.tolist(), 20)


def test_what_a_search_finds_violates_the_requirement_when_run_again(folder):
    search = simwatch.falsify(TANK, monitors=BRIM, budget=300, out="found", plots=True)
    assert search.falsified and search.robustness < 0 and "level" in search.to_html()
    again = simwatch.run(next(Path("found").glob("*.ron")), models=TANK)
    assert again.monitors[0].robustness == search.robustness
    assert simwatch.falsify(TANK, monitors=Inline("a.stl", "G(level < 11)"), budget=50)


def test_a_model_that_breaks_is_a_finding_with_its_traceback(folder):
    search = simwatch.falsify(BRITTLE, monitors=BRIM, budget=40)
    kinds = {broken["kind"]: broken["message"] for broken in search.broken}
    assert not search and set(kinds) == {"failure", "nan"}
    assert "ArithmeticError: too leaky" in search.text and "in brittle" in kinds["failure"]


def test_a_model_that_hangs_is_left_behind(folder):
    def slow(times, leak, inflow):
        time.sleep(2 if leak > 0.8 else 0)
        return {"level": inflow}

    model = dataclasses.replace(TANK, function=slow)
    search = simwatch.falsify(model, monitors=BRIM, budget=12, run_limit=0.5)
    assert "hang" in {broken["kind"] for broken in search.broken}


@pytest.mark.parametrize(
    ("result", "message"),
    [({"levl": [0] * 201}, "did you mean `levl`"), ({"level": [0]}, "201 times"), (None, "a dict")],
)
def test_a_wrong_result_fails_the_run(result, message):
    report = simwatch.run(
        dataclasses.replace(TANK, function=lambda *_, **__: result), monitors=BRIM
    )
    assert not report and message in report.failures[0].message
    assert report.monitors[0].result == "inconclusive"


def test_a_seeded_model_differs_by_seed_and_can_be_explored(folder):
    def noise(times, gain, seed):
        return {"x": gain * np.random.default_rng(seed).random(len(times))}

    model = Model(
        noise, duration=1, period=0.5, outputs="x", parameters={"gain": (0, 2)}, seeded=True
    )
    failed = simwatch.test(model, seeds=30, monitors=Inline("a.stl", "G(x < 0.8)")).failures
    expected = [n for n in range(1, 31) if np.random.default_rng(n).random(3).max() >= 0.8]
    assert [failure["seed"] for failure in failed] == expected
    assert len(simwatch.suite(TANK, output="level", size=3, budget=30).rows("tests")) == 3


def test_the_command_loads_models(command):
    Path("a.ron").write_text(
        '(model: "tank", monitors: ["brim.stl"], vary: {"leak": (), "inflow": ()})'
    )
    Path(BRIM.name).write_text(BRIM.text)
    Path("mine.py").write_text(Path(__file__).read_text().replace("BRITTLE", "_BRITTLE"))
    found = command("--load", "mine.py", "falsify", "a.ron", "--format=json")
    assert found.returncode == 1 and json.loads(found.stdout)["falsified"]
