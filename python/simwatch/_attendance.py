"""Ends the Python code that a command leaves running on its threads.

A handler or a model that outlasts Ctrl-C or its time limit would go on taking the GIL, and would
abort the process if it were still running when Python ends.
"""

from __future__ import annotations

import sys
import threading
import time
import weakref
from typing import Any, Self

GRACE_SECONDS = 1.0


class Attendance:
    """Knows which threads are in a run of a command's monitors and models."""

    def __init__(self) -> None:
        self._threads: list[tuple[weakref.ref[Any], int]] = []
        self._lock = threading.Lock()

    def enter(self, run: Any) -> Any:
        """This thread is the command's for as long as `run` lives."""
        with self._lock:
            self._threads = [entry for entry in self._threads if entry[0]() is not None]
            self._threads.append((weakref.ref(run), threading.get_ident()))
        return run

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        while (threads := self._stragglers()) and time.monotonic() < deadline:
            import ctypes

            stop = ctypes.pythonapi.PyThreadState_SetAsyncExc
            for thread in threads & sys._current_frames().keys():
                stop(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))
            time.sleep(0.05)

    def _stragglers(self) -> set[int]:
        threads = {thread for run, thread in self._threads if run() is not None}
        return threads - {threading.get_ident()}


class Attended:
    """A monitor's recipe or a model, whose runs are entered in an `Attendance`."""

    def __init__(self, inner: Any, attendance: Attendance) -> None:
        self._inner, self._attendance = inner, attendance

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def begin(self) -> Any:
        return self._attendance.enter(self._inner.begin())

    def _simulate(self, *arguments: Any) -> Any:
        run = self._attendance.enter(threading.Event())
        try:
            return self._inner._simulate(*arguments)
        finally:
            # An exception's frames would keep it alive.
            del run
