"""mrflow, a MapReduce scripting language.

>>> import mrflow
>>> mrflow.run("['to be or not to be'] | split | count").rows
[('be', 2), ('not', 1), ('or', 1), ('to', 2)]

In Jupyter, `%load_ext mrflow` adds the cell magic `%%mrflow`.
"""

from . import _native
from ._diagnostics import Error, ScriptWarning
from ._results import Plan, Plot, Result, Stored, Table, Trace
from ._session import Session, explain, run, trace

__version__ = _native.VERSION

__all__ = [
    "Error",
    "Plan",
    "Plot",
    "Result",
    "ScriptWarning",
    "Session",
    "Stored",
    "Table",
    "Trace",
    "explain",
    "load_ipython_extension",
    "run",
    "trace",
]


def load_ipython_extension(shell: object) -> None:
    """IPython calls this for `%load_ext mrflow`. Only then is IPython imported."""
    from ._magic import register

    register(shell)
