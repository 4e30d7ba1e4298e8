"""Compares the CPU time of the log readers with that of SENTIL, pyulog and cantools.

Usage: python benches/logs/compare.py FOLDER

FOLDER holds real logs: *.ulg, and *.log or *.asc beside a .dbc of the same name.
A peer is timed inside this process, after its imports. simwatch is timed as a whole
process that reads the log several times. Each figure is the least of several rounds.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import can
import cantools
import numpy as np
import pyulog
import sentil

ROOT = Path(__file__).resolve().parents[2]
READER = ROOT / "target/release/examples/read"
ROUNDS = 9
CSV_ROWS = 1_000_000
J1939_GROUP = 0x03FFFF00


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_ours(way: str, log: Path, repeats: int, dbc: list[Path]) -> tuple[float, int]:
    start = children_seconds()
    printed = subprocess.check_output([READER, way, log, str(repeats), *dbc])
    return (children_seconds() - start) / repeats, int(printed)


def time_peer(read: Callable[[], object]) -> float:
    start = time.process_time()
    read()
    return time.process_time() - start


def compare(peer: str, read: Callable[[], object], way: str, log: Path, *dbc: Path) -> None:
    repeats = 1 if log.suffix == ".csv" else 20
    # Taking turns gives both the same share of whatever else the machine is doing.
    rounds = [(time_peer(read), *time_ours(way, log, repeats, list(dbc))) for _ in range(ROUNDS)]
    theirs, ours, _ = (min(column) for column in zip(*rounds, strict=True))
    figures = [f"{theirs * 1e3:.1f}", f"{ours * 1e3:.2f}", f"{theirs / ours:.1f}"]
    print(log.name, way, peer, *figures, sep="\t")


def write_csv(path: Path) -> None:
    times = np.arange(CSV_ROWS, dtype=float)
    noise = np.random.default_rng(1).normal(0.0, 0.2, (CSV_ROWS, 3))
    waves = np.sin(2 * np.pi * times[:, None] / [200, 330, 710]) + noise
    np.savetxt(path, np.column_stack([times, waves]), "%.6f", ",", header="time,x,y,z", comments="")


def decode_with_cantools(log: Path, dbc: Path) -> None:
    database = cantools.database.load_file(dbc)
    assert isinstance(database, cantools.database.can.Database)
    is_j1939 = any(message.protocol == "j1939" for message in database.messages)
    mask = J1939_GROUP if is_j1939 else -1
    messages = {message.frame_id & mask: message for message in database.messages}
    for frame in can.LogReader(log):
        if message := messages.get(frame.arbitration_id & mask):
            message.decode(bytes(frame.data), allow_truncated=True)


def main(folder: Path) -> None:
    build = ["cargo", "build", "--quiet", "--release", "-p", "simwatch-logs", "--example", "read"]
    subprocess.run(build, cwd=ROOT, check=True)
    print("log", "way", "peer", "peer ms", "simwatch ms", "ratio", sep="\t")
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "table.csv")
        write_csv(table)
        for way in ("batches", "trace"):
            compare("sentil", partial(sentil.Trace.from_path, str(table)), way, table)
    for log in sorted(folder.glob("*.ulg")):
        compare("pyulog", partial(pyulog.ULog, str(log)), "survey", log)
    for log in sorted([*folder.glob("*.log"), *folder.glob("*.asc")]):
        dbc = log.with_suffix(".dbc")
        compare("cantools", partial(decode_with_cantools, log, dbc), "survey", log, dbc)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
