"""Models that are Python functions."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from . import _native
from ._errors import error

MAX_ROWS = 10_000_000
Quantity = tuple[str, float, float, float]


@dataclass(frozen=True)
class Input:
    """An input signal from `low` to `high`, which a search shapes in equal `steps` or `ramps`."""

    low: float
    high: float
    _: KW_ONLY
    steps: int | None = None
    ramps: int | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """A function as a model, which can be run and searched like a built-in one.

    It is called as `function(times, **values)`, with an array of the times from 0 to `duration`
    in steps of `period`, a float for each parameter, and an array for each input. If `seeded`, it
    also gets `seed`. It returns a mapping or a table with a value of each output for each time.
    Inputs and outputs are the signals that specifications read.

    A parameter is `(low, high)`. Where nothing sets it or an input, it lies halfway.
    """

    function: Callable[..., Any]
    _: KW_ONLY
    duration: float
    period: float
    outputs: Sequence[str]
    parameters: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    inputs: Mapping[str, Input] = field(default_factory=dict)
    seeded: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or getattr(self.function, "__name__", "model"))
        outputs = [self.outputs] if isinstance(self.outputs, str) else list(self.outputs)
        object.__setattr__(self, "outputs", outputs)
        if not (1e-9 <= self.period <= self.duration <= min(MAX_ROWS * self.period, 9e9)):
            raise error(
                f"a run of {self.duration} s cannot have steps of {self.period} s",
                f"it takes from 1 to {MAX_ROWS} steps, of a nanosecond or more",
            )
        names = [*self.parameters, *self.inputs, *outputs]
        if len(set(names)) < len(names) or not outputs or "" in names:
            raise error(
                f"the model's names are {names}",
                "it needs an output, and no two of its parameters, inputs and outputs share a name",
            )
        for name, (low, high) in self._ranges().items():
            if not (low < high and math.isfinite(high - low)):
                raise error(f"`{name}` goes from {low} to {high}", "give a finite range, low first")

    def _ranges(self) -> dict[str, tuple[float, float]]:
        return {**self.parameters, **{name: (it.low, it.high) for name, it in self.inputs.items()}}

    def _declaration(self) -> tuple[str, float, float, list[Quantity], list[Quantity], list[str]]:
        every = [(name, (a + b) / 2, a, b) for name, (a, b) in self._ranges().items()]
        parameters, inputs = every[: len(self.parameters)], every[len(self.parameters) :]
        return self.name, self.period, self.duration, parameters, inputs, list(self.outputs)

    def _scenario(self) -> str:
        """A scenario in which everything may vary."""

        def quoted(name: str) -> str:
            return json.dumps(name, ensure_ascii=False)

        vary = [f"{quoted(name)}: ()" for name in self.parameters]
        for name, given in self.inputs.items():
            shapes = {"steps": given.steps, "ramps": given.ramps}
            shape = ", ".join(f"{kind}: {n}" for kind, n in shapes.items() if n is not None)
            vary.append(f"{quoted(name)}: ({shape})")
        return f"(model: {quoted(self.name)}, vary: {{{', '.join(vary)}}})\n"

    def _simulate(self, times: Any, parameters: list[float], inputs: list[Any], seed: int) -> Any:
        import numpy as np

        values = dict(zip([*self.parameters, *self.inputs], parameters + inputs, strict=True))
        # The function may use its arrays as scratch space.
        columns, rows = [signal.copy() for signal in inputs], len(times)
        result = self.function(times, **values, **({"seed": seed} if self.seeded else {}))
        for name in self.outputs:
            try:
                column: Any = np.ma.asarray(result[name], dtype=float).filled(np.nan)
            except (KeyError, IndexError, TypeError):
                given = list(map(str, result.keys())) if hasattr(result, "keys") else []
                hint = _native.suggest(name, given) if given else "return a dict of arrays"
                raise error(f"{self.name} returned no numbers for `{name}`", hint) from None
            if column.shape != (rows,):
                message = f"{self.name} returned `{name}` in the shape {column.shape}"
                raise error(message, f"give one value for each of the {rows} times")
            columns.append(column)
        return np.column_stack(columns)
