"""The `simwatch` command, with what Python adds: `--scheduler`, `--load` and `--monitor FILE.py`."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Any

from ._attendance import Attendance
from ._cluster import Connection, own_modules
from ._errors import Error, describe, error
from ._invocation import Job
from ._model import Model
from ._monitor import Monitor, Recipe


def _load(path: str) -> tuple[list[Recipe], list[Model]]:
    """The monitors that a file defines under public names, and its models."""
    name = f"_simwatch_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, os.path.abspath(path))
    if spec is None or spec.loader is None or not os.path.isfile(path):
        raise error(f"there is no Python file `{path}`", "check the spelling and the folder")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    spec.loader.exec_module(module)
    public: dict[int, Any] = {id(it): it for key, it in vars(module).items() if key[0] != "_"}
    classes = [it for it in public.values() if isinstance(it, type) and it.__module__ == name]
    monitors = [it for it in classes if issubclass(it, Monitor) and it.register != Monitor.register]
    return list(map(Recipe, monitors)), [it for it in public.values() if isinstance(it, Model)]


def _job(program: str, words: list[str]) -> Job:
    """Loads the Python files that the words name, and leaves the rest to the command."""
    job, rest = Job([], "", is_main=True), iter(words)
    loaded: dict[str, tuple[str, list[Recipe]]] = {}
    for word in rest:
        flag, sign, path = word.partition("=")
        if flag not in ("--load", "--monitor"):
            job.arguments += [word, *rest] if word == "--" else [word]
            continue
        path = path if sign else next(rest, "")
        if flag == "--monitor" and not path.lower().endswith(".py"):
            job.arguments += [word] if sign or not path else [flag, path]
            continue
        if os.path.realpath(path) not in loaded:
            monitors, models = _load(path)
            loaded[os.path.realpath(path)] = path, monitors
            job.monitors += monitors
            job.models += [model for model in models if model not in job.models]
        if flag == "--monitor":
            monitors = loaded[os.path.realpath(path)][1]
            if not monitors:
                raise error(f"`{path}` defines no monitor", "subclass `simwatch.Monitor`")
            job.arguments += [f"--monitor={monitor.tried().id}" for monitor in monitors]
    job.program = shlex.join([program, *(f"--load={path}" for path, _ in loaded.values())])
    if loaded:
        files = sorted(str(module.__file__) for module in own_modules())
        code = repr([Path(file).read_bytes() for file in files if os.path.isfile(file)])
        job.revision = int.from_bytes(hashlib.sha256(code.encode()).digest()[:8])
    return job


def main() -> int:
    """Runs the command on this process's arguments, and gives its exit status."""
    # The command deals with Ctrl-C itself, as it does where there is no Python.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    program = "simwatch" if sys.argv[0].endswith("__main__.py") else sys.argv[0]
    try:
        job = _job(program, sys.argv[1:])
        connection, attendance = Connection(job, None), Attendance()
        invocation = job.native(attendance, shlex.join([program, *sys.argv[1:]]), connection.open)
    except Exception as problem:  # noqa: BLE001 - a user's file may raise anything
        is_plain = isinstance(problem, Error) and "Traceback" not in describe(problem)
        print(f"error: {problem if is_plain else describe(problem)}", file=sys.stderr)
        return 2
    with connection, attendance:
        return invocation.main()


if __name__ == "__main__":
    sys.exit(main())
