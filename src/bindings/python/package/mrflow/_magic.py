"""The cell magic `%%mrflow`."""

import argparse
import shlex
import sys
import warnings
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.display import display

from ._diagnostics import ScriptWarning
from ._request import OFF_BY_DEFAULT, ON_BY_DEFAULT, Settings, TraceSettings
from ._results import Plot, Result, Table, as_text
from ._session import Session


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; `%%mrflow?` lists the options")


def make_parser() -> Parser:
    parser = Parser(
        prog="%%mrflow",
        usage="%(prog)s [OPTIONS]",
        description="Runs the cell as a script. Definitions and tables last from one cell to the next.",
        add_help=False,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-t", "--table", action="append", metavar="NAME[=VARIABLE]", help="pass a variable as a table")
    add(
        "-p",
        "--param",
        action="append",
        metavar="NAME[=VALUE]",
        help="pass a variable, or VALUE, to a `param`",
    )
    add("-o", "--output", metavar="VARIABLE", help="put the result in this variable, instead of showing it")
    add("--reset", action="store_true", help="first forget the definitions and tables of earlier cells")
    views = parser.add_mutually_exclusive_group()
    views.add_argument("--explain", action="store_true", help="show the plan")
    views.add_argument("--trace", action="store_true", help="follow a sample of the rows through the jobs")

    group = parser.add_argument_group("as for the command", argument_default=argparse.SUPPRESS)
    for name in TraceSettings.__annotations__:
        option = name.replace("_", "-")
        if name in ON_BY_DEFAULT:
            group.add_argument(f"--no-{option}", dest=name, action="store_false")
        elif name in OFF_BY_DEFAULT:
            group.add_argument(f"--{option}", action="store_true")
        elif name in ("fail_task", "fail_reducer", "slow_task"):
            group.add_argument(f"--{option}", nargs="?", const=0, metavar="N")
        else:
            group.add_argument(f"--{option}")
    return parser


def split_line(line: str) -> list[str]:
    """Quotes work as in a shell, but a backslash stays, because it may be a part of a Windows path."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = lexer.commenters = ""
    return list(lexer)


class Magic:
    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables
        self.parser = make_parser()
        self.session = Session()

    def variable(self, name: str) -> Any:
        if name not in self.variables:
            raise UsageError(f"the notebook has no variable `{name}`")
        return self.variables[name]

    def run_cell(self, line: str, cell: str) -> None:
        arguments = self.parser.parse_args(split_line(line))
        if arguments.output is not None and not arguments.output.isidentifier():
            raise UsageError(f"`{arguments.output}` cannot be the name of a variable")
        settings = {
            name: value for name, value in vars(arguments).items() if name in TraceSettings.__annotations__
        }
        for name in settings:
            if name not in Settings.__annotations__ and not arguments.trace:
                raise UsageError(f"--{name.replace('_', '-')} works only with --trace")
        tables = {}
        for argument in arguments.table or []:
            name, _, variable = argument.partition("=")
            tables[name] = self.variable(variable or name)
        params = {}
        for argument in arguments.param or []:
            name, has_value, value = argument.partition("=")
            params[name] = value if has_value else self.variable(name)

        if arguments.reset:
            self.session = Session()
        session = self.session
        call = session.trace if arguments.trace else session.explain if arguments.explain else session.run
        with warnings.catch_warnings():
            # A cell that runs again must warn again, and the line of Python that has called it means nothing.
            warnings.filterwarnings("always", category=ScriptWarning, append=True)
            warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
            result = call(cell, params, tables, **settings)

        if arguments.output is not None:
            self.variables[arguments.output] = result
        elif isinstance(result, Result):
            for output in result.outputs:
                if isinstance(output, Table | Plot):
                    display(output)
                else:
                    print(as_text(output))
        else:
            display(result)


def register(shell: Any) -> None:
    magic = Magic(shell.user_ns)

    def mrflow(line: str, cell: str) -> None:
        try:
            magic.run_cell(line, cell)
        except (TypeError, ValueError) as error:
            # The mistake is in the first line of the cell, so a traceback would not help.
            raise UsageError(str(error)) from None

    mrflow.__doc__ = magic.parser.format_help()
    # IPython would otherwise paste the value of `$name` into the line, where it could act as an option.
    shell.register_magic_function(no_var_expand(mrflow), "cell")
