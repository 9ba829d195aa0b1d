"""The line above the diff: the selected difference in words, and the ways to move between differences."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFrame

from inspector.analysis.diff.result import RunDiff
from inspector.ui import formatting
from inspector.ui.diff.columns import Columns
from inspector.ui.diff.lines import View
from inspector.ui.theme import XS, M, S
from inspector.ui.widgets import Badge, ElidedLabel, button, hbox, plain_tip, set_role, tool_button

_LASTING = "The first difference that the runs do not recover from, as they do from a retry."


class DiffBar(QFrame):
    picked = Signal(int)  # The index of a pair.

    def __init__(self, edit_rules: Callable[[], object]) -> None:
        super().__init__()
        set_role(self, "strip")
        self._diff: RunDiff | None = None
        self._stops: list[int] = []  # The differences that the view shows.
        self._selected = 0
        self.badge, self.sentence = Badge(), ElidedLabel()
        self._first = button("First", lambda: self._go_to(lasting=False), "link")
        self._lasting = button("First lasting", lambda: self._go_to(lasting=True), "link")
        self._previous = tool_button("chevron-up", "Previous difference (Alt+Up)", partial(self.step, -1))
        self._next = tool_button("chevron-down", "Next difference (Alt+Down)", partial(self.step, 1))
        self.views = QComboBox()
        self.views.addItems(list(View))
        self.views.setAccessibleName("Steps to show")
        row = hbox(
            self.badge,
            self.sentence,
            self._first,
            self._lasting,
            self._previous,
            self._next,
            self.views,
            button("Ignore rules…", edit_rules, "link"),
            spacing=XS,
        )
        row.setContentsMargins(M, 2, S, 2)
        row.insertSpacing(1, XS)
        row.setStretchFactor(self.sentence, 1)
        self.setLayout(row)

    @property
    def view(self) -> View:
        return View(self.views.currentText())

    def show_columns(self, columns: Columns) -> None:
        self._diff = diff = columns.diff
        self._stops = columns.different_calls if self.view is View.CALLS else diff.differences
        self._first.setVisible(bool(diff.differences))
        self._lasting.setVisible(diff.first_lasting != diff.first)
        self._lasting.setEnabled(diff.first_lasting is not None)
        lasting = diff.first_lasting.sentence if diff.first_lasting else "There is none."
        self._lasting.setToolTip(plain_tip(f"{_LASTING}\n{lasting}"))
        self.badge.setToolTip(plain_tip(diff.note))

    def forget(self) -> None:
        self._diff, self._stops = None, []

    def select(self, index: int) -> None:
        assert self._diff
        diff, self._selected = self._diff, index
        if diff.first is None and not diff.is_complete:
            self.badge.set("Inconclusive", "warning")
            self.sentence.setText(diff.verdict)
        elif diff.first is None:
            self.badge.set("No differences", "success")
            self.sentence.setText(diff.note or "Both runs took the same steps, with the same results.")
        else:
            at, total = bisect_left(self._stops, index), len(self._stops)
            place = f"{at + 1:,} of " * (total > 1 and self._stops[at : at + 1] == [index])
            noun = "different call" if self.view is View.CALLS else "difference"
            self.badge.set(place + formatting.count(total, noun), "warning")
            differs = diff.pairs[index].state.differs
            shown = diff.difference(index) if differs else diff.first
            self.sentence.setText("First: " * (not differs) + formatting.one_line(shown.sentence, 400))
        self._previous.setEnabled(self._neighbour(-1) is not None)
        self._next.setEnabled(self._neighbour(1) is not None)

    def step(self, direction: int) -> None:
        if self.isVisible() and (index := self._neighbour(direction)) is not None:
            self.picked.emit(index)

    def _go_to(self, lasting: bool) -> None:
        if self._diff and (difference := self._diff.first_lasting if lasting else self._diff.first):
            self.picked.emit(difference.index)

    def _neighbour(self, direction: int) -> int | None:
        stops, selected = self._stops, self._selected
        at = bisect_right(stops, selected) if direction > 0 else bisect_left(stops, selected) - 1
        return stops[at] if 0 <= at < len(stops) else None
