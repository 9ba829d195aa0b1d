"""A JSON value as a tree that makes its rows only when they are unfolded."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, pairwise

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QResizeEvent,
    QTextLayout,
    QTextOption,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QAbstractItemView,
    QMenu,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QTreeWidget,
    QTreeWidgetItem,
)

from inspector.trace.exact_json import Json, as_text, loads, unwrap
from inspector.ui import clipboard, formatting, theme
from inspector.ui.row_view import Index, draw_text, mark_text, text_width
from inspector.ui.text_view import TextReader
from inspector.ui.theme import XS, M, S
from inspector.ui.widgets import plain_tip, set_role

_FAN_OUT = 100  # More children than this are gathered into ranges.
OPEN_ROWS = 24  # A new tree is unfolded until it has about this many rows.
_TALLEST_FIT = 4000  # Pixels.
_INDENT = 14
_MOST_LINES = 12  # Of one value.
_LONGEST_BRIEF = 700
_LONGEST_WORD = 200  # More with no space is base64 or the like, which nobody reads.
# Longer text stays text, since decoding it would hold up the window.
_LONGEST_JSON = 4_000_000
_LONGEST_LITERAL = 50_000


def decoded(value: Json) -> Json:
    if not isinstance(value, str) or len(value) <= _LONGEST_LITERAL:
        return unwrap(value)
    if len(value) <= _LONGEST_JSON and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loads(value)
    return value


def each_decoded(values: Iterable[Json]) -> Iterator[Json]:
    """Once several long texts have been decoded, further ones stay text."""
    spent = 0
    for value in values:
        is_long = isinstance(value, str) and len(value) > _LONGEST_LITERAL
        inner = value if is_long and spent > _LONGEST_JSON else decoded(value)
        spent += len(value) if is_long and inner is not value else 0
        yield inner


def _pairs(value: Json, span: range) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        return ((str(key), item) for key, item in islice(value.items(), span.start, span.stop))
    return ((str(at), value[at]) for at in span)


def _brief(value: Json) -> tuple[str, str]:
    """The words for a value, and their tone."""
    if isinstance(value, dict):
        keys = ", ".join(str(key)[:40] for key in islice(value, 8))
        return formatting.one_line(f"{{{keys}{', …' * (len(value) > 8)}}}"), "faint"
    if isinstance(value, list):
        return f"[{formatting.count(len(value), 'item')}]", "faint"
    if isinstance(value, str):
        return f'"{formatting.one_line(value, _LONGEST_BRIEF)}"', "text"
    return formatting.one_line(as_text(value)), "faint" if value is None else "accent"


class _Node(QTreeWidgetItem):
    """A value, or with a `span` a stretch of a long one."""

    def __init__(self, key: str, value: Json, depth: int, span: range | None = None) -> None:
        super().__init__()
        self.depth = depth
        self.key = formatting.one_line(key, 80)
        self.value = value
        self.words, self.tone = ("", "faint") if span else _brief(self.value)
        self.span = span or range(len(self.value) if isinstance(self.value, dict | list) else 0)
        self.is_prose = isinstance(value, str) and (" " in self.words or len(value) <= _LONGEST_WORD)
        self.setText(0, f"{self.key} {self.words}")
        if self.span:
            self.setChildIndicatorPolicy(self.ChildIndicatorPolicy.ShowIndicator)

    def children(self) -> list["_Node"]:
        if len(self.span) <= _FAN_OUT:
            pairs = list(_pairs(self.value, self.span))
            items = each_decoded(item for _, item in pairs)
            return [_Node(key, item, self.depth + 1) for (key, _), item in zip(pairs, items, strict=True)]
        step = _FAN_OUT
        while len(self.span) > step * _FAN_OUT:
            step *= _FAN_OUT
        parts = (self.span[at : at + step] for at in range(0, len(self.span), step))
        return [_Node(f"{part[0]:,} – {part[-1]:,}", self.value, self.depth + 1, part) for part in parts]

    def full_text(self) -> str:
        value = self.value
        if self.span and len(self.span) < len(value):
            pairs = _pairs(value, self.span)
            value = dict(pairs) if isinstance(value, dict) else [item for _, item in pairs]
        return as_text(value, indent=True)


def _line_height() -> int:
    return theme.line_height() + XS


@lru_cache(maxsize=256)
def _wrap(text: str, width: int) -> tuple[str, ...]:
    """The last line has all that is left, and is cut when it is drawn."""
    layout, option = QTextLayout(text, theme.font()), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    starts: list[int] = []
    while len(starts) < _MOST_LINES and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        starts.append(2 * line.textStart())
    layout.endLayout()
    units = text.encode("utf-16-le", "surrogatepass")  # What Qt counts in.
    lines = (units[start:end] for start, end in pairwise([*starts, len(units)]))
    return tuple(line.decode("utf-16-le", "surrogatepass").rstrip() for line in lines)


class _NodePainter(QStyledItemDelegate):
    def __init__(self, tree: "JsonTree") -> None:
        super().__init__(tree)
        self._tree = tree

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        node = self._tree.itemFromIndex(index)
        return QSize(0, self.height_of(node) if isinstance(node, _Node) else 0)

    def height_of(self, node: _Node) -> int:
        lines = len(self._wrapped_lines(node))
        return _line_height() + (lines * theme.line_height() + 2 if lines else 0)

    def lines_of(self, node: _Node) -> tuple[str, ...]:
        """As far as they are drawn."""
        lines = self._wrapped_lines(node)
        return (*lines[:-1], lines[-1][: len(lines[0])]) if lines else (node.words[:_LONGEST_WORD],)

    def _wrapped_lines(self, node: _Node) -> tuple[str, ...]:
        """Text that does not fit beside its key goes below it."""
        if not node.is_prose:
            return ()
        room = self._tree.viewport().width() - _INDENT * (max(node.depth, 0) + self._tree.rootIsDecorated())
        fits = text_width(node.key, theme.font()) + text_width(node.words, theme.font()) + M < room
        return () if fits else _wrap(node.words, room - M)

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        node = self._tree.itemFromIndex(index)
        text = node.value if isinstance(node, _Node) and isinstance(node.value, str) else ""
        QToolTip.showText(event.globalPos(), plain_tip(text), view)
        return True

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        node = self._tree.itemFromIndex(index)
        if not isinstance(node, _Node):
            return
        rect = option.rect
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, theme.colors().selection)
        if lines := self._wrapped_lines(node):
            below = rect.adjusted(M, _line_height(), 0, 0)
            for at, line in enumerate(lines):
                box = QRect(
                    below.left(), below.top() + at * theme.line_height(), below.width(), theme.line_height()
                )
                mark_text(painter, box, line, self._tree.wanted)
                draw_text(painter, box, line, theme.colors().text)
        rect = QRect(rect.left() + 2, rect.top(), rect.width() - 2, _line_height())
        if node.key:
            rect.adjust(draw_text(painter, rect, node.key, theme.colors().muted) + S, 0, 0, 0)
        if not lines and not (node.isExpanded() and isinstance(node.value, dict)):
            mark_text(painter, rect, node.words, self._tree.wanted)
            draw_text(painter, rect, node.words, theme.tone_color(node.tone))


class JsonTree(QTreeWidget):
    """Double-click or Enter opens a value in full."""

    def __init__(self, value: Json = None, fit: bool = False) -> None:
        super().__init__()
        self.wanted = ""
        self._fit = fit
        self._root = _Node("", None, -1)
        self.setAccessibleName("Structured value")
        self.setHeaderHidden(True)
        self.setIndentation(_INDENT)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self._painter = _NodePainter(self)
        self.setItemDelegate(self._painter)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        if fit:
            set_role(self, "bare")
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.customContextMenuRequested.connect(self._show_menu)
        self.itemExpanded.connect(self._on_expanded)
        self.itemCollapsed.connect(self._grow)
        self.itemActivated.connect(self._on_activated)
        self.set_value(value)

    def clear(self) -> None:
        super().clear()
        self.wanted = ""
        self._root = _Node("", None, -1)

    def set_value(self, value: Json, open_rows: int = OPEN_ROWS) -> None:
        self.clear()
        self._root = _Node("", decoded(value), -1)
        level = self._root.children() or [self._root]
        self.addTopLevelItems(level)
        self.setRootIsDecorated(any(node.span for node in level))
        rows = len(level)
        self.blockSignals(True)
        for node in level:  # The list grows as it is read, so this goes a level at a time.
            if node.span and rows + len(node.span) <= open_rows:
                level.extend(children := node.children())
                node.addChildren(children)
                node.setExpanded(True)
                rows += len(children)
        self.blockSignals(False)
        self._grow()

    def highlight(self, wanted: str) -> bool:
        """Whether a row that is unfolded shows it."""
        self.wanted = wanted.lower()
        self.viewport().update()
        return bool(wanted) and any(
            self.wanted in line.lower() for node in self._unfolded() for line in self._painter.lines_of(node)
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy) and isinstance(node := self.currentItem(), _Node):
            clipboard.copy_text(node.full_text())
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.doItemsLayout()
            self._grow()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.verticalScrollBar().maximum():
            super().wheelEvent(event)
        else:
            event.ignore()

    def _on_expanded(self, node: _Node) -> None:
        if not node.childCount():
            node.addChildren(node.children())
        self._grow()

    def _on_activated(self, node: _Node) -> None:
        if not node.span:
            self._read(node)

    def _read(self, node: _Node) -> None:
        TextReader(self, node.full_text(), mono=not isinstance(node.value, str)).open()

    def _grow(self) -> None:
        if self._fit:
            height, bar = sum(map(self._painter.height_of, self._unfolded())), Qt.ScrollBarPolicy
            self.setFixedHeight(min(height, _TALLEST_FIT) + 2)
            # Left to Qt, the bar would come and go while the height is on its way through the layouts.
            policy = bar.ScrollBarAsNeeded if height > _TALLEST_FIT else bar.ScrollBarAlwaysOff
            if policy != self.verticalScrollBarPolicy():
                self.setVerticalScrollBarPolicy(policy)

    def _unfolded(self) -> Iterator[_Node]:
        """From the top, and no more than can fill a fitted tree."""
        item = self.topLevelItem(0)
        for _ in range(_TALLEST_FIT // _line_height() + 1):
            if not isinstance(item, _Node):
                return
            yield item
            item = self.itemBelow(item)

    def _show_menu(self, point: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if isinstance(node := self.itemAt(point), _Node):
            menu.addAction("Copy value", lambda: clipboard.copy_text(node.full_text()))
            menu.addAction("Show in full", lambda: self._read(node))
        root = self._root  # The tree may have another value by the time that the menu is answered.
        menu.addAction("Copy all as JSON", lambda: clipboard.copy_text(root.full_text()))
        menu.popup(self.viewport().mapToGlobal(point))
