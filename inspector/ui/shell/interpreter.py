"""Keeps Python's own housekeeping from holding up the window."""

import gc
import sys
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QGuiApplication

from inspector.ui.tasks import activity

_LOOK_EVERY = 2000  # Milliseconds.
_YOUNG_OBJECTS = 5000
_NEVER = 2**31 - 1
_TURN_SECONDS = 0.00005  # A paint asks for the interpreter hundreds of times, and may wait this long at each.
_QUICK_BLOCKS = 500_000  # No more are searched in a few frames.


def tune_interpreter(owner: QObject) -> None:
    """A full search for garbage stops every thread, for a fifth of a second with 100,000 runs open."""
    gc.freeze()  # Qt's bindings are many objects, and never garbage.
    gc.set_threshold(_YOUNG_OBJECTS, 10, _NEVER)
    gc.enable()
    sys.setswitchinterval(_TURN_SECONDS)
    timer = QTimer(owner, interval=_LOOK_EVERY)
    timer.timeout.connect(partial(_collect_unnoticed, sys.getallocatedblocks()))
    timer.start()


def _collect_unnoticed(frozen_blocks: int) -> None:
    left_alone = QGuiApplication.applicationState() != Qt.ApplicationState.ApplicationActive
    is_quick = sys.getallocatedblocks() - frozen_blocks < _QUICK_BLOCKS
    if gc.get_count()[2] and (is_quick or (left_alone and not activity().busy)):
        gc.collect()
