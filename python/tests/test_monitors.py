import subprocess
import sys
from pathlib import Path

import pytest

import simwatch
from simwatch import Harness, Monitor

LUNCH = "scenarios/elevator/lunch.pass"


class NudgesOnlyAfterReversal(Monitor):
    """A door nudges only after a reversal.

    The standard R-T10 says the same.
    """

    def __init__(self):
        self.reversed = {"Front": False, "Back": False}

    def register(self, on):
        on.change("door_reversal", self.reversal)
        on.change("door_motor", self.motor)
        on.event("doors_closed", lambda door, cx: self.reversed.update({door.hallway: False}))

    def reversal(self, leaf, cx):
        self.reversed[leaf.hallway] |= leaf.reversing

    def motor(self, leaf, cx):
        if leaf.command == "Nudge":
            cx.check(self.reversed[leaf.hallway], "nudged with no reversal")


class Script(Monitor):
    """Its `register` is whatever function it is given."""

    def __init__(self, register):
        self.register = register


@pytest.mark.parametrize("defects", [[], ["door-always-nudges"]])
def test_a_monitor_finds_what_its_twin_in_rust_does_and_leaves_the_run_alone(folder, defects):
    report = simwatch.run(LUNCH, monitors=NudgesOnlyAfterReversal, defects=defects)
    ours, twin = report.monitor("NudgesOnlyAfterReversal"), report.monitor("R-T10")
    assert {it.time for it in ours.findings} == {it.time for it in twin.findings}
    assert bool(ours.warnings) == bool(defects)
    assert ours.requirement == "A door nudges only after a reversal."
    assert report.fingerprint == simwatch.run(LUNCH, defects=defects).fingerprint


def test_each_run_of_a_suite_gets_a_fresh_monitor_on_any_thread(folder):
    class Counts(Monitor):
        starts = []  # noqa: RUF012

        def register(self, on):
            on.start(lambda cx: self.starts.append(cx.now))
            on.end(lambda cx: cx.check(self.starts == [0], self.starts))

    for source in (Counts, Counts(), lambda: Counts()):
        suite = simwatch.test(LUNCH, seeds=6, jobs=3, monitors=source, no_monitors=True)
        assert [(row["checks"], row["warnings"]) for row in suite.rows("requirements")] == [(6, 0)]


def test_every_send_sees_repeats_and_the_summary_keeps_its_types(folder):
    class Sends(Monitor):
        changes = sends = 0

        def register(self, on):
            on.change("drive", lambda *_: setattr(self, "changes", self.changes + 1))
            on.every_send("drive", lambda *_: setattr(self, "sends", self.sends + 1))

        def summarize(self):
            return {"more": self.sends > 10 * self.changes, "n": 2, "x": 0.5, "t": "a", "no": None}

    summary = simwatch.run(LUNCH, monitors=Sends).monitor("sends").summary
    assert repr(summary) == "{'more': True, 'n': 2, 'x': 0.5, 't': 'a', 'no': None}"


def test_timers_settling_and_holding_follow_the_hosts_rules():
    def register(on):
        timer = on.timer(lambda timer, cx: cx.warning(f"timer {timer.key}"))
        on.event("car_arrives", lambda car, cx: timer.keyed(car.from_).start(cx, 2))
        on.event("car_departs", lambda car, cx: timer.keyed(car.floor).cancel(cx))
        on.settled(lambda cx: cx.message(cx.latest("car_weight").weight))
        on.held(
            1.5,
            lambda cx: cx.latest("door_opened", "Back", side="left").open,
            lambda cx: cx.warning("held"),
        )
        on.end(lambda cx: cx.check(not timer.keyed(7).is_running(cx), "still running"))

    harness = Harness(Script(register)).send("car_weight", 1).send("car_weight", weight=2)
    harness.at(1).send("car_arrives", 3, 1).send("car_arrives", floor=3, from_=2)
    harness.wait(1).send("car_departs", floor=1).send("door_opened", "Back", "Left", True)
    report = harness.at(9).send("car_arrives", from_=7).end().report()
    found = [(it.time, it.message) for it in report.findings]
    assert found == [(3, "timer 2"), (3.5, "held"), (9, "still running")]
    assert not report and (report.messages[0].message, report.open) == ("2", 1)


def explode(*_):
    return 1 / 0


@pytest.mark.parametrize(
    ("register", "texts"),
    [
        (lambda on: on.change("drive", explode), ["in explode", "ZeroDivisionError"]),
        (lambda on: on.change("drive", lambda *_: sys.exit(0)), ["SystemExit"]),
        (lambda on: on.change("drive", lambda it, _: it.sped), ["did you mean `speed`"]),
        (lambda on: on.change("drive", lambda it, _: it.speed == "fast"), ["did you mean `Fast`"]),
        (lambda on: on.change("drive", lambda it, _: it.speed in ("Fest",)), ["never `Fest`"]),
        (lambda on: on.start(lambda cx: cx.latest("car_wieght")), ["did you mean `car_weight`"]),
        (lambda on: on.start(lambda cx: cx.latest("doorway")), ["needs its `hallway`"]),
        (lambda on: on.start(lambda cx: cx.latest("doorway", "Fron")), ["did you mean `Front`"]),
        (lambda on: on.start(lambda cx: cx.latest("set_point")), ["on.uses"]),
        (lambda on: on.start(lambda cx: cx.check(cx.latest("drive"), "")), ["TypeError"]),
        (lambda on: on.start(lambda cx: on.end(print)), ["the run has begun"]),
        (lambda on: on.held(1, lambda cx: cx.passed(), print), ["may only read"]),
    ],
)
def test_an_exception_fails_its_monitor_and_the_others_go_on(folder, register, texts):
    report = simwatch.run(LUNCH, monitors=[Script(register), NudgesOnlyAfterReversal])
    assert report.verdict == "violated"
    assert [monitor.name for monitor in report.monitors if monitor.failure] == ["Script"]
    assert all(text in report.monitor("Script").failure and text in str(report) for text in texts)
    assert "\\n" not in str(report) and report.metrics["delivered"] == 9


def yields(*_):
    yield


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda on: on.change("door_moter", print), "did you mean `door_motor`"),
        (lambda on: on.change("pedals", print), "which nothing sends here"),
        (lambda on: on.event("drive", print), "use `on.change`"),
        (lambda on: on.change("drive", yields), "cannot be a handler"),
        (lambda on: on.held(float("nan"), print, print), "no length of time"),
    ],
)
def test_a_mistake_in_register_is_raised_at_once(folder, register, message):
    with pytest.raises(simwatch.Error, match=message):
        simwatch.run(LUNCH, monitors=Script(register))


def test_a_context_is_useless_once_its_handler_has_returned():
    kept = []
    Harness(Script(lambda on: on.start(lambda cx: kept.append(cx)))).end()
    with pytest.raises(RuntimeError, match="has returned"):
        kept[0].warning("late")


MONITOR_FILE = """
import simwatch

class Light(simwatch.Monitor):
    def register(self, on):
        on.change("car_weight", lambda load, cx: cx.check(load.weight < 2000, "heavy"))
"""


def test_the_command_loads_monitors_and_prints_how_to_do_so_again(command):
    Path("my checks.py").write_text(MONITOR_FILE)
    first = command("run", LUNCH, "--monitor", "my checks.py", "--record", "run.mcap")
    assert first.returncode == 1 and "WARNING [Light]" in first.stdout
    again = first.stdout.partition("reproduce: simwatch")[2].partition("\n")[0]
    shell = f"{sys.executable} -m simwatch {again}"
    assert subprocess.run(shell, shell=True, capture_output=True, text=True).stdout == first.stdout
    assert "WARNING [Light]" in command("check", "-t", "run.mcap", "--monitor=my checks.py").stdout

    Path("typo.py").write_text(MONITOR_FILE.replace("car_weight", "car_wait"))
    Path("empty.py").write_text("")
    for file, text in [
        ("typo.py", 'typo.py", line 6'),
        ("empty.py", "no monitor"),
        ("no.py", "no"),
    ]:
        refused = command("run", LUNCH, "--monitor", file)
        assert refused.returncode == 2 and text in refused.stderr


def test_pytest_shows_warning_totals(folder):
    Path("test_lift.py").write_text(f"""
def test_sound(watch):
    watch.assert_satisfied(watch.run("{LUNCH}"))

def test_broken(watch):
    watch.assert_satisfied(watch.run("{LUNCH}", defects="lantern-dark"))
""")
    words = [sys.executable, "-m", "pytest", "test_lift.py", "--junitxml=out.xml"]
    printed = subprocess.run(words, capture_output=True, text=True).stdout
    warnings = simwatch.run(LUNCH, defects="lantern-dark").warnings
    totals = [line.split() for line in printed.partition("simwatch warnings")[2].splitlines()]
    assert "1 failed, 1 passed" in printed and "WARNING [R-T8.1]" in printed
    assert ["R-T8.1", str(warnings), "in", "test_lift.py::test_broken"] in totals
    assert ["R-T6", "0"] in totals and ["overweight", "not", "exercised"] in totals
    assert f'name="simwatch warnings: R-T8.1" value="{warnings}"' in Path("out.xml").read_text()
