"""A column that is filled anew for each event, with the widgets that it already has.

Under a style sheet, making a widget and giving it a parent cost several times as much as filling it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from PySide6.QtWidgets import QFrame, QWidget

from inspector.ui.theme import S
from inspector.ui.widgets import set_role, vbox

W = TypeVar("W", bound=QWidget)
_MOST_SPARE = 8  # Of one kind.


@dataclass(frozen=True)
class Piece(Generic[W]):
    """Something to show in a widget that `kind(*looks)` makes, and that its `clear()` empties."""

    kind: Callable[..., W]
    fill: Callable[[W], object]
    looks: tuple[Hashable, ...] = ()


Item = Piece[Any] | QWidget  # A widget is shown once, and then deleted.


class Column(QFrame):
    def __init__(self, role: str = "", margin: int = 0, spacing: int = S) -> None:
        super().__init__()
        set_role(self, role)
        self._box = vbox(margin=margin, spacing=spacing)
        self.setLayout(self._box)
        self._shown: list[tuple[Hashable, Any]] = []  # Each widget after its kind, if it is to be kept.
        self._spare: defaultdict[Hashable, list[Any]] = defaultdict(list)

    def fill(self, items: Iterable[Item], keep: int = 0) -> None:
        """In place of all but the first `keep` that are on show."""
        self._box.setEnabled(False)  # Or Qt lays it out again for each widget that is shown.
        leaving, self._shown = self._shown[keep:], self._shown[:keep]
        for item in items:
            if isinstance(item, QWidget):
                self._append(None, item)
            else:
                kind = (item.kind, item.looks)
                if at_hand := next((pair for pair in leaving if pair[0] == kind), None):
                    leaving.remove(at_hand)
                    widget = at_hand[1]
                else:
                    widget = self._spare[kind].pop() if self._spare[kind] else item.kind(*item.looks)
                self._append(kind, widget)
                item.fill(widget)
        for pair in reversed(leaving):
            self._put_away(*pair)
        for _, widget in self._shown[keep:]:
            widget.show()
        self._box.setEnabled(True)
        self._box.invalidate()

    def clear(self) -> None:
        if self._shown:
            self.fill(())

    def _append(self, kind: Hashable, widget: QWidget) -> None:
        if (at := self._box.indexOf(widget)) != len(self._shown):
            if at >= 0:
                self._box.removeWidget(widget)
            self._box.insertWidget(len(self._shown), widget)
        self._shown.append((kind, widget))

    def _put_away(self, kind: Hashable, widget: Any) -> None:
        widget.hide()
        if kind and len(self._spare[kind]) < _MOST_SPARE:
            widget.clear()
            self._spare[kind].append(widget)
        else:
            widget.deleteLater()
