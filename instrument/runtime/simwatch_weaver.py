"""Puts hooks into a program as its modules are loaded. No file of the program changes.

A module with a hooked definition is compiled from its source, with one more decorator there.
"""

from __future__ import annotations

import ast
import atexit
import functools
import importlib.machinery
import inspect
import multiprocessing.spawn
import multiprocessing.util
import os
import runpy
import sys
import threading
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from simwatch_client import Client

Function = Callable[..., Any]

client: Any = Client()
_hooks: list[Hook] = []


class _Looking(threading.local):
    """Active while a condition or a hook calls the program, which then raises no events."""

    active = False

    def at(self, look: Function, *values: object) -> Any:
        was_active, self.active = self.active, True
        try:
            return look(*values)
        finally:
            self.active = was_active


_looking = _Looking()


@dataclass
class Hook:
    """An event at a function. `owner` is its class or module, and `count` the arguments named."""

    event: str
    owner: str
    method: str
    moment: str
    count: int
    values: Callable[[Any, Sequence[Any], Any], list[object]]
    is_placed: bool = False
    has_failed: bool = False

    @property
    def function(self) -> str:
        return "__init__" if self.method == "new" else self.method

    def belongs_to(self, path: str) -> bool:
        return not self.owner or f".{path}".endswith(f".{self.owner}")

    def fire(self, gather: Callable[[], list[object]]) -> None:
        if _looking.active:
            return
        try:
            values = _looking.at(gather)
        except Exception as error:  # noqa: BLE001
            if not self.has_failed:
                print(f"simwatch: no values for `{self.event}`: {error!r}", file=sys.stderr)
            # The event is still sent, so that the monitor counts it as unchecked.
            self.has_failed, values = True, [None]
        client.event(self.event, *values)

    def wrap(self, function: Function, has_target: bool) -> Function:
        self.is_placed = True

        def gather(given: Sequence[Any], named: dict[str, Any], result: object) -> list[object]:
            if len(given) < has_target + self.count:
                bound = inspect.signature(function).bind(*given, **named)
                bound.apply_defaults()
                given = [*bound.args, *bound.kwargs.values()]
            return self.values(given[0] if has_target else None, given[has_target:], result)

        def reach(moment: str, given: Any, named: Any, result: object = None) -> None:
            if moment == self.moment:
                self.fire(lambda: gather(given, named, result))

        def hooked(*given: Any, **named: Any) -> Any:
            reach("entry", given, named)
            try:
                result = function(*given, **named)
            except Exception as error:
                reach("throw", given, named, error)
                raise
            reach("return", given, named, result)
            return result

        async def awaited(*given: Any, **named: Any) -> Any:
            reach("entry", given, named)
            try:
                result = await function(*given, **named)
            except Exception as error:
                reach("throw", given, named, error)
                raise
            reach("return", given, named, result)
            return result

        return functools.wraps(function)(
            awaited if inspect.iscoroutinefunction(function) else hooked
        )


def condition(name: str) -> Callable[[Function], None]:
    """Registers a system-side condition."""
    return lambda answer: client.condition(name, functools.partial(_looking.at, answer))


def action(name: str) -> Callable[[Function], None]:
    """Registers a system-side action."""
    return lambda perform: client.action(name, perform)


def on_function(number: int, has_target: bool) -> Callable[[Function], Function]:
    """The decorator that a hooked definition is given."""
    return lambda function: _hooks[number].wrap(function, has_target)


def on_class(number: int) -> Callable[[type], type]:
    """That of a class whose method is inherited, or made by a decorator such as `dataclass`."""

    def decorate(owner: type) -> type:
        hook = _hooks[number]
        method = inspect.getattr_static(owner, hook.function, None)
        if inspect.isfunction(method) or method is object.__init__:
            setattr(owner, hook.function, hook.wrap(method, True))
        return owner

    return decorate


def _decorator(call: str, place: ast.stmt) -> ast.expr:
    expression = ast.parse(f"__import__('simwatch_weaver').{call}", mode="eval").body
    for node in ast.walk(expression):
        ast.copy_location(node, place)
    return expression


def _weave(node: ast.AST, path: str, is_in_class: bool) -> bool:
    """Decorates the hooked definitions below `node`, and says whether there were any."""
    is_changed = False
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            is_static = any(ast.unparse(it) == "staticmethod" for it in child.decorator_list)
            for number, hook in enumerate(_hooks):
                if hook.function == child.name and hook.belongs_to(path):
                    call = f"on_function({number}, {is_in_class and not is_static})"
                    child.decorator_list.append(_decorator(call, child))
                    is_changed = True
        elif isinstance(child, ast.ClassDef):
            inner = f"{path}.{child.name}"
            defined = {getattr(member, "name", "") for member in child.body}
            for number, hook in enumerate(_hooks):
                if hook.owner and hook.belongs_to(inner) and hook.function not in defined:
                    child.decorator_list.insert(0, _decorator(f"on_class({number})", child))
                    is_changed = True
            is_changed |= _weave(child, inner, True)
        elif not isinstance(child, ast.expr):
            is_changed |= _weave(child, path, is_in_class)
    return is_changed


class _Loader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> types.CodeType | None:
        source = self.get_data(self.path)
        names = (name for hook in _hooks for name in (hook.method, hook.owner.split(".")[-1]))
        if any(name and name.encode() in source for name in names):
            tree = ast.parse(source, self.path)
            if _weave(tree, self.name, False):
                return compile(tree, self.path, "exec", dont_inherit=True)
        if self.name not in sys.modules:
            # The program itself, for which Python writes no cache.
            return compile(source, self.path, "exec", dont_inherit=True)
        return super().get_code(fullname)


class _Finder(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> Any:
        if fullname.partition(".")[0] in sys.stdlib_module_names:
            return None
        spec = super().find_spec(fullname, path, target)
        if spec and spec.origin and type(spec.loader) is importlib.machinery.SourceFileLoader:
            spec.loader = _Loader(fullname, spec.origin)
        return spec


def _tell_unplaced() -> None:
    # A child process need not load all that its parent does.
    for hook in [] if multiprocessing.parent_process() else _hooks:
        if not hook.is_placed:
            why = f"`{hook.event}` was not watched: no {hook.owner or '*'}.{hook.method} was loaded"
            print(f"simwatch: {why}", file=sys.stderr)
            client.doubt(why)


class _Bootstrap:
    """Installs the hooks in the process that unpickles it."""

    def __reduce__(self) -> tuple[Function, tuple[str, dict[str, object]]]:
        folder = os.path.dirname(os.path.abspath(__file__))
        return exec, (f"import sys; sys.path.insert(0, {folder!r}); import simwatch_hooks", {})


def _prepare_child(prepare: Function, name: str) -> Any:
    """A child that `multiprocessing` starts afresh gets the hooks, and imports the program."""
    data = prepare(name)
    folder, file = os.path.split(path := data.get("init_main_from_path", ""))
    if file.endswith(".py") and "." not in file[:-3] and file[:-3] not in sys.stdlib_module_names:
        del data["init_main_from_path"]
        data.update(init_main_from_name=file[:-3], sys_path=[folder, *data["sys_path"]])
    elif path:
        client.doubt(f"a child process does not watch {file}, which is no module's name")
    return {**data, "simwatch": _Bootstrap()}


def _close_with_child(_: object) -> None:
    """The child of a fork server ends without running `atexit`."""
    multiprocessing.util.Finalize(None, client.close, exitpriority=-100)


def install(*hooks: Hook) -> None:
    """Hooks the modules that are imported from now on."""
    if not _hooks:
        _hooks.extend(hooks)
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder)
        atexit.register(_tell_unplaced)
        multiprocessing.util.register_after_fork(client, _close_with_child)
        spawn: Any = multiprocessing.spawn
        spawn.get_preparation_data = functools.partial(_prepare_child, spawn.get_preparation_data)


def run(arguments: list[str]) -> NoReturn:
    """Runs `PROGRAM.py` or `-m MODULE` with its arguments, as `python` would."""
    if arguments[:1] == ["-m"] and len(arguments) > 1:
        sys.argv = arguments[1:]
        sys.path.insert(0, os.getcwd())
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    elif arguments and os.path.isfile(path := arguments[0]):
        sys.argv = arguments
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
        name = os.path.splitext(os.path.basename(path))[0]
        main = types.ModuleType("__main__")
        main.__file__ = os.path.abspath(path)
        # The hooks' own module must outlive its place in the table.
        sys.modules["simwatch_hooks"], sys.modules["__main__"] = sys.modules["__main__"], main
        exec(_Loader(name, main.__file__).get_code(name) or "", main.__dict__)  # noqa: S102
    else:
        sys.exit("usage: python simwatch_hooks.py (PROGRAM.py | -m MODULE) [ARGUMENT]...")
    sys.exit()
