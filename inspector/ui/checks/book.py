"""The signal that tells the window's panes of a change to the saved checks."""

from functools import cache

from PySide6.QtCore import QObject, Signal


class _Signals(QObject):
    changed = Signal()


@cache
def signals() -> _Signals:
    return _Signals()
