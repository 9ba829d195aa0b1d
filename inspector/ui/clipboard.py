"""The one way to the clipboard, so that nothing is copied past the redactor."""

from collections.abc import Callable

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QGuiApplication

_ORIGINAL_PROPERTY = "thawpoint_original_text"  # Unlike a MIME format, a property never leaves the process.
_filter: Callable[[str], str] = str


def set_filter(text_filter: Callable[[str], str]) -> None:
    global _filter
    _filter = text_filter


def outgoing(text: str) -> str:
    """What may leave the app in place of `text`."""
    return _filter(text)


def create_mime_data(original: str, redacted: str | None = None) -> QMimeData:
    """Return data that gives other programs `redacted`, which defaults to `outgoing(original)`."""
    data = QMimeData()
    data.setText(outgoing(original) if redacted is None else redacted)
    data.setProperty(_ORIGINAL_PROPERTY, original)
    return data


def is_filtered(data: QMimeData) -> bool:
    return data.property(_ORIGINAL_PROPERTY) is not None


def get_original_text(data: QMimeData) -> str:
    """Return the unredacted text if `data` is from `create_mime_data`, and its plain text otherwise."""
    return str(data.property(_ORIGINAL_PROPERTY)) if is_filtered(data) else data.text()


def copy_text(text: str, filtered: bool = True) -> None:
    QGuiApplication.clipboard().setText(outgoing(text) if filtered else text)
