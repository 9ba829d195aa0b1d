"""A run as a tree of events beside bars on a time axis."""

import sys
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from types import ModuleType


def _import_pyqtgraph() -> None:
    """PySide makes a class when it is first asked for, and pyqtgraph asks for all of them, to copy them
    into modules of its own. That is half of its import, so it gets modules that ask only when they are asked.
    """
    with ExitStack() as undo:
        for name in ("QtCore", "QtGui", "QtWidgets"):
            original, mirror = import_module(f"PySide6.{name}"), ModuleType(f"pyqtgraph.Qt.{name}")
            vars(mirror)["__getattr__"] = partial(getattr, original)
            sys.modules.setdefault(mirror.__name__, mirror)
            undo.callback(vars(original).update, __dir__=original.__dir__)
            vars(original)["__dir__"] = list  # Nothing to copy.
        import pyqtgraph  # noqa: F401


_import_pyqtgraph()
