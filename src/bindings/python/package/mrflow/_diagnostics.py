"""Errors and warnings. The compiled module makes them."""

import sys
import warnings
from types import FrameType
from typing import Any


class Diagnostic(Exception):
    """`str()` gives the text that the command would print."""

    def __init__(
        self,
        text: str,
        message: str | None = None,
        help: str | None = None,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(text)
        self.message = message or text
        """What went wrong, with the place in the data if there is one."""
        self.help = help
        """How to fix it."""
        self.file = file
        """The script or library that `line` and `column` are in. A script that is a str is `script`."""
        self.line = line
        self.column = column

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines instead of a traceback."""
        return str(self).splitlines()


class Error(Diagnostic):
    """A mistake in a script or in its data, or a failure to read or write a file."""

    __module__ = "mrflow"


class ScriptWarning(Diagnostic, UserWarning):
    """Something to know about a run that has not failed, such as the rows that `try` dropped."""

    __module__ = "mrflow"


def warn(*details: Any) -> None:
    """Issues a warning at the line of the user's code that has called mrflow."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(ScriptWarning(*details), stacklevel=level)
