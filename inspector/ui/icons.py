"""Line icons, coloured by the theme at the moment that they are drawn."""

from functools import cache

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QIconEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from inspector.host.folders import resources
from inspector.trace.events import Kind
from inspector.trace.runs import RunStatus
from inspector.ui import theme

RUN_STATUS_LOOKS = {
    RunStatus.OK: ("ok", "success"),
    RunStatus.ERRORS: ("warning", "warning"),
    RunStatus.INCOMPLETE: ("warning", "warning"),
    RunStatus.FAILED: ("error", "danger"),
    RunStatus.STOPPED: ("blocked", "warning"),
    RunStatus.UNFINISHED: ("unfinished", "neutral"),
}
TONE_ICONS = {"danger": "error", "warning": "warning", "success": "ok", "live": "flame"}
ON_BUTTON = "on_button"  # The tone of an icon on a filled button.
BESIDE_TEXT = QSize(19, 16)  # Qt leaves too little room between an icon and its words.


@cache
def _render(name: str, color: str, side: int, scale: float, gap: int = 0) -> QPixmap:
    drawing = (resources() / "icons" / f"{name}.svg").read_bytes().replace(b"currentColor", color.encode())
    pixmap = QPixmap(round((side + gap) * scale), round(side * scale))
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(drawing).render(painter, QRectF(0, 0, pixmap.height(), pixmap.height()))
    pixmap.setDevicePixelRatio(scale)
    return pixmap


def _color(tone: str) -> str:
    return "#ffffff" if tone == ON_BUTTON else theme.tone_color(tone).name()


def draw(painter: QPainter, name: str, tone: str, x: int, y: int, side: int = 16) -> None:
    painter.drawPixmap(x, y, _render(name, _color(tone), side, painter.device().devicePixelRatioF()))


class _Engine(QIconEngine):
    def __init__(self, name: str, tone: str) -> None:
        super().__init__()
        self._name, self._tone = name, tone

    def scaledPixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State, scale: float) -> QPixmap:
        tone = "faint" if mode == QIcon.Mode.Disabled else self._tone
        side = max(min(size.width(), size.height()), 1)
        return _render(self._name, _color(tone), side, scale, max(size.width() - side, 0))

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        return self.scaledPixmap(size, mode, state, 1)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        scale = painter.device().devicePixelRatioF()
        painter.drawPixmap(rect.topLeft(), self.scaledPixmap(rect.size(), mode, state, scale))

    def clone(self) -> QIconEngine:
        return _Engine(self._name, self._tone)


@cache
def icon(name: str, tone: str = "") -> QIcon:
    return QIcon(_Engine(name, tone))


def kind_icon(kind: Kind) -> QIcon:
    return icon(kind.name.lower(), theme.kind_tone(kind))


def status_icon(status: RunStatus) -> QIcon:
    return icon(*RUN_STATUS_LOOKS[status])
