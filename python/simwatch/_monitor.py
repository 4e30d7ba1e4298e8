"""Monitors in Python. The native side seats them in the same host as those in Rust."""

from __future__ import annotations

import copy
import datetime
import inspect
import numbers
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, MutableSet
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _native
from ._errors import error
from ._native import Context

Seconds: TypeAlias = float | datetime.timedelta
PayloadHandler: TypeAlias = Callable[[Any, Context], object]
Handler: TypeAlias = Callable[[Context], object]


class Monitor:
    """A requirement, checked against payloads as they arrive. A subclass holds its own state.

    Reports call it by `id`, which is the name of its class unless that sets one, and state the
    first paragraph of its docstring as the requirement.
    """

    id = ""

    def register(self, on: Handlers) -> None:
        """Says what to do on which payloads, events and timers. Called once, before the run."""
        raise error(f"{type(self).__name__} has no `register`", "add `def register(self, on):`")

    def summarize(self) -> Mapping[str, object]:
        """Named values for the report. Called once, after the run."""
        return {}


MonitorSource: TypeAlias = Monitor | Callable[[], Monitor]


def seconds(time: Seconds) -> float:
    length = time.total_seconds() if isinstance(time, datetime.timedelta) else time
    if not isinstance(length, numbers.Real) or not length >= 0:
        raise error(f"{time!r} is no length of time", "give seconds, from 0 up, or a timedelta")
    return float(length)


@dataclass(frozen=True, slots=True)
class Timer:
    """A one-shot timer, from `Handlers.timer`. It never keeps a run alive."""

    _number: int
    key: int = 0

    def keyed(self, key: int) -> Timer:
        """An independent timer with the same handler, such as one for each passenger."""
        return Timer(self._number, key)

    def start(self, cx: Context, delay: Seconds) -> None:
        """Expires after `delay`. Starting a running timer cancels its earlier expiry."""
        cx._set_timer(self._number, self.key, seconds(delay))

    def cancel(self, cx: Context) -> None:
        """Stops it if it is running."""
        cx._set_timer(self._number, self.key, None)

    def is_running(self, cx: Context) -> bool:
        """Whether it has been started, and has neither expired nor been cancelled."""
        return cx._is_running(self._number, self.key)


class Handlers:
    """Where a monitor registers its handlers. `simwatch list payloads` shows what there is."""

    def __init__(self) -> None:
        self._registrations: list[tuple[Any, ...]] | None = []
        self._timers = 0

    def change(self, payload: str, handler: PayloadHandler) -> None:
        """Calls `handler(value, cx)` when an instance takes a new value, or its first."""
        self._add("change", payload, handler)

    def every_send(self, payload: str, handler: PayloadHandler) -> None:
        """Calls it on every send, changed or not. This slows the run, so prefer `change`."""
        self._add("every_send", payload, handler)

    def event(self, event: str, handler: PayloadHandler) -> None:
        """Calls it on a state machine's event, after all handlers of the payload that caused it."""
        self.uses(event)
        self._add("change", event, handler)

    def uses(self, event: str) -> None:
        """Starts the state machine behind an event, so that `cx.latest` can read it."""
        if not _native.is_event(event):
            raise error(f"`{event}` is a payload, and no event", "use `on.change`")
        self._add("uses", event, print)

    def explain_with(self, payload: str) -> None:
        """Shows a payload's last changes with the warnings, beside those of what is handled."""
        self._add("explain_with", payload, print)

    def timer(self, handler: Callable[[Timer, Context], object]) -> Timer:
        """Makes a timer that calls `handler(timer, cx)` when it expires."""
        timer, checked = Timer(self._timers), _plain_function(handler)
        self._add("timer", None, lambda key, cx: checked(timer.keyed(key), cx))
        self._timers += 1
        return timer

    def settled(self, handler: Handler) -> None:
        """Calls `handler(cx)` once all sends of an instant are in.

        It runs for the first instant, for each in which another handler ran, and for each in which
        something changed that it has read through `cx.latest`.
        """
        self._add("settled", None, handler)

    def held(self, duration: Seconds, condition: Handler, handler: Handler) -> None:
        """Calls `handler(cx)` when the settled `condition(cx)` has held that long, once a spell."""
        self._add("held", None, handler, (seconds(duration), _plain_function(condition)))

    def start(self, handler: Handler) -> None:
        """Calls `handler(cx)` once, when the first instant has settled."""
        self._add("start", None, handler)

    def end(self, handler: Handler) -> None:
        """Calls `handler(cx)` when the run is over: the place to judge what is still open."""
        self._add("end", None, handler)

    def _add(self, when: str, payload: str | None, handler: Any, held: object = None) -> None:
        if self._registrations is None:
            raise error("the run has begun", "add handlers and timers in `register`")
        if payload is not None:
            _native.is_event(payload)
        self._registrations.append((when, payload, _plain_function(handler), held))


def _plain_function(handler: Any) -> Any:
    # Calling a generator or a coroutine function runs none of it, so it would check nothing.
    is_deferred = inspect.isgeneratorfunction(handler) or inspect.iscoroutinefunction(handler)
    if is_deferred or not callable(handler):
        raise error(f"{handler!r} cannot be a handler", "give a function with no yield or async")
    return handler


class Running:
    """A monitor for one run."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, on = monitor, Handlers()
        _plain_function(monitor.register)(on)
        self.registrations, on._registrations = on._registrations, None

    def summary(self) -> list[tuple[str, object]]:
        return [(str(name), _plain(value)) for name, value in self.monitor.summarize().items()]

    def __str__(self) -> str:
        state = getattr(self.monitor, "__dict__", {})
        return f"{type(self.monitor).__name__} {state}"


def _plain(value: Any) -> object:
    value = value.item() if getattr(value, "shape", None) == () else value
    return value.total_seconds() if isinstance(value, datetime.timedelta) else value


class Recipe:
    """Makes a monitor for each run: from its class, by a function, or as a copy of one."""

    def __init__(self, source: MonitorSource) -> None:
        self.source = source
        if not callable(source) and not isinstance(source, Monitor):
            raise TypeError(
                f"{source!r} is no monitor; give a name, a Monitor, a specification's file, "
                "or its text as simwatch.Inline"
            )
        sample: Any = source if isinstance(source, type) else self.make()
        kind = sample if isinstance(sample, type) else type(sample)
        if not issubclass(kind, Monitor):
            raise TypeError(f"{kind.__name__} is not a subclass of simwatch.Monitor")
        self.id: str = sample.id or kind.__name__
        self.text = " ".join((kind.__doc__ or "").strip().split("\n\n")[0].split())

    def make(self) -> Monitor:
        monitor = copy.deepcopy(self.source) if isinstance(self.source, Monitor) else self.source()
        # A list in the class's body would otherwise carry state from one run into the next.
        for name in {name for kind in type(monitor).__mro__[:-1] for name in vars(kind)}:
            shared = inspect.getattr_static(type(monitor), name)
            is_state = isinstance(shared, MutableSequence | MutableMapping | MutableSet)
            if (
                is_state
                and not name.startswith("__")
                and name not in getattr(monitor, "__dict__", [name])
            ):
                vars(monitor)[name] = copy.deepcopy(shared)
        return monitor

    def begin(self) -> Running:
        return Running(self.make())

    def tried(self) -> Recipe:
        """Raises now what would otherwise fail the monitor in every run."""
        self.id = self.begin().monitor.id or self.id
        return self
