"""Images inside a trace. Only inline bitmaps are decoded: an address is shown, and never fetched."""

import base64
from itertools import islice
from pathlib import Path

from PySide6.QtCore import QBuffer, QByteArray, QSize, Qt
from PySide6.QtGui import QImage, QImageReader, QPainter, QPaintEvent
from PySide6.QtWidgets import QFileDialog, QSizePolicy, QWidget

from inspector.host.errors import ThawpointError
from inspector.host.output import write_output
from inspector.trace.exact_json import Json
from inspector.trace.messages import Media
from inspector.ui import formatting
from inspector.ui.json_tree import each_decoded
from inspector.ui.tasks import Job, Worker
from inspector.ui.theme import XS
from inspector.ui.widgets import ElidedLabel, button, hbox, vbox

# How each format begins in base64. SVG is left out, since it can refer to files.
_FORMATS = {"iVBORw0KGgo": "png", "/9j/": "jpeg", "R0lGOD": "gif", "UklGR": "webp"}
_LARGEST = QSize(1200, 1200)
_TALLEST_SHOWN = 260
_MOST_VALUES_SEARCHED = 2000
_MOST_PICTURES = 12


def _payload(text: str) -> str:
    return text[text.find(",", 0, 100) + 1 :] if text.startswith("data:") else text


def _format_of(text: str) -> str:
    head = _payload(text[:120])
    return next((name for magic, name in _FORMATS.items() if head.startswith(magic)), "")


def pictures_in(value: Json) -> list[Media]:
    """Tools return screenshots as base64 text, under any key."""
    found, pending = [], [value]
    for item in each_decoded(islice(pending, _MOST_VALUES_SEARCHED)):
        if isinstance(item, str) and len(item) > 60 and (name := _format_of(item)):
            found.append(Media(f"image/{name}", item))
        elif isinstance(item, dict | list):
            pending += islice(item.values() if isinstance(item, dict) else item, _MOST_VALUES_SEARCHED)
    return found[:_MOST_PICTURES]


def _decode(text: str) -> tuple[bytes, QImage, QSize]:
    try:
        data = base64.b64decode(_payload(text) + "==")
    except ValueError:
        raise ThawpointError("Its data is damaged.") from None
    if not (name := _format_of(text)):
        return data, QImage(), QSize()
    buffer = QBuffer()
    buffer.setData(QByteArray(data))
    reader = QImageReader(buffer, name.encode())
    reader.setAutoDetectImageFormat(False)
    size = reader.size()
    if size.width() > _LARGEST.width() or size.height() > _LARGEST.height():
        reader.setScaledSize(size.scaled(_LARGEST, Qt.AspectRatioMode.KeepAspectRatio))
    return data, reader.read(), size


class _Canvas(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setAccessibleName("Image")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(0)

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.image.size()
        if size.width() > self.width() or size.height() > self.height():
            size.scale(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        target = self.rect()
        target.setSize(size)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, self.image)


class MediaView(QWidget):
    def __init__(self, media: Media) -> None:
        super().__init__()
        self._text = media.data or (media.url if media.url.startswith("data:") else "")
        self._kind = formatting.one_line(media.media_type, 60) or "Attachment"
        self._data = b""
        self.canvas = _Canvas()
        self._caption = ElidedLabel(self._kind, "caption")
        self._save_button = button("Save unredacted…", self._save, "link")
        self._save_button.hide()
        self.setLayout(vbox(self.canvas, hbox(self._caption, None, self._save_button), spacing=XS))
        self._worker = Worker(self)
        if text := self._text:
            self._worker.start(lambda job: _decode(text), self._show, failed=self._on_failed)
        else:
            self._caption.setText(f"{self._kind}, not fetched: {formatting.one_line(media.url, 500)}")

    def _show(self, decoded: tuple[bytes, QImage, QSize]) -> None:
        self._data, self.canvas.image, size = decoded
        self.canvas.setFixedHeight(min(self.canvas.image.height(), _TALLEST_SHOWN))
        pixels = "" if self.canvas.image.isNull() else f"{size.width()} × {size.height()}"
        self._caption.setText(formatting.joined(self._kind, pixels, formatting.size(len(self._data))))
        self._save_button.show()

    def _on_failed(self, error: ThawpointError) -> None:
        self._caption.setText(f"{self._kind}. {error}")

    def _save(self) -> None:
        def write(job: Job) -> None:
            with write_output(Path(name), force=True) as file:  # The file dialog confirms a replacement.
                file.write(self._data)

        suggested = f"image.{suffix}" if (suffix := _format_of(self._text)) else "attachment"
        name, _ = QFileDialog.getSaveFileName(self, "Save the attachment, unredacted", suggested)
        if name:
            self._worker.start(write, lambda _: None, label="Saving…")
