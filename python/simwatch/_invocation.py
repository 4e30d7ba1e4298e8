"""Turns a call into the command's arguments, so that the two cannot differ."""

from __future__ import annotations

import contextlib
import datetime
import os
import pathlib
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from . import _native
from ._attendance import Attendance, Attended
from ._errors import error
from ._model import Model
from ._monitor import Recipe
from ._result import Result

Path: TypeAlias = str | os.PathLike[str]
R = TypeVar("R", bound=Result)
FLAGS = {
    "monitors": "monitor",
    "skip_monitors": "skip_monitor",
    "controllers": "controller",
    "defects": "defect",
    "all_defects": "defects",
    "metrics": "metric",
    "parameters": "parameter",
    "specs": "spec",
    "types": "type",
}


@dataclass(frozen=True)
class Inline:
    """Text that stands for a file, such as `Inline("power.lola", text)`. Its name says its kind."""

    name: str
    text: str


def many(given: Any) -> list[Any]:
    """None, one thing or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def spell(value: object) -> str:
    """A value as it is typed on a command line."""
    if isinstance(value, Inline):
        return value.name
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if type(value).__name__ == "bool":
        return str(value).lower()
    return os.fsdecode(value) if isinstance(value, os.PathLike | bytes) else str(value)


def assignments(given: Any) -> list[str]:
    """A dict as `name=value` texts."""
    if isinstance(given, Mapping):
        return [f"{spell(name)}={spell(value)}" for name, value in given.items()]
    return [spell(value) for value in many(given)]


def wants_plots(plots: bool | None) -> bool:
    """Signals are kept by default only in a notebook, which can show them."""
    return "ipykernel" in sys.modules if plots is None else plots


@contextlib.contextmanager
def written(values: Iterable[object]) -> Iterator[dict[str, str]]:
    """Gives each `Inline` among the values a place on the disk for the time being."""
    texts: dict[str, str] = {}
    for file in values:
        if isinstance(file, Inline) and texts.setdefault(file.name, file.text) != file.text:
            raise error(f"two texts are called `{file.name}`", "rename one of them")
    if not texts:
        yield {}
        return
    with tempfile.TemporaryDirectory(prefix="simwatch-") as folder:
        yield copies(folder, ((name, text.encode()) for name, text in texts.items()))


def copies(folder: str, files: Iterable[tuple[str, bytes]]) -> dict[str, str]:
    """Writes files below a folder, whatever their paths, and says where each is."""
    places = {}
    for number, (path, contents) in enumerate(files):
        place = pathlib.Path(folder, str(number), os.path.basename(path))
        place.parent.mkdir()
        place.write_bytes(contents)
        places[path] = str(place)
    return places


@dataclass
class Job:
    """All that another machine needs to take part in a command."""

    arguments: list[str]
    #: The shell words that start the command with these monitors and models, if any do.
    program: str
    monitors: list[Recipe] = field(default_factory=list)
    models: list[Model] = field(default_factory=list)
    #: Changes with their code, so that a search resumes only what the same code began.
    revision: int = 0
    #: Whether the command is the whole of its process.
    is_main: bool = False

    def native(
        self,
        attendance: Attendance,
        command_line: str | None = None,
        connect: Callable[[str], Any] | None = None,
    ) -> _native.Invocation:
        for names in ([it.id.lower() for it in self.monitors], [it.name for it in self.models]):
            if twice := next((name for name in names if names.count(name) > 1), None):
                raise error(f"two monitors or models are called `{twice}`", "rename one of them")
        words = (self.arguments, self.program, command_line)
        monitors = [Attended(recipe, attendance) for recipe in self.monitors]
        models = [Attended(model, attendance) for model in self.models]
        return _native.Invocation(*words, self.revision, monitors, models, connect)


def _home(thing: Any) -> str | None:
    """The file that `--load` would find a monitor's class or a model in."""
    module = sys.modules.get(getattr(getattr(thing, "function", thing), "__module__", ""))
    is_global = module is not None and any(it is thing for it in vars(module).values())
    if not is_global or not isinstance(thing, type | Model) or module is sys.modules["__main__"]:
        return None
    return getattr(module, "__file__", None)


class Invocation:
    """One call of a subcommand. An option `no_monitors=True` is the flag `--no-monitors`."""

    def __init__(self, command: str, paths: list[Any], options: dict[str, Any]) -> None:
        self.client = options.pop("client", None)
        self.plots = wants_plots(options.pop("plots", None))
        models = many(options.pop("models", None))
        given = [path for path in paths if isinstance(path, Model)]
        paths = [Inline(f"{it.name}.ron", it._scenario()) if it in given else it for it in paths]
        monitors = [
            it if isinstance(it, str | os.PathLike | Inline) else Recipe(it).tried()
            for it in many(options.pop("monitors", None))
        ]
        options["monitors"] = [it.id if isinstance(it, Recipe) else it for it in monitors]
        self.flags = [command]
        self.values = list(paths)
        for name, value in options.items():
            flag = "--" + FLAGS.get(name, name).replace("_", "-")
            if type(value).__name__ == "bool":
                self.flags += [flag] if value else []
            else:
                value = value if isinstance(value, Mapping) else many(value)
                self.flags += [f"{flag}={text}" for text in assignments(value)]
                self.values += many(value)
        self.paths = ["--", *map(spell, paths)] if paths else []
        recipes = [it for it in monitors if isinstance(it, Recipe)]
        self.job = Job([], "", recipes, list(dict.fromkeys(models + given)))
        if recipes or self.job.models:
            # Objects in a running program can change in ways that cannot be seen.
            self.job.revision = int.from_bytes(os.urandom(8))
        homes = [_home(it) for it in [*(recipe.source for recipe in recipes), *self.job.models]]
        if None not in homes and not any(isinstance(value, Inline) for value in self.values):
            loads = [f"--load={home}" for home in dict.fromkeys(homes)]
            self.job.program = shlex.join(["simwatch", *loads])

    def call(self, kind: type[R], *, writes_page: bool = False) -> R:
        """Runs it. A command that `writes_page` gives its page only as a file."""
        from ._cluster import Connection

        job, flags = self.job, list(self.flags)
        line = f"{job.program} {shlex.join(flags + self.paths)}" if job.program else None
        with contextlib.ExitStack() as stack:
            page = next((it[7:] for it in flags if it.startswith("--html=")), None)
            if writes_page and self.plots and page is None:
                page = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "page.html")
                flags.append(f"--html={page}")
            if self.client is not None:
                flags.append(f"--scheduler={self.client if type(self.client) is str else ''}")
            job.arguments = flags + self.paths
            client = None if isinstance(self.client, str) else self.client
            connection = stack.enter_context(Connection(job, client))
            native = job.native(stack.enter_context(Attendance()), line, connection.open)
            rendered = native.call(stack.enter_context(written(self.values)), self.plots)
            text = pathlib.Path(page).read_text("utf-8") if writes_page and page else None
        return kind(rendered, self.plots, text)
