import html
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from conftest import COMMAND

import simwatch
from simwatch import Inline

LUNCH, ACTUATOR = "scenarios/elevator/lunch.pass", "scenarios/lola/actuator"
RIGHT = f"{ACTUATOR}/logs/right.csv"


@pytest.mark.parametrize(
    "line",
    [
        f"run {LUNCH} --seed 3 --defect door-always-nudges",
        f"test {LUNCH} --seeds 3 --format json",
        f"check -f G[0,1e6](current<1e9) -t {RIGHT}",
        f"analyze {ACTUATOR}/flight.map",
        "run nowhere.ron",
        "run --sed 3",
        "test --help",
        "--version",
        "",
    ],
)
def test_the_packages_command_is_the_native_one(line, command, native):
    ours, theirs = command(*line.split()), native(*line.split())
    assert (ours.returncode, ours.stdout, ours.stderr) == (
        theirs.returncode,
        theirs.stdout,
        theirs.stderr,
    )


def test_a_run_is_the_commands_run_as_objects(command):
    report = simwatch.run(Path(LUNCH), seed=3, defects="door-always-nudges")
    words = report.reproduce.split()[1:]
    assert str(report) == command(*words).stdout
    assert report.data == json.loads(command(*words, "--format=json").stdout)
    assert not report and (report.verdict, report.seed) == ("violated", 3)
    assert report.metrics["delivered"] == 9
    assert len(report.findings) == report.warnings == report.to_pandas()["warnings"].sum() > 0
    assert report.monitor("r-t10").findings[0].history[-1][0] == report.findings[0].time
    assert report.to_polars("findings")["time"][0] == report.to_arrow("findings")["time"][0].as_py()
    with pytest.raises(AssertionError, match=r"WARNING \[R-T10\]"):
        report.assert_satisfied()
    with pytest.raises(AttributeError, match="did you mean `warnings`"):
        _ = report.warnigs
    assert list(simwatch.run(LUNCH).to_pandas("findings")) == ["time", "source", "message"]


def test_bad_input_raises_the_diagnostic(folder):
    with pytest.raises(simwatch.Error, match="did you mean `traffic`") as raised:
        simwatch.run(Inline("mine.ron", "(\n  trafic: [],\n)"))
    assert (raised.value.file, raised.value.line) == ("mine.ron", 2)
    with pytest.raises(simwatch.Error, match="similar argument exists: '--no-monitors'"):
        simwatch.run(LUNCH, no_monitor=True)


def test_reports_show_in_a_notebook_and_survive_pickling(folder):
    spec = Inline("x.stl", 'require low "<b>": G(car_position.position < 3)')
    report = simwatch.run(LUNCH, monitors=spec, plots=True)
    assert report.reproduce is None
    for shown in (report, pickle.loads(pickle.dumps(report))):
        assert "<svg" in shown._repr_html_() and "<b>" not in shown._repr_html_()
        assert "car_position.position" in shown.to_html()
        assert html.unescape(shown.page()._repr_html_().split('"')[-2]) == shown.to_html()
        assert ElementTree.fromstring(shown.to_junit()).get("failures") == "1"
    assert "<svg" not in simwatch.run(LUNCH)._repr_html_()


def test_suites_and_folders_of_logs_come_as_tables(folder):
    suite = simwatch.test([LUNCH], seeds=4, defects=["lantern-dark"])
    assert suite.runs == 4 and suite.to_pandas()["failed"].tolist() == [4]
    assert sorted(set(suite.to_pandas("failures")["seed"])) == [1, 2, 3, 4]
    assert suite.warning_totals()["R-T8.1"] == suite.warnings
    health = simwatch.analyze(f"{ACTUATOR}/flight.map").to_pandas()
    assert set(health[health.verdict == "violated"].log) == {"logs/right.csv"}


@pytest.mark.parametrize("spec", ["idle_current", "current", "states"])
def test_lola_finds_the_same_in_memory_as_in_the_file(folder, spec):
    spec = f"{ACTUATOR}/{spec}.lola"
    in_file = simwatch.check(RIGHT, spec=spec).data["monitors"]
    trace = simwatch.read_log(RIGHT)
    assert simwatch.check(trace, spec=spec).data["monitors"] == in_file
    assert simwatch.check(trace.to_pandas(), spec=spec).data["monitors"] == in_file


def test_rules_find_the_same_in_a_frame_as_in_its_file(folder):
    events = {"event": ["login"] + ["transaction"] * 5, "ok": [None] + [False] * 5}
    frame = pd.DataFrame({"time_s": range(6), "user": "ann", **events})
    frame.to_csv("bank.csv", index=False)
    in_file = simwatch.check("bank.csv", spec="scenarios/rules/bank.rules")
    assert simwatch.check(frame, spec="scenarios/rules/bank.rules").findings == in_file.findings
    assert in_file.monitor("tooManyFailures").findings[0].time == 4


def test_a_whole_flight_can_be_read(shared):
    log, name = shared / "data/logs/px4-bench.ulg", "vehicle_local_position.z"
    with pytest.warns(simwatch.LogWarning, match="far beyond the rows around it"):
        whole, one = simwatch.read_log(log, partial=True), simwatch.read_log(log, name)
    formula = simwatch.Formula(f"G({name} < 0)")
    assert len(whole.names) > 1000 and len(whole) > len(one)
    assert whole[name][-1] == one[name][-1] and formula.check(whole).checks >= len(one)


def test_lola_streams_come_out_as_a_table():
    spec = Inline("a.lola", "input int n\nconst int k := 1\noutput int sum := k * n + sum[-1, 0]")
    table = simwatch.evaluate({"n": np.arange(5, dtype="u1")}, spec, set={"k": 2}).to_pandas()
    assert table["sum"].tolist() == [0, 2, 6, 12, 20]


def test_names_can_be_bound_on_a_trace():
    report = simwatch.check({"mph": [10, 70]}, "G v < 30", map={"v": "mph / 2"}, signal=True)
    assert (report.robustness, report.robustness_signal) == (-5, [-5, -5])


def test_logs_are_merged_and_keep_their_own_samples(folder):
    Path("a.csv").write_text("time_s;x\n0;1,5\n2;-2,5\n")
    Path("b.jsonl").write_text('{"time_ms": 500, "on": true}\n')
    trace = simwatch.read_log(["a.csv", "b.jsonl"], offset={"b.jsonl": "0.5s"})
    assert trace.to_arrow().to_pydict() == {
        "time": [0, 1, 2],
        "x": [1.5, 1.5, -2.5],
        "on": [None, True, True],
    }
    assert trace.to_polars(held=False)["x"].to_list() == [1.5, None, -2.5]
    assert simwatch.Formula("x > 0").robustness_trace(trace).times.tolist() == [0, 2]
    assert simwatch.signals("a.csv")[-1]["min"] == -2.5


def test_a_log_that_loses_rows_is_refused_unless_that_is_allowed(folder):
    Path("a.csv").write_text("time,x\n0,1\n1,1\n2,1\n0.5,-9\n3,1\n4,1\n")
    with pytest.raises(simwatch.Error, match="part of the log"):
        simwatch.read_log("a.csv")
    with pytest.warns(simwatch.LogWarning):
        rest = pickle.loads(pickle.dumps(simwatch.read_log("a.csv", partial=True)))
    assert len(rest) == 5 and simwatch.check(rest, "G x > 0").verdict == "inconclusive"
    assert simwatch.Formula("G x > 0").check(rest).verdict == "inconclusive"
    assert simwatch.read_log("a.csv", sort=True)["x"][1] == -9


def test_a_recording_is_a_log(folder):
    run = simwatch.run(LUNCH, record="run.mcap")
    assert simwatch.check("run.mcap").warning_totals() == run.warning_totals()
    assert simwatch.read_log("run.mcap", "headcount.*")["headcount.delivered"][-1] == 9


def test_a_handler_that_outlasts_ctrl_c_is_ended(folder):
    script = f"""if True:
        import os, signal, sys, simwatch
        class Endless(simwatch.Monitor):
            def register(self, on):
                on.start(self.spin)
            def spin(self, cx):
                os.kill(os.getpid(), signal.SIGINT)
                while True:
                    pass
        try:
            simwatch.run("{LUNCH}", monitors=Endless)
        except KeyboardInterrupt:
            print(len(sys._current_frames()))
    """
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"1\n"


def test_a_run_leaves_the_output_of_other_c_code_alone(folder):
    script = f"import ctypes, simwatch; simwatch.run('{LUNCH}'); ctypes.CDLL(None).puts(b'mine')"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"mine\n"


LONG_WORK = {
    "suite": lambda: simwatch.test(LUNCH, seeds=10**9),
    "formula": lambda: simwatch.Formula(
        " & ".join(f"(x > 0.{n} U[0,{n}] x < 0)" for n in range(1, 400)), "dense"
    ).robustness_signal({"x": np.sin(np.arange(100_000.0))}),
}


@pytest.mark.parametrize("work", LONG_WORK.values(), ids=LONG_WORK)
def test_other_threads_run_and_ctrl_c_is_heeded_during_long_work(folder, work):
    # The timer's thread needs the GIL.
    timer = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt) as raised:
        work()
    timer.join()
    assert "simwatch" in str(raised.traceback[-1]) and simwatch.run(LUNCH)


@pytest.mark.skipif(sys.platform != "linux", reason="it looks at /proc")
def test_ctrl_c_gives_the_commands_partial_report(folder):
    words = [*COMMAND, "test", LUNCH, "--seeds", "1000000000"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
        while len(os.listdir(f"/proc/{child.pid}/task")) < 3:
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        assert "PARTIAL: interrupted" in child.communicate(timeout=60)[0]
    assert child.returncode == 3
