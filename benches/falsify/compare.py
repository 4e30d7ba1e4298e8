"""Runs `simwatch falsify` on the 16 ARCH-COMP requirements, beside Psy-TaLiRo's results.

Usage: python3 benches/falsify/compare.py TABLES [RESULTS]

TABLES holds the transmission's tables, and RESULTS is what `peer.py` wrote. A trial that fails
counts as the whole budget in every mean. The speed is that of one thread, in whole processes, on a
requirement that is loosened so that the search uses all of its budget.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from requirements import BUDGET, PEER, ROOT

SIMWATCH = ROOT / "target/release/simwatch"
SEEDS = range(1, 11)
LOOSER = {
    "<= 40": "<= 1e9",
    ">= 15": ">= -1e9",
    ">= 40": ">= -1e9",
    ">= 8": ">= -1e9",
    "rear_gap >= 9": "rear_gap >= -1e9",
    "> 7.5": "> -1e9",
    "speed < ": "speed < 1000 + ",
    "< 4750": "< 1e9",
    "G[0,2.5]": "G[0,0.01]",
}


def shift(gear: int) -> str:
    engaged, soon = f"gear == {gear}", "F[0.001,0.1]"
    return f"G[0,30] ((not {engaged} and {soon} {engaged}) implies {soon} G[0,2.5] {engaged})"


def slow(seconds: int, mph: int) -> str:
    return f"((G[0,30] rpm < 3000) implies G[0,{seconds}] speed < {mph})"


TRANSMISSION = {
    "AT1": "G[0,20] speed < 120",
    "AT2": "G[0,10] rpm < 4750",
    **{f"AT5{gear}": shift(gear) for gear in (1, 2, 3, 4)},
    "AT6a": slow(4, 35),
    "AT6b": slow(8, 50),
    "AT6c": slow(20, 65),
    "AT6abc": f"{slow(4, 35)} and {slow(8, 50)} and {slow(20, 65)}",
}


def write(name: str, tables: Path, folder: Path, is_loose: bool) -> Path:
    stem = name.lower()
    if name in TRANSMISSION:
        formula = re.sub(r"\b(speed|rpm|gear)\b", r"transmission.\1", TRANSMISSION[name])
        specification = f"require {name}: {formula}\n"
        scenario = f"""(
            model: "transmission",
            tables: {json.dumps(str(tables))},
            vary: {{
                "throttle": (from: 0, to: 100, steps: 6, over: "30s"),
                "brake": (from: 0, to: 325, steps: 6, over: "30s"),
            }},
            monitors: ["{stem}.stl"],
        )"""
    else:
        scenario = (ROOT / f"scenarios/arch-comp/{stem}.ron").read_text()
        specification = (ROOT / f"scenarios/arch-comp/{stem}.stl").read_text()
    for tight, loose in LOOSER.items() if is_loose else []:
        specification = specification.replace(tight, loose)
    (folder / f"{stem}.stl").write_text(specification)
    (folder / f"{stem}.ron").write_text(scenario)
    return folder / f"{stem}.ron"


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def falsify(scenario: Path, seed: int) -> dict[str, Any]:
    flags = ["--seed", str(seed), "--budget", str(BUDGET), "--jobs", "1", "--format", "json"]
    before = children_seconds()
    done = subprocess.run(
        [SIMWATCH, "falsify", scenario, *flags], check=False, stdout=subprocess.PIPE
    )
    result: dict[str, Any] = json.loads(done.stdout)
    return result | {"cpu_seconds": children_seconds() - before}


def rate(trials: list[dict[str, Any]], count: str) -> float:
    return float(sum(it[count] for it in trials) / sum(it["cpu_seconds"] for it in trials))


def outcome(trials: list[dict[str, Any]]) -> tuple[str, float]:
    mean = fmean(it["simulations"] for it in trials)
    return f"{sum(it['falsified'] for it in trials)}/{len(trials)} | {mean:.1f}", mean


def main() -> None:
    tables = Path(sys.argv[1]).resolve()
    lines = Path(sys.argv[2]).read_text().splitlines() if len(sys.argv) > 2 else []
    print("| | falsified | mean | to find | FalCAuN | runs/s | peer | mean | runs/s | as fast |")
    print("|---" * 10 + "|")
    counts, speeds, all_own, all_peers = [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, requirement in PEER.items():
            own = [falsify(write(name, tables, Path(folder), False), seed) for seed in SEEDS]
            loose = [falsify(write(name, tables, Path(folder), True), seed) for seed in SEEDS[:2]]
            assert all(it["simulations"] == BUDGET for it in loose), name
            found = fmean(
                it["violation"]["simulation"] if it["falsified"] else BUDGET for it in own
            )
            (cells, mean), speed = outcome(own), rate(loose, "simulations")
            row = f"| {name} | {cells} | {found:.1f} | {requirement.falcaun or ''} | {speed:.0f} |"
            if peers := [it for it in map(json.loads, lines) if it["requirement"] == name]:
                (cells, peer_mean), peer_speed = outcome(peers), rate(peers, "evaluations")
                row += f" {cells} | {peer_speed:.0f} | {speed / peer_speed:.1f} |"
                counts.append((mean, peer_mean))
                speeds.append(speed / peer_speed)
                all_own += own
                all_peers += peers
            print(row, flush=True)
    if counts:
        ours, theirs = (geometric_mean(means) for means in zip(*counts, strict=True))
        print(f"\nGeometric mean of simulations: {ours:.1f} / {theirs:.1f} = {ours / theirs:.2f}")
        print(f"Geometric mean of the speed ratios: {geometric_mean(speeds):.1f}")
        ours, theirs = rate(all_own, "simulations"), rate(all_peers, "evaluations")
        print(f"Runs a second over the trials: {ours:.0f} / {theirs:.0f} = {ours / theirs:.1f}")


if __name__ == "__main__":
    main()
