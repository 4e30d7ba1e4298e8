"""Carries tasks and their files to Dask's workers. What is in a task is the native side's affair."""

from __future__ import annotations

import io
import itertools
import linecache
import marshal
import os
import pickle
import site
import sys
import tempfile
import threading
import time
import warnings
import weakref
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Self

from ._attendance import Attendance
from ._errors import Error, error
from ._invocation import Job, copies

#: A larger file is sent once, and the tasks that need it depend on it.
INLINE_BYTES = 256 << 10
#: How long a cluster may have no worker before the work is given up.
WORKER_WAIT_SECONDS = 120
_PICKLING = threading.Lock()


def _version() -> str:
    return str(sys.modules["simwatch"].__version__)


def _refusal(worker: str, theirs: str | None, ours: str) -> Error:
    has = f"has simwatch {theirs}" if theirs else "cannot import simwatch"
    return error(f"{worker} {has}", f"install simwatch {ours} on every worker")


def _work(version: str, job: bytes, task: bytes, folder: str, paths: Any, contents: Any) -> bytes:
    """Runs on a worker, which may have joined after the others were checked."""
    if version != _version():
        raise _refusal("a worker", _version(), version)
    with tempfile.TemporaryDirectory(prefix="simwatch-") as scratch, Attendance() as attendance:
        places = copies(scratch, zip(paths, contents, strict=True))
        unpickled: Job = pickle.loads(job)
        return unpickled.native(attendance).serve(task, unpickled.is_main, folder, places)


def own_modules() -> list[ModuleType]:
    """Those that are loaded from the user's own files, which no worker can be taken to have."""
    installed = (sys.prefix, sys.base_prefix, site.getusersitepackages(), os.path.dirname(__file__))
    folders = tuple(os.path.join(it, "") for it in (*installed, *site.getsitepackages()))
    files = ((it, getattr(it, "__dict__", {}).get("__file__")) for it in list(sys.modules.values()))
    return [
        module
        for module, file in files
        if isinstance(module, ModuleType) and sys.modules.get(module.__name__) is module
        if isinstance(file, str) and file.endswith(".py") and not file.startswith(folders)
    ]


def _restore_code(marshalled: bytes, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


def _pickled(job: Job) -> bytes:
    import cloudpickle

    base: Any = cloudpickle.Pickler
    sources: dict[str, list[str]] = {}

    # Cloudpickle drops the names of files, without which a traceback would not be the local one.
    class Pickler(base):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            if not isinstance(item, CodeType):
                return super().reducer_override(item)
            lines = sources.setdefault(item.co_filename, linecache.getlines(item.co_filename))
            return _restore_code, (marshal.dumps(item), lines)

    with _PICKLING:
        already = cloudpickle.list_registry_pickle_by_value()
        modules = {module for module in own_modules() if module.__name__ not in already}
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            Pickler(pickled := io.BytesIO()).dump(job)
            return pickled.getvalue()
        except (pickle.PicklingError, TypeError) as cause:
            raise error(
                f"a monitor or model cannot be sent to the cluster: {cause}",
                "make such things as locks and open files in `register`, or in the model's function",
            ) from cause
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


class Connection:
    """A cluster as the native side wants it. It reaches Dask only if `open` is called."""

    def __init__(self, job: Job, client: Any) -> None:
        self._job, self._client, self._is_own = job, client, False
        self._pickled = b""
        self._sent: weakref.WeakValueDictionary[Path, Any] = weakref.WeakValueDictionary()
        self._order = itertools.count()
        self._slots, self._counted_at, self._manned_at = 0, -1.0, time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_own:
            self._client.close()

    def open(self, address: str) -> Self:
        try:
            import distributed
        except ImportError:
            raise error("Dask is not installed", "run `pip install simwatch[dask]`") from None
        if self._client is None:
            # Given no address, Dask would start a cluster of its own.
            if not address.strip():
                raise error("the scheduler's address is empty", "give one such as tcp://host:8786")
            connect: Any = distributed.Client
            try:
                self._client = connect(address, set_as_default=False, timeout=10)
            except (OSError, ValueError) as cause:
                message = f"cannot reach a scheduler at `{address}`: {cause}"
                raise error(message, "give an address such as tcp://127.0.0.1:8786") from cause
            self._is_own = True
        self._pickled = _pickled(self._job)

        # Being nested, this travels whole, and so runs where simwatch is missing too.
        def version() -> str | None:
            try:
                return str(__import__("simwatch").__version__)
            except ImportError:
                return None

        # A worker that is just leaving gives no answer, and gets no task either.
        for worker, theirs in self._client.run(version, on_error="ignore").items():
            if theirs != _version():
                raise _refusal(f"the worker at {worker}", theirs, _version())
        return self

    def slots(self) -> int:
        now = time.monotonic()
        if self._counted_at < 0 or now - self._counted_at > 1:
            self._slots, self._counted_at = sum(self._client.nthreads().values()), now
            self._manned_at = now if self._slots else self._manned_at
        return self._slots

    def submit(self, task: bytes, folder: str, files: list[tuple[str, Path]]) -> Pending:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            contents = [self._contents(place) for _, place in files]
            given = (_version(), self._pickled, task, folder, [path for path, _ in files], contents)
            # Results are taken in order, so the oldest should be done first.
            future = self._client.submit(_work, *given, pure=False, priority=-next(self._order))
        return Pending(self, future, contents)

    def _contents(self, place: Path) -> Any:
        if (sent := self._sent.get(place)) is not None:
            return sent
        contents = place.read_bytes()
        if len(contents) <= INLINE_BYTES:
            return contents
        # Unlike scattered data, a task's result can be had again when its worker is lost.
        sent = self._sent[place] = self._client.submit(bytes, contents, pure=False)
        return sent

    def check_for_workers(self) -> None:
        if time.monotonic() - self._manned_at > WORKER_WAIT_SECONDS and not self.slots():
            raise error(
                f"the cluster has had no worker for {WORKER_WAIT_SECONDS} s",
                "start some, as with `dask worker ADDRESS`",
            )


class Pending:
    """A task under way. Dask gives it up once this is dropped."""

    def __init__(self, connection: Connection, future: Any, files: list[Any]) -> None:
        self._connection, self._future, self._files = connection, future, files
        self._done: threading.Event | None = None

    def wait(self, seconds: float) -> bytes | None:
        if not self._future.done():
            if self._done is None:
                done = self._done = threading.Event()
                self._future.add_done_callback(lambda _: done.set())
            if not self._done.wait(seconds):
                self._connection.check_for_workers()
                return None
        try:
            return bytes(self._future.result())
        except Error:
            raise
        except BaseException as cause:
            message = f"a task failed on the cluster: {type(cause).__name__}: {cause}"
            raise error(message, "the logs of the scheduler and the workers say more") from cause

    def __del__(self) -> None:
        self._future.release()
