"""The one exception for bad input."""

from __future__ import annotations

import traceback
from collections.abc import Sequence


class Error(ValueError):
    """Bad input. It prints as the command would print it, with the line and a caret.

    `message` says what is wrong, `file` and `line` where if that is known, and `hints` what to do.
    """

    __module__ = "simwatch"

    def __init__(
        self,
        text: str,
        message: str | None = None,
        file: str | None = None,
        line: int | None = None,
        hints: Sequence[str] = (),
    ) -> None:
        super().__init__(text)
        self.message = text if message is None else message
        self.file = file
        self.line = line
        self.hints = list(hints)


class LogWarning(UserWarning):
    """Something odd in a log that was read."""


def error(message: str, *hints: str) -> Error:
    """An error that is found on Python's side, laid out like the others."""
    return Error(message + "".join(f"\n  = help: {hint}" for hint in hints), message, hints=hints)


def describe(exception: BaseException) -> str:
    """The traceback, from the first frame that is not this package's."""
    frames = exception.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return "".join(traceback.format_exception(None, exception, frames)).rstrip()
