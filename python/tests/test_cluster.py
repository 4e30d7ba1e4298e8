"""A scheduler and two worker processes on 127.0.0.1, which never get to see the original files."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
import time
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT
from distributed import Client, LocalCluster
from test_search import BRIM, BRITTLE, TANK

import simwatch
from simwatch import Inline, Monitor

LUNCH = "scenarios/elevator/lunch.pass"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        contextlib.chdir(tmp_path_factory.mktemp("workers")),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


class Blindfold:
    """A client that hides the working directory from the moment a task is sent until it is done.

    The workers share this machine's disk, so they could otherwise read what was never sent.
    """

    def __init__(self, client, folder):
        self.client, self.folder, self.tasks = client, folder, 0

    def __getattr__(self, name):
        return getattr(self.client, name)

    def submit(self, *arguments, **options):
        self.tasks += 1
        hidden = self.folder.rename(self.folder.with_name("hidden"))
        try:
            future = self.client.submit(*arguments, **options)
            future.exception()
            return future
        finally:
            hidden.rename(self.folder)


@pytest.fixture
def client(cluster, folder):
    cluster.wait_for_workers(2)
    blindfold = Blindfold(cluster, folder)
    yield blindfold
    assert blindfold.tasks > 0


def assert_same(command, client, *arguments, **options):
    local, remote = command(*arguments, **options), command(*arguments, **options, client=client)
    assert (remote.data, remote.text) == (local.data, local.text)
    return local, remote


class Heavy(Monitor):
    def __init__(self, limit):
        self.limit = limit

    def register(self, on):
        on.change("car_weight", lambda load, cx: cx.check(load.weight < self.limit, load))


class Low(Monitor):
    def register(self, on):
        on.change(simwatch.Signal("level"), lambda level, cx: cx.check(level.value < 1, level))


def test_a_suite_gives_the_local_report(client, folder):
    Path("scenarios/people.txt").write_text("0s 1 FRONT 3 FRONT\n")
    Path("scenarios/elevator/few.pass").write_text(
        f"#INCLUDE ../people.txt\n#INCLUDE {folder}/more"
    )
    Path("more").write_text("5s 2 BACK 1 FRONT\n")
    Path("known.ron").write_text(
        '[(requirement: "Heavy", scenario: "lunch", max: 99, reason: "-")]'
    )
    paths = ["scenarios/elevator", folder / "scenarios/vehicle/drive-cycle.ron"]
    local, remote = assert_same(simwatch.test, client, paths, seeds=2)
    assert remote.to_junit() == local.to_junit() and local.runs > 20

    monitors = [
        Heavy(2000),
        "scenarios/specs/doors.stl",
        Inline("a.stl", "G(drive_speed.speed < 1)"),
    ]
    options = {
        "monitors": monitors,
        "faults": "scenarios/faults/lossy.fault",
        "accept": "known.ron",
    }
    local, remote = assert_same(simwatch.test, client, LUNCH, seeds=9, plots=True, **options)
    assert remote.to_html() == local.to_html() and local.failures and "accepted: " in local.text
    assert_same(simwatch.test, client, LUNCH, seeds=2, all_defects=True, shard="2/2")


def test_a_traceback_is_the_local_one(client):
    local, _ = assert_same(simwatch.test, client, LUNCH, monitors=Heavy(None))
    assert "load.weight < self.limit" in local.text


def test_foreign_code_travels_too(client, command):
    assert command("new", "--c", "door").returncode == 0
    subprocess.run(["make", "-C", "door"], check=True, capture_output=True)
    library = next(Path("door").glob("*.so"))
    assert_same(simwatch.test, client, LUNCH, seeds=3, controllers=library)

    units = ROOT / "tests/foreign/units"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-DFMI=2", units / "unit.c", "-o", "unit"], check=True
    )
    with zipfile.ZipFile("tank.fmu", "w") as archive:
        archive.write(units / "tank2.xml", "modelDescription.xml")
        archive.write("unit", "binaries/linux64/tank.so")
        archive.writestr("resources/drain.txt", "0.5")
    Path("tank.ron").write_text('(model: "fmu", fmu: "tank.fmu", inputs: {"inflow": 1})')
    local, _ = assert_same(simwatch.test, client, "tank.ron", seeds=3, monitors=Low)
    assert "level(value=1.0" in local.text


def test_a_folder_of_logs_gives_the_local_report_and_files(client):
    home = Path("scenarios/lola/actuator")
    with (home / "flight.map").open("a") as map_file:
        map_file.write(
            "speed -> bus.log, long.csv, nowhere, broken.csv\n[bus.log]\nv = Wheel.Speed\n"
        )
    (home / "speed.stl").write_text("G(v < 200)")
    (home / "bus.log").write_text("(1.0) can0 100#10\n(1.1) can0 100#FF\n")
    (home / "bus.dbc").write_text('BO_ 256 Wheel: 1 E\n SG_ Speed : 0|8@1+ (1,0) [0|0] "" E\n')
    (home / "long.csv").write_text(
        "time,v\n" + "".join(f"{n - 9},{n % 201}\n" for n in range(90000))
    )
    (home / "broken.csv").write_text("time,w\n0,1\n")

    def written():
        files = {path.name: path.read_bytes() for path in Path("out").iterdir()}
        shutil.rmtree("out")
        return files

    local = simwatch.analyze(home / "flight.map", out="out", plots=True)
    files = written()
    remote = simwatch.analyze(home / "flight.map", out="out", plots=True, client=client)
    assert (remote.data, remote.text, written()) == (local.data, local.text, files)
    assert remote.to_html() == local.to_html() and len(files) > 5
    results = [row["result"] for row in remote.results if row["spec"] == "speed"]
    assert results == ["violated", "violated", "not checked", "not checked"]


SEARCHES = {
    "formula": lambda **it: simwatch.falsify(TANK, monitors=BRIM, **it),
    "broken model": lambda **it: simwatch.falsify(BRITTLE, monitors=BRIM, budget=40, **it),
    "traffic": lambda **it: simwatch.falsify(LUNCH, monitors=Heavy(7000), budget=60, **it),
    "explore": lambda **it: simwatch.explore("scenarios/search/cruise.ron", budget=200, **it),
    "suite": lambda **it: simwatch.suite(
        "scenarios/search/clutch.ron", budget=60, strategy="transitions", mutants=True, **it
    ),
}


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_a_search_takes_the_same_course(client, search):
    assert assert_same(search, client)[0].simulations > 1


def test_the_command_takes_a_scheduler(cluster, command, native):
    Path("limits.py").write_text("MOST = 2000")
    Path("mine.py").write_text("""
import limits, simwatch
class Light(simwatch.Monitor):
    def register(self, on):
        on.change("car_weight", lambda load, cx: cx.check(load.weight < limits.MOST, "heavy"))
""")
    words = ["test", LUNCH, "--seeds", "20", "--monitor", "mine.py"]
    local, remote = command(*words), command(*words, "--scheduler", cluster.scheduler.address)
    assert (remote.returncode, remote.stdout, remote.stderr) == (1, local.stdout, "")
    refused = native("test", LUNCH, "--scheduler", cluster.scheduler.address)
    assert refused.returncode == 2 and "simwatch[dask]" in refused.stderr


class Dies(Monitor):
    """Kills the worker that is the first to get to a seventh run."""

    def __init__(self, tomb, client):
        self.tomb, self.client = tomb, client

    def register(self, on):
        on.end(lambda cx: self.maybe_die() or cx.passed())

    def maybe_die(self):
        runs = int(os.environ.get("RUNS_SO_FAR", "0")) + 1
        if os.getpid() != self.client:
            os.environ["RUNS_SO_FAR"] = str(runs)
            with contextlib.suppress(FileExistsError):
                if runs == 7:
                    self.tomb.mkdir()
                    os.kill(os.getpid(), signal.SIGKILL)


def test_the_report_is_the_same_when_a_worker_is_killed_midway(cluster, folder):
    # Large enough to be sent once, and so to be lost with the worker.
    Path("padded.pass").write_text(Path(LUNCH).read_text() + "; padding\n" * 40_000)
    options = {"monitors": Dies(folder / "tomb", os.getpid()), "defects": "door-own-reversal"}
    local, _ = assert_same(simwatch.test, cluster, "padded.pass", seeds=150, **options)
    assert (folder / "tomb").exists() and local.runs == 150


def test_a_worker_with_another_version_is_refused(cluster, folder, monkeypatch):
    cluster.wait_for_workers(2)
    worker, version = next(iter(cluster.nthreads())), simwatch.__version__

    def pose_as(version, workers=None):
        cluster.run(lambda: setattr(simwatch, "__version__", version), workers=workers)

    try:
        pose_as("0.0.1", [worker])
        with pytest.raises(simwatch.Error, match=f"{worker} has simwatch 0.0.1"):
            simwatch.test(LUNCH, client=cluster)
        # As if they had joined after the check.
        pose_as("0.0.1")
        with monkeypatch.context() as patch, pytest.raises(simwatch.Error, match="a worker has"):
            patch.setattr(cluster, "run", lambda *_, **__: {})
            simwatch.test(LUNCH, client=cluster)
    finally:
        pose_as(version)


def test_ctrl_c_gives_the_work_up(cluster, folder):
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        simwatch.test(LUNCH, seeds=10**9, client=cluster)
    deadline = time.monotonic() + 60
    while any(cluster.processing().values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_objects_can_go_to_workers_and_come_back(cluster):
    trace, formula = simwatch.Trace([0, 1], {"x": [3, 2]}), simwatch.Formula("G x > 0", "dense")
    assert cluster.submit(simwatch.check, trace, formula).result().robustness == 2
