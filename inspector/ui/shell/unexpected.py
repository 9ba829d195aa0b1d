"""What happens when Thawpoint itself is at fault: a plain dialog, and a log with no trace contents."""

import platform
import traceback
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox, QWidget

from inspector.host.errors import Cancelled, ThawpointError
from inspector.host.file_errors import convert_write_error, is_disk_full
from inspector.host.folders import data_folder
from inspector.ui.widgets import show_message

_LARGEST_LOG = 1_000_000


def describe(error: BaseException | None) -> str:
    """Types and places in the code. Messages are left out, since they quote the data that caused them."""
    lines: list[str] = []
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        lines.append(f"{'Caused by ' * bool(lines)}{type(error).__module__}.{type(error).__qualname__}")
        for frame, line in traceback.walk_tb(error.__traceback__):
            lines.append(f"  {frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_qualname}")
        error = error.__cause__ or error.__context__
    return "\n".join(lines)


def write_log(error: BaseException) -> Path:
    from importlib.metadata import version

    path = data_folder("logs") / "errors.log"
    if path.exists() and path.stat().st_size > _LARGEST_LOG:
        path.replace(path.with_suffix(".old.log"))
    system = f"Thawpoint {version('thawpoint')}, Python {platform.python_version()}, {platform.platform()}"
    with path.open("a", encoding="utf-8") as log:
        log.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, {system}\n{describe(error)}\n\n")
    return path


class UnexpectedErrors:
    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._reported: set[str] = set()  # A fault in painting comes again with every frame.

    def report(self, kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        if isinstance(error, ThawpointError):
            show_message(self._window, str(error))
        elif isinstance(error, OSError) and is_disk_full(error) and error.filename:
            show_message(self._window, str(convert_write_error(error, Path(error.filename))))
        elif not isinstance(error, Cancelled) and describe(error) not in self._reported:
            self._reported.add(describe(error))
            self._apologise(error)

    def _apologise(self, error: BaseException) -> None:
        text = "Something went wrong inside Thawpoint. You can carry on working."
        try:
            path = write_log(error)
        except OSError:
            show_message(self._window, text, describe(error))
            return
        details = f"A report is in {path}. It holds nothing from your traces, so it is safe to send."
        box = show_message(self._window, text, details)
        folder = box.addButton("Show the report", QMessageBox.ButtonRole.ActionRole)
        folder.clicked.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent)))
