"""Runs the same FMUs under simwatch and FMPy, compares every value, and times both.

Usage: python3 benches/fmu/compare.py SIMWATCH [ROUNDS]

SIMWATCH is built with `--features fmu`. It needs requirements.txt, a C compiler, and OpenModelica's
`omc` on the path, which exports Motor.mo. With 0 rounds it only compares. It exits with 1 if any
value differs.

Times are CPU seconds, the median of the rounds, which alternate between the tools. simwatch's is its
whole process, with unpacking and a requirement. FMPy's leave out Python's start and the unpacking:
`simulate_fmu` is how it is normally used, and `bare` is a loop of set, step and get.
"""

import csv
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import fmpy
import numpy

HERE = Path(__file__).resolve().parent
UNITS = HERE.parents[1] / "tests/foreign/units"
COMPARED_STEPS = 10_000
TIMED_STEPS = 100_000
PERIOD = 0.001
# FMPy takes a step's length as the difference of two times, which is off in the last digits.
TOLERANCE = 1e-9


class Case(NamedTuple):
    name: str
    parameters: dict[str, float]
    # The values that each input goes round, a second apart.
    inputs: dict[str, list[float]]
    requirement: str


CASES = [
    Case(
        "Motor",
        {"resistance": 0.9, "blades": 5, "cooled": 0},
        {"voltage": [12, 20, -15, 0, 6], "braking": [0, 0, 1]},
        "G (abs(speed) < 1000 and temperature < 400)",
    ),
    Case("tank2", {"area": 0.4, "level": 0.2}, {"inflow": [1, 0, 2]}, "G level < 9"),
    Case("tank3", {"area": 0.4, "level": 0.2}, {"inflow": [1, 0, 2]}, "G level < 9"),
    Case(
        "echo3",
        {},
        {"in.float32": [0.1, -3], "in.float64": [0.1, 1e300]}
        | {f"in.int{bits}": [-(2 ** (bits - 2)), 5] for bits in (8, 16, 32, 64)}
        | {f"in.uint{bits}": [2 ** min(bits - 1, 60), 1] for bits in (8, 16, 32, 64)}
        | {"in.boolean": [0, 1], "in.enumeration": [4, 2, 3]},
        "G `out.float32` < 9",
    ),
]


def build(name: str, folder: Path) -> Path:
    fmu = folder / f"{name}.fmu"
    if (HERE / f"{name}.mo").exists():
        (folder / "export.mos").write_text(
            f"loadFile({json.dumps(str(HERE / f'{name}.mo'))});\n"
            f'buildModelFMU({name}, version="2.0", fmuType="cs"); getErrorString();\n'
        )
        said = subprocess.check_output(["omc", "export.mos"], cwd=folder, text=True)
        if not fmu.exists():
            sys.exit(said)
        return fmu
    model, version, binary = name[:-1], name[-1], folder / "unit"
    # FMPy wants every function of the standard, so those that no run calls are stubs.
    source = (UNITS / "unit.c").read_text()
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", f"-DFMI={version}", "-xc", "-", "-o", binary],
        input=source + stubs(version, source),
        text=True,
        check=True,
    )
    where = fmpy.platform if version == "2" else fmpy.platform_tuple
    with zipfile.ZipFile(fmu, "w") as archive:
        archive.write(UNITS / f"{name}.xml", "modelDescription.xml")
        archive.write(binary, f"binaries/{where}/{model}{fmpy.sharedLibraryExtension}")
        archive.writestr("resources/drain.txt", "0.5")
    return fmu


def stubs(version: str, source: str) -> str:
    header = Path(fmpy.__file__).parent / f"c-code/fmi{version}Functions.h"
    names = re.findall(r"FullName\((fmi\d\w+)\)", header.read_text())
    types = re.findall(r"\bTYPE\((\w+),", source)
    defined = [f"fmi{version}{verb}{kind}" for verb in ("Get", "Set") for kind in types]
    missing = [name for name in names if f"{name}(" not in source and name not in defined]
    return "".join(f"int {name}(void) {{ return ERROR; }}\n" for name in missing)


def write_scenario(case: Case, fmu: Path, steps: int) -> Path:
    def signal(values: list[float]) -> str:
        seconds = range(round(steps * PERIOD) + 1)
        return ", ".join(f'("{at}s", {values[at % len(values)]})' for at in seconds)

    inputs = ", ".join(f'"{name}": Steps([{signal(v)}])' for name, v in case.inputs.items())
    path = fmu.with_name(f"{case.name}-{steps}.ron")
    path.with_suffix(".stl").write_text(case.requirement)
    path.write_text(
        f'(model: "fmu", fmu: "{fmu.name}", duration: "{steps}ms", period: "1ms", '
        f'monitors: ["{path.stem}.stl"], parameters: {json.dumps(case.parameters)}, '
        f"inputs: {{{inputs}}})"
    )
    return path


class Peer:
    """One case under FMPy."""

    def __init__(self, case: Case, fmu: Path) -> None:
        self.case = case
        self.folder = fmpy.extract(fmu, unzipdir=fmu.with_suffix(".unpacked"))
        self.description = fmpy.read_model_description(fmu)
        self.variables = {it.name: it for it in self.description.modelVariables}
        self.outputs = [it for it in self.variables.values() if it.causality == "output"]

    def simulate(self, steps: int, names: list[str] | None = None) -> Any:
        # Two rows with one time make a jump.
        rows = [
            (second + end, *(values[second % len(values)] for values in self.case.inputs.values()))
            for second in range(round(steps * PERIOD) + 1)
            for end in (0, 1)
        ]
        return fmpy.simulate_fmu(
            self.folder,
            model_description=self.description,
            stop_time=steps * PERIOD,
            output_interval=PERIOD,
            start_values=self.case.parameters,
            input=numpy.array(rows, [(name, "f8") for name in ["time", *self.case.inputs]]),
            output=names,
        )

    def bare(self, steps: int) -> None:
        """The least that a Python loop can do: the first input and the first output."""
        unit = fmpy.instantiate_fmu(self.folder, self.description, "CoSimulation")
        name, values = next(iter(self.case.inputs.items()))
        given, got = self.variables[name], self.outputs[0]
        put, get = getattr(unit, f"set{given.type}"), getattr(unit, f"get{got.type}")
        if self.description.fmiVersion == "2.0":
            unit.setupExperiment(startTime=0)
        unit.enterInitializationMode()
        unit.exitInitializationMode()
        for step in range(steps):
            put([given.valueReference], [values[int(step * PERIOD) % len(values)]])
            unit.doStep(step * PERIOD, PERIOD)
            get([got.valueReference])
        unit.terminate()
        unit.freeInstance()


def compare(simwatch: str, peer: Peer, scenario: Path) -> tuple[int, float]:
    """How many values were compared, and the largest difference, relative to the signal's size."""
    recording, table = scenario.with_suffix(".mcap"), scenario.with_suffix(".csv")
    run([simwatch, "run", scenario, "--record", recording, "--record-every-send"])
    run([simwatch, "signals", recording, "--export", table, "--hold"])
    with table.open() as file:
        rows = list({row["time_s"]: row for row in csv.DictReader(file)}.values())
    computed = [
        it
        for it in peer.variables.values()
        if it.causality in ("output", "local") and it.type != "String"
    ]
    theirs = peer.simulate(COMPARED_STEPS, [it.name for it in computed])
    if not len(rows) == len(theirs) == COMPARED_STEPS + 1:
        sys.exit(f"{scenario.name}: {len(rows)} rows, and FMPy has {len(theirs)}")
    count, worst = 0, 0.0
    for variable in computed:
        items = getattr(variable.declaredType, "items", [])
        words = {"true": 1, "false": 0} | {item.name: item.value for item in items}
        for index in numpy.ndindex(theirs[variable.name].shape[1:]):
            name = variable.name + (f"[{','.join(str(at + 1) for at in index)}]" if index else "")
            ours = numpy.array([float(words.get(row[name], row[name])) for row in rows])
            expected = theirs[variable.name][(slice(None), *index)].astype(float)
            difference = numpy.abs(ours - expected).max() / max(numpy.abs(expected).max(), 1)
            count, worst = count + len(ours), float(numpy.maximum(worst, difference))
    return count, worst


def run(command: list[str | Path]) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def cpu_seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    before = used()
    work()
    return used() - before


def main() -> None:
    simwatch, rounds = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 3
    differs = False
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            fmu = build(case.name, Path(scratch))
            peer = Peer(case, fmu)
            count, worst = compare(simwatch, peer, write_scenario(case, fmu, COMPARED_STEPS))
            differs |= not worst <= TOLERANCE
            print(f"{case.name}: {count} values differ by at most {worst:.1e}", flush=True)
            sides: list[Callable[[], object]] = [
                partial(run, [simwatch, "run", write_scenario(case, fmu, TIMED_STEPS)]),
                partial(peer.simulate, TIMED_STEPS),
                partial(peer.bare, TIMED_STEPS),
            ]
            times = [[cpu_seconds(side) for side in sides] for _ in range(rounds)]
            if times:
                ours, usual, bare = (1e6 * t / TIMED_STEPS for t in numpy.median(times, axis=0))
                print(
                    f"  a step: simwatch {ours:.2f} us, simulate_fmu {usual:.1f} us "
                    f"({usual / ours:.0f} times), bare {bare:.1f} us ({bare / ours:.1f} times)"
                )
    sys.exit(differs)


if __name__ == "__main__":
    main()
