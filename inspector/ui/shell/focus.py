"""Tab moves in reading order. Qt's own order is that in which widgets were made, and most are made late."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def move_focus(window: QWidget, forward: bool) -> None:
    stops, now = list(_stops(window)), window.focusWidget()
    if not forward:
        stops.reverse()
    start = stops.index(now) + 1 if now in stops else 0
    for widget in stops[start:] + stops[:start]:
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and widget.focusProxy() is None:
            widget.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
            window.setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
            return


def _stops(parent: QWidget) -> Iterator[QWidget]:
    children = parent.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    usable = (child for child in children if child.isVisible() and child.isEnabled() and not child.isWindow())
    for child in sorted(usable, key=cmp_to_key(_as_read)):
        yield child
        yield from _stops(child)


def _as_read(one: QWidget, other: QWidget) -> int:
    first, second = one.geometry(), other.geometry()
    side_by_side = first.top() < second.bottom() and second.top() < first.bottom()
    return first.left() - second.left() if side_by_side else first.top() - second.top()
