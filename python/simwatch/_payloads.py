"""Payloads as named tuples, in which a misspelt field or variant is an error."""

from __future__ import annotations

import collections
import functools
import keyword
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn, Self

from . import _native
from ._errors import error


class Signal(str):
    """A signal of an FMU or a Python model, where a payload is wanted. Its one field is `value`."""

    def __new__(cls, name: str, kind: type[float | int | bool] = float) -> Self:
        return super().__new__(cls, f"{kind.__name__}:{name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class Variant(str):
    """An enum's value. Comparing it with a name that the enum lacks is an error."""

    _all: ClassVar[frozenset[str]] = frozenset()
    _field: ClassVar[str] = ""

    def __eq__(self, other: object) -> bool:
        if type(other) is str and other not in self._all:
            hint = _native.suggest(other, sorted(self._all))
            raise error(f"`{self._field}` is never `{other}`", hint)
        return str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else not equal

    __hash__ = str.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def declare(
    payload: str, fields: list[tuple[str, list[str]]]
) -> tuple[Callable[[tuple[Any, ...]], Any], list[tuple[str, list[Variant]]]]:
    """How to make a payload of its values, and each field's name in Python with its variants."""
    parts = []
    for name, variants in fields:
        name = f"{name}_" if keyword.iskeyword(name) else name or "value"
        about = {"_all": frozenset(variants), "_field": f"{payload}.{name}"}
        parts.append((name, list(map(type(name, (Variant,), about), variants))))
    names = [name for name, _ in parts]

    def refuse(_: object, name: str) -> NoReturn:
        raise AttributeError(f"`{payload}` has no field `{name}`; {_native.suggest(name, names)}")

    # The type's name only shows in a repr, and a signal's may hold any character.
    base = collections.namedtuple("Payload", names)  # type: ignore[misc]
    kind = type(payload, (base,), {"__slots__": (), "__getattr__": refuse})
    return functools.partial(tuple.__new__, kind), parts
