"""Starts Qt, shows the window, and runs it until it closes."""

import sys
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NoReturn

from PySide6.QtCore import (
    QBuffer,
    QEvent,
    QEventLoop,
    QMessageLogContext,
    QSize,
    Qt,
    QTimer,
    QtMsgType,
    qInstallMessageHandler,
)
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from inspector.databases.locations import is_url
from inspector.host.errors import ThawpointError
from inspector.host.folders import APP
from inspector.host.output import replace_file
from inspector.host.termination import call_on_termination
from inspector.trace.source import Opening
from inspector.ui.shell.interpreter import tune_interpreter
from inspector.ui.shell.unexpected import UnexpectedErrors
from inspector.ui.tasks import activity
from inspector.ui.widgets import finish_layouts
from inspector.ui.window import MainWindow

_BLINK = 120  # Milliseconds.
_AFTER_FIRST_PAINT = 200  # Milliseconds.


class _Application(QApplication):
    window: MainWindow | None = None

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and self.window:  # How macOS hands over a double-clicked file.
            self.window.workspace.open(event.file())
            return True
        return super().event(event)


def run_window(
    openings: Mapping[str, Opening | None],
    *,
    demo: bool,
    screenshot: Path | None,
    give_up: Callable[[str], NoReturn],
) -> int:
    """`give_up` is handed Qt's complaints if it cannot start, and must end the process."""
    application = _start_qt(give_up)
    if openings and not (demo or screenshot or any(map(is_url, openings))):
        from inspector.ui.shell.handover import hand_over

        if hand_over(openings):
            return 0
    window = application.window = MainWindow()
    terminated = _close_on_termination(window)
    tune_interpreter(window)
    failures: list[ThawpointError] = []
    window.workspace.open_failed.connect(lambda _, error: failures.append(error))
    for location, opening in openings.items():
        window.workspace.open(location, opening)
    if demo and window.demo:
        window.demo()
    if screenshot:
        window.resize(window.size().expandedTo(QSize(1280, 720)))
    try:
        if not screenshot:
            sys.excepthook = UnexpectedErrors(window).report
        _show_when_filled(window)
        if screenshot:
            _save_screenshot(window, screenshot, terminated, thorough=demo)
            if failures:
                raise failures[0]
            return 0
        if terminated.is_set():
            return 0
        QTimer.singleShot(_AFTER_FIRST_PAINT, window, partial(_receive_files, window))
        return application.exec()
    finally:
        window.shut_down()


def _start_qt(give_up: Callable[[str], NoReturn]) -> _Application:
    said: list[str] = []

    def listen(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
        said.append(message)
        if kind == QtMsgType.QtFatalMsg:  # Qt would abort on our return.
            give_up(" ".join(said))

    previous = qInstallMessageHandler(listen)
    application = _Application([APP])
    qInstallMessageHandler(previous)
    application.setApplicationName("Thawpoint")
    application.setDesktopFileName(APP)
    return application


def _show_when_filled(window: MainWindow) -> None:
    """The first events are read within a blink, and then the window need not flash up empty first."""

    def is_filled() -> bool:
        reading = [entry.reader.job for entry in window.workspace.entries] if window.workspace.run else []
        return all(job in reading for job in activity().pressing)

    blink = QTimer(singleShot=True)
    blink.start(_BLINK)
    while blink.isActive() and not is_filled():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    window.show()
    finish_layouts()


def _receive_files(window: MainWindow) -> None:
    from inspector.ui.shell.handover import receive_handovers

    def open_paths(paths: list[str]) -> None:
        window.workspace.open_all(paths)
        window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
        window.raise_()
        window.activateWindow()

    receive_handovers(window, open_paths)


def _close_on_termination(window: MainWindow) -> threading.Event:
    """Return an event that a signal sets. The timer makes Python run, which it must to handle a signal."""
    terminated = threading.Event()

    def close() -> None:
        terminated.set()
        QTimer.singleShot(0, window, window.leave)

    call_on_termination(close)
    ticker = QTimer(window, interval=500)
    ticker.timeout.connect(lambda: None)
    ticker.start()
    return terminated


def _save_screenshot(window: MainWindow, path: Path, terminated: threading.Event, *, thorough: bool) -> None:
    """`thorough` waits for the findings too. `path` has passed `check_output`."""

    def is_unfinished() -> bool:
        QApplication.processEvents()
        if terminated.is_set():
            return False
        return activity().busy if thorough else bool(activity().pressing)

    while is_unfinished() or is_unfinished():  # What one job brings may start another, a turn later.
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    finish_layouts()
    if terminated.is_set():
        raise KeyboardInterrupt
    buffer = QBuffer()
    if not window.grab().save(buffer, "PNG", 80):
        raise ThawpointError("The window could not be encoded as PNG.")
    with replace_file(path) as file:
        file.write(buffer.data().data())
