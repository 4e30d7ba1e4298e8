"""The 16 ARCH-COMP requirements, in simwatch's words and in the peer's."""

from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUDGET = 1500


class Requirement(NamedTuple):
    # Over the gaps `a` to `d` from the front, or over `speed`, `rpm` and `gear`.
    formula: str
    # FalCAuN's mean count of simulations in the better of 2023 and 2024, where it gave one.
    falcaun: float | None = None


def shift(gear: int) -> str:
    engaged = f"((gear >= {gear - 0.5}) and (gear <= {gear + 0.5}))"
    # The peer's time is discrete, and its first sample after 0.001 s is at 0.01 s.
    soon = "eventually[0.01,0.1]"
    premise = f"((not {engaged}) and ({soon} {engaged}))"
    return f"always[0,30] ({premise} implies ({soon} (always[0,2.5] {engaged})))"


def slow(seconds: int, mph: int) -> str:
    return f"((always[0,30] (rpm <= 3000)) implies (always[0,{seconds}] (speed <= {mph})))"


PEER = {
    "CC1": Requirement("always[0,100] (d <= 40)", 229.2),
    "CC2": Requirement("always[0,70] (eventually[0,30] (d >= 15))", 76),
    "CC3": Requirement(
        "always[0,80] ((always[0,20] (a <= 20)) or (eventually[0,20] (d >= 40)))", 122
    ),
    "CC4": Requirement("always[0,65] (eventually[0,30] (always[0,5] (d >= 8)))", 1256.5),
    "CC5": Requirement(
        "always[0,72] (eventually[0,8] ((always[0,5] (a >= 9)) implies (always[5,20] (d >= 9))))"
    ),
    "CCx": Requirement(" and ".join(f"(always[0,50] ({gap} >= 7.5))" for gap in "abcd")),
    "AT1": Requirement("always[0,20] (speed <= 120)", 896),
    "AT2": Requirement("always[0,10] (rpm <= 4750)", 256),
    **{f"AT5{gear}": Requirement(shift(gear)) for gear in (1, 2, 3, 4)},
    "AT6a": Requirement(slow(4, 35), 457.9),
    "AT6b": Requirement(slow(8, 50), 600),
    "AT6c": Requirement(slow(20, 65), 898),
    "AT6abc": Requirement(f"{slow(4, 35)} and {slow(8, 50)} and {slow(20, 65)}", 1232),
}
