"""The whole diff at a glance: by order down the side, and by time along the top."""

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from inspector.trace.events import Kind
from inspector.ui import formatting, theme
from inspector.ui.diff.columns import Columns
from inspector.ui.diff.looks import TONES, covered
from inspector.ui.theme import M, S

_LANE = 14
_BAR = 8
_TICKS = 4


def _fill(tone: str) -> QColor:
    return theme.tint(theme.tone_color(tone), 0.75)


class _Strip(QWidget):
    picked = Signal(int)  # The index of a pair.

    def __init__(self, name: str) -> None:
        super().__init__()
        self.columns: Columns | None = None
        self.selected: int | None = None
        self.setAccessibleName(name)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_columns(self, columns: Columns) -> None:
        self.columns, self.selected = columns, None
        self.update()

    def forget(self) -> None:
        self.columns = None

    def select(self, index: int | None) -> None:
        self.selected = index
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colors().surface)
            if self.columns:
                self.draw(painter, self.columns)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (
            self.columns
            and (index := self.index_at(self.columns, event.position().x(), event.position().y())) is not None
        ):
            self.picked.emit(index)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def draw(self, painter: QPainter, columns: Columns) -> None:
        raise NotImplementedError

    def index_at(self, columns: Columns, x: float, y: float) -> int | None:
        raise NotImplementedError


class Overview(_Strip):
    """What only the left run has is marked on the left, what only the right has on the right."""

    def __init__(self) -> None:
        super().__init__("Overview of the differences")
        self.setFixedWidth(18)

    def draw(self, painter: QPainter, columns: Columns) -> None:
        count, height = len(columns.states), self.height()
        painter.fillRect(0, 0, 1, height, theme.colors().border)
        for (state, tone), (x, width) in zip(TONES.items(), ((4, 12), (4, 6), (10, 6)), strict=True):
            indices = np.flatnonzero(columns.states == state)
            for y, length in covered(indices / count, (indices + 1) / count, height, 2):
                painter.fillRect(x, y, width, length, _fill(tone))
        if self.selected is not None:
            painter.setPen(theme.colors().accent)
            length = max(height // count, 3)
            painter.drawRect(2, min(height * self.selected // count, height - length - 1), 15, length)

    def index_at(self, columns: Columns, x: float, y: float) -> int:
        """A difference within a few pixels wins, since one pixel may stand for many pairs."""
        count = len(columns.states)
        index = min(max(int(y / self.height() * count), 0), count - 1)
        differences = columns.differences if len(columns.differences) else np.array([index])
        nearest = int(differences[np.abs(differences - index).argmin()])
        return nearest if abs(nearest - index) * self.height() / count <= 4 else index


class Timelines(_Strip):
    """Both runs on one axis, each from its own start."""

    def __init__(self) -> None:
        super().__init__("Timelines of both runs")
        self.setFixedHeight(3 * _LANE + 2)

    def _axis(self, columns: Columns) -> QRect:
        metrics = self.fontMetrics()
        left = M + max(metrics.horizontalAdvance(name.capitalize()) for name in columns.diff.names) + S
        return QRect(left, 0, max(self.width() - left - M, 1), self.height())

    def draw(self, painter: QPainter, columns: Columns) -> None:
        axis, colors = self._axis(columns), theme.colors()
        painter.setFont(theme.font(small=True))
        self._draw_ticks(painter, axis, columns.span)
        for side, lane in enumerate(columns.lanes):
            top = _LANE * (side + 1)
            painter.setPen(colors.muted)
            label = columns.diff.names[side].capitalize()
            painter.drawText(QRect(M, top, axis.left() - M, _LANE), Qt.AlignmentFlag.AlignVCenter, label)
            states, kinds = columns.states[lane.indices], columns.kinds[lane.indices]
            layers: list[tuple[np.ndarray, QColor, int]] = [
                (kinds == kind, theme.tint(theme.kind_color(Kind(kind)), 0.4), _BAR - 2)
                for kind in np.flatnonzero(np.bincount(kinds)).tolist()
            ]
            layers += [(states == state, _fill(tone), _BAR + 2) for state, tone in TONES.items()]
            for chosen, color, thickness in layers:
                for x, length in covered(lane.starts[chosen], lane.ends[chosen], axis.width(), 2):
                    painter.fillRect(
                        axis.left() + x, top + (_LANE - thickness) // 2, length, thickness, color
                    )
            chosen = lane.indices == self.selected
            painter.setPen(QPen(colors.accent, 1.5))
            for x, length in covered(lane.starts[chosen], lane.ends[chosen], axis.width(), 2):
                painter.drawRect(QRectF(axis.left() + x - 1.5, top + 0.5, length + 2.5, _LANE - 1.5))
        painter.fillRect(0, self.height() - 1, self.width(), 1, colors.border)

    def _draw_ticks(self, painter: QPainter, axis: QRect, span: int | None) -> None:
        painter.setPen(theme.colors().faint)
        if span is None:
            painter.drawText(axis.left(), _LANE - 3, "In order of steps, since a run has no times")
            return
        magnitude = 10 ** len(str(span // _TICKS)) // 10
        step = max(size * magnitude for size in (1, 2, 5) if size * magnitude <= max(span // _TICKS, 1))
        for moment in range(0, span, step):
            x, text = axis.left() + axis.width() * moment // span, formatting.duration(moment)
            painter.fillRect(x, 3, 1, self.height() - 3, theme.colors().border)
            if x + painter.fontMetrics().horizontalAdvance(text) < axis.right():
                painter.drawText(x + 4, _LANE - 3, text)

    def index_at(self, columns: Columns, x: float, y: float) -> int | None:
        """The shortest bar under the pointer, or else the nearest."""
        axis, lane = self._axis(columns), columns.lanes[y >= 2 * _LANE]
        if not len(lane.indices):
            return None
        share = (x - axis.left()) / axis.width()
        distance = np.maximum(np.maximum(lane.starts - share, share - lane.ends) - 2 / axis.width(), 0)
        return int(lane.indices[np.argmin(distance + (lane.ends - lane.starts) * 1e-6)])
