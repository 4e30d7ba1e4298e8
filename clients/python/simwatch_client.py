"""Sends a program's events to `simwatch serve`. One file, on the standard library alone.

    client = Client()
    client.condition("barred", lambda user: user in barred)
    client.event("login", "u1")

A monitor that is down or hung never raises here, and delays the program by one timeout at most.
"""

from __future__ import annotations

import atexit
import itertools
import json
import math
import numbers
import os
import socket
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from json.encoder import encode_basestring_ascii as _quote
from time import monotonic, sleep, time_ns
from typing import Any

__all__ = ["Client"]

_GATHER_SECONDS = 0.001
_IDLE_SECONDS = 0.05
_COMPLAINTS = 10
_CLOSING_ATTEMPTS = 6
_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)


def _encode(value: object) -> str:
    if value is True or value is False:
        return "true" if value else "false"
    if value is None:
        return "null"
    if type(value) is int:
        return str(value)
    if isinstance(value, str):
        return _quote(value)
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, (float, numbers.Real)):
        number = float(value)
        return repr(number) if math.isfinite(number) else f'"{number}"'
    return _quote(str(value))


def _message(*values: object) -> str:
    return f"[{','.join(map(_encode, values))}]\n"


class Client:
    """A connection to the monitor, which any thread may use. It closes itself at exit.

    `address` is `host:port` or `unix:PATH`; it and `token` default to `SIMWATCH_ADDRESS` and
    `SIMWATCH_TOKEN`. `timeout` is how many seconds the monitor may keep the program waiting, and
    `capacity` how many bytes of events are kept until the monitor has acknowledged them.
    """

    def __init__(
        self,
        address: str | None = None,
        token: str | None = None,
        timeout: float = 2.0,
        capacity: int = 64 << 20,
    ) -> None:
        self._address = address or os.environ.get("SIMWATCH_ADDRESS") or "127.0.0.1:7649"
        self._token = (token or os.environ.get("SIMWATCH_TOKEN", "")).strip()
        self._timeout = timeout
        self._capacity = capacity
        self._conditions: dict[str, Callable[..., object]] = {}
        self._actions: dict[str, Callable[..., object]] = {}
        self._awaited: frozenset[str] = frozenset()
        self._offset = 0
        self._complaints: set[str] = set()
        self._closed = False
        self._socket: socket.socket | None = None
        self._reset()
        self._begin()
        atexit.register(self.close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def condition(self, name: str, answer: Callable[..., object]) -> None:
        """Answers a system-side condition, in the thread whose event raised the question."""
        self._conditions[name] = answer

    def action(self, name: str, perform: Callable[..., object]) -> None:
        """Carries out a system-side action. That of a timer runs in the client's own thread."""
        self._actions[name] = perform

    def event(self, name: str, *values: object, time: float | None = None) -> None:
        """Sends an event, with its values in the script's order, stamped now or at `time` seconds.

        It waits only if the script has a system-side condition or action for the event.
        """
        stamp = f"{time_ns() // 1000 + self._offset}e-6" if time is None else _encode(time)
        fields = _quote(name)
        for value in values:
            fields += "," + (_quote(value) if type(value) is str else _encode(value))
        if name not in self._awaited or not self._await(f'["wait",{stamp},{fields}]\n'):
            self._offer(f"[{stamp},{fields}]\n")

    def sample(self, signals: Mapping[str, object], time: float | None = None) -> None:
        """Sends the values that some signals have at one instant."""
        stamp = f"{time_ns() // 1000 + self._offset}e-6" if time is None else _encode(time)
        fields = "".join(f",{_quote(name)}:{_encode(value)}" for name, value in signals.items())
        self._offer(f'{{"time":{stamp}{fields}}}\n')

    def id_of(self, thing: object) -> str | None:
        """The value that stands for an object in events. Callbacks get the object in its place.

        The monitor is told when the object is collected. One that allows no weak reference is
        kept alive until `end` is called.
        """
        if thing is None:
            return None
        with self._lock:
            if (key := self._keys.get(id(thing))) is None:
                new = key = f"{type(thing).__name__}#{self._id[:12]}-{next(self._numbers)}"
                try:
                    self._things[key] = (id(thing), weakref.ref(thing, lambda _: self.end(new)))
                except TypeError:
                    self._things[key] = (id(thing), lambda: thing)
                self._keys[id(thing)] = key
            return key

    def end(self, key: str | int) -> None:
        """Says that the object with this id is gone, so that the monitor frees its instances."""
        with self._lock:
            if known := self._things.pop(key, None):
                del self._keys[known[0]]
        if not self._closed:
            self._offer(_message("end", key))

    def declare(self, name: str, *parameters: str) -> None:
        """Has the monitor check that its script gives `name` these parameters, in this order."""
        self._offer(_message("declare", name, *parameters))

    def doubt(self, why: str) -> None:
        """Says that something could not be watched, which keeps the report from passing."""
        self._offer(_message("doubt", why))

    def flush(self) -> bool:
        """Waits until the monitor has acknowledged all that was sent, and says whether it has."""
        self._begin()
        return self._settle("sync")

    def unchecked(self) -> int:
        """How many events and samples were dropped, or are not yet acknowledged."""
        with self._lock:
            lines = self._log.decode().splitlines() + self._pending
            return self._dropped + sum(line[:2] != '["' or line[2] == "w" for line in lines)

    def close(self) -> None:
        """Delivers what is left, and says on standard error how many events went unchecked."""
        if self._closed:
            return
        self._closed = True
        atexit.unregister(self.close)
        self._wake.set()
        # The sender may still be connecting, or the monitor may have restarted unnoticed.
        for _ in range(_CLOSING_ATTEMPTS):
            with self._wire() as held:
                if not held:
                    continue
                if self._has_begun and not self._up and not self._hung:
                    self._connect()
                due, is_reachable = self._take_due(), self._up
            self._perform(due)
            if not is_reachable or self._settle("bye"):
                break
        with self._wire() as held:
            if held:
                self._disconnect()
        if count := self.unchecked():
            self._say(f"{count} events could not be checked by the monitor at {self._address}")

    def _reset(self) -> None:
        """Takes a stream of its own, as the child of a fork must too."""
        self._id = os.urandom(16).hex()
        # Reentrant, because a finalizer may send an event at any point.
        self._lock = threading.RLock()
        self._pending: list[str] = []
        self._size = self._dropped = self._dropped_told = 0
        self._wake = threading.Event()
        self._numbers = itertools.count(1)
        self._keys: dict[int, str] = {}
        self._things: dict[object, tuple[int, Callable[[], object]]] = {}

        # The rest belongs to the thread that holds the wire. Positions count the stream's bytes.
        self._wire_lock = threading.RLock()
        self._on_wire = False
        self._log = bytearray()
        self._due: list[tuple[Any, ...]] = []
        self._acknowledged = self._sent = self._done = self._asking = 0
        self._mark = ""
        self._input = b""
        self._hung = self._has_begun = False
        self._disconnect()

    def _begin(self) -> None:
        """Connects. A child process does so at its first event, since it may never have one."""
        with self._wire() as held:
            if not held or self._has_begun or self._closed:
                return
            self._connect()
            self._has_begun = True
            with suppress(RuntimeError):
                threading.Thread(target=self._run, name="simwatch", daemon=True).start()
            # The workers of `multiprocessing` do not run `atexit`.
            if workers := sys.modules.get("multiprocessing.util"):
                workers.Finalize(None, self.close, exitpriority=0)

    def _run(self) -> None:
        while not self._closed:
            if self._wake.wait(_IDLE_SECONDS):
                sleep(_GATHER_SECONDS if self._up else _IDLE_SECONDS)
                self._wake.clear()
            with self._wire() as held:
                if held and not self._closed:
                    if not self._up:
                        self._connect()
                    self._collect()
                    self._exchange(0)
                    if self._up and self._sent < self._end():
                        self._wake.set()
                due = self._take_due() if held else []
            self._perform(due)

    @contextmanager
    def _wire(self) -> Iterator[bool]:
        """Takes the connection, unless it stays busy or this thread is already using it."""
        if not self._wire_lock.acquire(timeout=self._timeout):
            yield False
            return
        nested, self._on_wire = self._on_wire, True
        try:
            yield not nested
        except BaseException:
            # After Ctrl-C, say, only a new welcome can tell how much was sent.
            if not nested:
                self._disconnect()
            raise
        finally:
            self._on_wire = nested
            self._wire_lock.release()

    def _offer(self, line: str) -> None:
        if not self._has_begun:
            self._begin()
        if self._closed or (self._size > self._capacity and not self._make_room()):
            with self._lock:
                self._dropped += 1
            if self._closed:
                self._complain("events after the client was closed are not checked")
        else:
            self._post(line)

    def _make_room(self) -> bool:
        # A condition's own events cannot wait for the wire, and may overdraw.
        return self._settle("sync") or (self._up and self._size < 2 * self._capacity)

    def _post(self, line: str) -> None:
        with self._lock:
            if not self._pending:
                self._wake.set()
            self._pending.append(line)
            self._size += len(line)

    def _collect(self) -> None:
        with self._lock:
            if self._up and (lost := self._dropped - self._dropped_told):
                self._dropped_told += lost
                self._post(_message("lost", lost))
            lines, self._pending = self._pending, []
            self._log += "".join(lines).encode()

    def _append(self, line: str) -> int:
        """Puts a line ahead of those that are pending, and gives the position after it."""
        with self._lock:
            self._size += len(line)
            self._log += line.encode()
        return self._end()

    def _end(self) -> int:
        return self._acknowledged + len(self._log)

    def _await(self, line: str) -> bool:
        """Sends an event and serves it until the monitor is done. False if it was not sent."""
        if not self._has_begun:
            self._begin()
        if not self._up or (self._size > self._capacity and not self._make_room()):
            return False
        with self._wire() as held:
            if not held or not self._up:
                return False
            self._collect()
            self._asking = end = self._append(line)
            try:
                self._exchange_until(lambda: self._done >= end)
            finally:
                self._asking = 0
            due = self._take_due()
        self._perform(due)
        return True

    def _settle(self, request: str) -> bool:
        if not self._up:
            return False
        with self._wire() as held:
            if not held or not self._up:
                return False
            self._collect()
            end = self._append(_message(request))
            return self._exchange_until(lambda: self._acknowledged >= end)

    def _exchange_until(self, reached: Callable[[], bool]) -> bool:
        deadline = monotonic() + self._timeout
        while self._socket and not reached():
            if self._exchange(_IDLE_SECONDS):
                deadline = monotonic() + self._timeout
            elif monotonic() > deadline:
                self._hung = True
                self._disconnect()
        return reached()

    def _exchange(self, wait: float) -> bool:
        """Writes and reads once, and says whether anything moved."""
        if not (link := self._socket):
            return False
        moved = False
        try:
            if link.gettimeout() != wait:
                link.settimeout(wait)
            if self._up and self._sent < self._end():
                start = self._sent - self._acknowledged
                with suppress(BlockingIOError, TimeoutError):
                    self._sent += link.send(self._log[start : start + (1 << 20)], _NO_SIGNAL)
                    moved = True
                if self._sent < self._end():
                    link.settimeout(0)
            if not (received := link.recv(1 << 16)):
                raise ConnectionResetError
            *lines, self._input = (self._input + received).split(b"\n")
            if len(self._input) > 8 << 20:
                raise ConnectionResetError
            for line in lines:
                self._handle(*json.loads(line.decode()))
            return bool(lines) or moved
        except (BlockingIOError, TimeoutError):
            return moved
        except (OSError, ValueError, TypeError, IndexError):
            self._disconnect()
            return False

    def _handle(self, kind: str, *fields: Any) -> None:
        if kind == "done":
            self._done = fields[0]
        elif kind == "ask" and fields[0] == self._asking:
            answer = self._call(self._conditions, fields[2], fields[3:], bool)
            self._append(_message("answer", fields[1], answer))
        elif kind == "act":
            self._mark = fields[0]
            self._due.append(fields)
        elif kind == "ack" and self._acknowledged < fields[0] <= self._sent:
            with self._lock:
                del self._log[: fields[0] - self._acknowledged]
                self._size -= fields[0] - self._acknowledged
                self._acknowledged = fields[0]
        elif kind == "welcome" and self._acknowledged <= fields[1] <= self._end():
            self._sent, clock = fields[1], fields[2]
            self._offset = clock - min(max(clock, self._greeted), time_ns() // 1000)
            self._awaited = frozenset(fields[3:])
            self._up, self._hung = True, False
        elif kind == "error":
            self._complain(fields[0])

    def _take_due(self) -> list[tuple[Any, ...]]:
        """Taken on the wire, so that no other thread gets an event's actions, and run off it."""
        due, self._due = self._due, []
        return due

    def _perform(self, due: list[tuple[Any, ...]]) -> None:
        for mark, name, *values in due:
            succeeded = self._call(self._actions, name, values, lambda _: True)
            self._post(_message("did", mark, bool(succeeded)))

    def _call(
        self,
        callbacks: dict[str, Callable[..., object]],
        name: str,
        values: Any,
        result: Callable[[object], bool],
    ) -> bool | None:
        if name not in callbacks:
            self._complain(f"the script needs `{name}`, which this program has not registered")
            return None
        try:
            return result(callbacks[name](*map(self._thing, values)))
        except Exception as error:  # noqa: BLE001
            self._complain(f"`{name}` failed: {error!r}")
            return None

    def _thing(self, value: object) -> object:
        known = self._things.get(value)
        return value if known is None or (thing := known[1]()) is None else thing

    def _connect(self) -> None:
        self._greeted = time_ns() // 1000
        hello = _message("hello", 1, self._token, self._id, self._acknowledged, self._mark)
        try:
            if self._address.startswith("unix:"):
                self._socket = socket.socket(socket.AF_UNIX)
                self._socket.settimeout(self._timeout)
                self._socket.connect(self._address[5:])
            else:
                host, _, port = self._address.rpartition(":")
                self._socket = socket.create_connection((host.strip("[]"), port), self._timeout)
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._socket.sendall(hello.encode(), _NO_SIGNAL)
        except (OSError, ValueError) as error:
            self._hung = isinstance(error, TimeoutError)
            self._disconnect()
        self._exchange_until(lambda: self._up)

    def _disconnect(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self._up, self._input = None, False, b""

    def _complain(self, text: str) -> None:
        if len(self._complaints) < _COMPLAINTS and text not in self._complaints:
            self._complaints.add(text)
            self._say(text)

    @staticmethod
    def _say(text: str) -> None:
        with suppress(OSError, ValueError, AttributeError):
            sys.stderr.write(f"simwatch: {text}\n")
