"""A list of any length, whose rows are painted only while they are on screen."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QAbstractListModel, QEvent, QModelIndex, QPersistentModelIndex, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QFocusEvent,
    QFont,
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QStaticText,
)
from PySide6.QtWidgets import QHeaderView, QTableView, QToolTip

from inspector.ui import clipboard, theme
from inspector.ui.tasks import activity
from inspector.ui.theme import XS
from inspector.ui.widgets import plain_tip, set_role

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_LONGEST_LINE = 500


@lru_cache(maxsize=2048)
def _shaped(text: str, font: QFont, room: int | None, keep_end: bool = False) -> tuple[QStaticText, int, int]:
    """Shaping is most of what drawing text costs, and one frame's words are mostly the last one's."""
    metrics = QFontMetrics(font)
    where = Qt.TextElideMode.ElideMiddle if keep_end else Qt.TextElideMode.ElideRight
    shown = text if room is None else metrics.elidedText(text, where, room)
    shaped = QStaticText(shown.replace("\n", " "))
    shaped.setTextFormat(Qt.TextFormat.PlainText)
    return shaped, metrics.horizontalAdvance(shown), metrics.height()


def text_width(text: str, font: QFont) -> int:
    return _shaped(text, font, None)[1]


def draw_text(
    painter: QPainter,
    rect: QRect,
    text: str,
    color: QColor,
    font: QFont | None = None,
    *,
    keep_end: bool = False,
) -> int:
    """One line, cut to fit. Returns the width that it took. `keep_end` suits names that begin alike."""
    font, text = font or theme.font(), text[:_LONGEST_LINE]
    shaped, width, height = _shaped(text, font, None)
    if width > rect.width():
        shaped, width, height = _shaped(text, font, rect.width(), keep_end)
    painter.setFont(font)
    painter.setPen(color)
    painter.drawStaticText(rect.left(), rect.top() + (rect.height() - height) // 2, shaped)
    return width


def mark_text(painter: QPainter, rect: QRect, text: str, sought: str, font: QFont | None = None) -> None:
    """Tint what is sought, in the line that `draw_text` is about to draw in `rect`."""
    font, lower = font or theme.font(), text[:_LONGEST_LINE].lower()
    at = lower.find(sought) if sought else -1
    while at >= 0:
        left, right = (text_width(text[:end], font) for end in (at, at + len(sought)))
        painter.fillRect(
            QRect(rect.left() + left, rect.top(), right - left, rect.height()) & rect, theme.marker()
        )
        at = lower.find(sought, at + len(sought))


def draw_tag(painter: QPainter, rect: QRect, text: str, tone: str) -> None:
    """A small badge at the right of `rect`, which is narrowed to what is left."""
    font = theme.font(small=True)
    metrics = QFontMetrics(font)
    width, height = (
        min(text_width(text, font) + 2 * XS + 2, rect.width() * 2 // 3),
        metrics.height() + 2,
    )
    box = QRect(rect.right() - width + 1, rect.center().y() - height // 2 + 1, width, height)
    fill_rounded(painter, box, theme.tint(theme.tone_color(tone)), XS)
    draw_text(painter, box.adjusted(XS, 0, 0, 0), text, theme.tone_color(tone), font)
    rect.setRight(box.left() - XS)


def fill_rounded(painter: QPainter, rect: QRect, color: QColor, radius: float = 6) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawRoundedRect(rect, radius, radius)


class RowModel(QAbstractListModel):
    """Holds only a count. A screen reader gets each row's words when it asks."""

    def __init__(self, view: QTableView, describe: Callable[[int], str]) -> None:
        super().__init__(view)
        self.count = 0
        self._describe = describe

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self.count

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        wanted = role == Qt.ItemDataRole.AccessibleTextRole and 0 <= index.row() < self.count
        return self._describe(index.row()) if wanted else None


class RowView(QTableView):
    """Subclasses give `paint_row` and `describe`. A table, since Qt's list lays out every row at once."""

    chosen = Signal(int)  # By the user, with the mouse or the keyboard.
    entered_row = Signal()  # Enter was pressed.
    menu_wanted = Signal(int, object)  # The row, and a point on the screen.

    def __init__(self, name: str, row_height: int) -> None:
        super().__init__()
        self.hovered = -1
        self._quiet = False
        self._model = RowModel(self, self.describe)
        self.setModel(self._model)
        self.setAccessibleName(name)
        set_role(self, "bare")
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(row_height)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.verticalScrollBar().setSingleStep(24)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setShowGrid(False)  # Or Qt leaves the last pixels of a row out when it repaints one.
        self.setTabKeyNavigation(False)
        self.setMouseTracking(True)

    def paint_row(self, painter: QPainter, rect: QRect, row: int) -> None:
        raise NotImplementedError

    def describe(self, row: int) -> str:
        """The row in words, for a screen reader and for its tooltip."""
        raise NotImplementedError

    def tip(self, row: int) -> str:
        return self.describe(row)

    @property
    def count(self) -> int:
        return self._model.count

    @property
    def current(self) -> int:
        return self.currentIndex().row()

    def set_count(self, count: int) -> None:
        """Keeps the scroll position, and drops the selection."""
        scrolled = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.count = count
        self._model.endResetModel()
        self.hovered = -1
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)

    def grow_to(self, count: int) -> None:
        """The rows that are there keep their heights, and the selection stays."""
        if count > self.count:
            self._model.beginInsertRows(_ROOT, self.count, count - 1)
            self._model.count = count
            self._model.endInsertRows()

    def set_current(self, row: int, *, reveal: bool = True) -> None:
        """Does not count as the user's choice. -1 is no row."""
        index = self._model.index(row)
        self._quiet = True
        self.setAutoScroll(False)
        if row < 0:
            self.selectionModel().clear()
        elif row != self.current or not self.is_selected(row):
            self.selectionModel().setCurrentIndex(index, self.selectionModel().SelectionFlag.ClearAndSelect)
        self.setAutoScroll(True)
        self._quiet = False
        if reveal and row >= 0 and not self.viewport().rect().intersects(self.visualRect(index)):
            self.scrollTo(index, self.ScrollHint.PositionAtCenter)
        elif reveal and row >= 0:
            self.scrollTo(index)

    def is_selected(self, row: int) -> bool:
        return self.selectionModel().isSelected(self._model.index(row))

    def rows_on_screen(self) -> range:
        first, last = self.rowAt(0), self.rowAt(self.viewport().height() - 1)
        if first < 0:  # The list has shrunk, and the scroll bar has yet to follow.
            return range(0)
        return range(first, self.count if last < 0 else last + 1)

    def row_rect(self, row: int) -> QRect:
        return QRect(0, self.rowViewportPosition(row), self.viewport().width(), self.rowHeight(row))

    def row_color(self, row: int) -> QColor | None:
        if self.is_selected(row):
            return theme.colors().selection
        return theme.tint(theme.colors().text, 0.05) if row == self.hovered else None

    def set_hovered(self, row: int) -> None:
        if row != self.hovered:
            self.hovered = row
            self.viewport().update()

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and not self._quiet:
            self.chosen.emit(current.row())

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._quiet = True  # Qt makes the first row current, which is no choice of the user's.
        super().focusInEvent(event)
        self._quiet = False

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A banner or a pane that takes some of the room must not hide the current row."""
        top = self.rowViewportPosition(self.current)
        super().resizeEvent(event)
        if self.current >= 0 and event.size().height() < event.oldSize().height() > top >= 0:
            self.scrollTo(self.currentIndex())

    def paintEvent(self, event: QPaintEvent) -> None:
        activity().hurry()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row in self.rows_on_screen():
                if (rect := self.row_rect(row)).intersects(event.rect()):
                    self.paint_row(painter, rect, row)
            by_keyboard = self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
            if self.hasFocus() and by_keyboard and self.current >= 0:
                painter.fillRect(
                    self.row_rect(self.current).adjusted(0, 2, 2 - self.viewport().width(), -2),
                    theme.colors().accent,
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self.rowAt(int(event.position().y()))
        again = row >= 0 and row == self.current and event.button() == Qt.MouseButton.LeftButton
        super().mousePressEvent(event)
        if again:
            self.chosen.emit(row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current >= 0:
            self.entered_row.emit()
        elif event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End) and self.count:
            self.setCurrentIndex(self._model.index(0 if event.key() == Qt.Key.Key_Home else self.count - 1))
        elif event.matches(QKeySequence.StandardKey.Copy):
            clipboard.copy_text(self.describe(self.current) if self.current >= 0 else "")
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, text: str) -> None:
        """Off, since Qt would ask every row for its words."""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.set_hovered(self.rowAt(int(event.position().y())))

    def leaveEvent(self, event: QEvent) -> None:
        self.set_hovered(-1)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        row = self.rowAt(event.pos().y()) if by_mouse else self.current
        if row >= 0:
            self.menu_wanted.emit(row, event.globalPos())

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            row = self.rowAt(event.pos().y())
            QToolTip.showText(event.globalPos(), plain_tip(self.tip(row)) if row >= 0 else "", self)
            return True
        return super().viewportEvent(event)
