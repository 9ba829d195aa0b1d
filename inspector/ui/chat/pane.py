"""The conversation. Only the turns on screen are measured and painted."""

from bisect import bisect_right
from functools import partial

from PySide6.QtCore import QPoint, QPointF, QRect, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget

from inspector.analysis.conversation import Turn, unfolding
from inspector.host.errors import ThawpointError
from inspector.trace.events import Kind
from inspector.trace.source import Run
from inspector.ui import clipboard, icons, theme
from inspector.ui.chat.bubbles import Bubble, full_text, lay_out, paragraphs
from inspector.ui.menus import ContextActions, add_item
from inspector.ui.row_view import RowView, draw_tag, draw_text, fill_rounded
from inspector.ui.tasks import Job, Worker
from inspector.ui.text_view import TextReader
from inspector.ui.theme import XL, XS, L, M, S
from inspector.ui.widgets import EmptyState
from inspector.ui.workspace import Workspace

_LOOKS = {"user": ("user", "lookup"), "assistant": ("model", "model"), "tool": ("tool", "tool")}
_WIDEST = 760
_FIRST_TURNS = 200  # Shown before the rest is read.


class _Told:
    """The turns that have been read of a run, and the way from an event to its turn."""

    def __init__(self, run: Run, turns: list[Turn]) -> None:
        self.run, self.turns = run, list(turns)
        self._last_turn = {turn.row: at for at, turn in enumerate(turns)}
        self._rows = sorted(self._last_turn)

    def turn_of(self, row: int) -> int:
        """Its own, or that of the tool that it lies in, or else the next one. -1 if there is none."""
        skeleton, above = self.run.skeleton, row
        while above >= 0 and above not in self._last_turn:
            above = int(skeleton["parent"][above])
        if above >= 0:
            return self._last_turn[above]
        is_step = skeleton.kind(row) is Kind.SPAN and skeleton["parent"][row] >= 0
        at = bisect_right(self._rows, row)
        if at < len(self._rows) and (is_step or skeleton.kind(row) is Kind.MODEL):
            return self._last_turn[self._rows[at]]
        return -1


class _Turns(RowView):
    def __init__(self) -> None:
        super().__init__("Conversation", 80)
        self.turns: list[Turn] = []
        self._bubbles: dict[int, Bubble] = {}
        self._measuring = False
        self.sought = ""
        theme.signals().changed.connect(self.lay_out_again)
        self.verticalScrollBar().valueChanged.connect(self.measure)
        self.doubleClicked.connect(self._read)
        self.entered_row.connect(self._read)

    def set_turns(self, turns: list[Turn]) -> None:
        """The reader's place is kept when they have only grown."""
        self.turns, self._bubbles = turns, {}
        if len(turns) < self.count:
            self.set_count(len(turns))
        self.grow_to(len(turns))
        self.lay_out_again()

    def lay_out_again(self) -> None:
        self._bubbles = {}
        self.measure()
        self.viewport().update()

    def measure(self) -> None:
        """Give the rows on screen their true heights. The others keep a guess."""
        if self._measuring:
            return
        self._measuring = True
        row, kept, resized = max(self.rowAt(0), 0), {}, False
        while row < self.count and self.rowViewportPosition(row) < self.viewport().height():
            kept[row] = self._bubble_at(row)
            resized |= self._fit_row(row)
            row += 1
        self._bubbles = kept
        self._measuring = False
        if resized:
            self.updateGeometries()
            self.viewport().update()

    def reveal(self, row: int) -> None:
        self.set_current(row, reveal=False)
        if row >= 0 and row not in self.rows_on_screen():
            for near in range(max(row - 8, 0), min(row + 8, self.count)):
                self._fit_row(near)
            self.updateGeometries()
            self.scrollTo(self.currentIndex(), self.ScrollHint.PositionAtCenter)
        if row >= 0:
            self.scrollTo(self.currentIndex())

    def describe(self, row: int) -> str:
        turn = self.turns[row]
        words = " ".join(text for text, _, _ in paragraphs(turn))
        return f"{turn.name or turn.role}: {words}"

    def tip(self, row: int) -> str:
        return ""

    def paint_row(self, painter: QPainter, rect: QRect, row: int) -> None:
        turn, bubble, shades = self.turns[row], self._bubble_at(row), theme.colors()
        box = self._box(turn, rect)
        fill = {"user": theme.tint(shades.lookup, 0.1), "assistant": shades.surface}.get(
            turn.role, shades.raised
        )
        fill_rounded(painter, box, theme.tint(shades.danger, 0.07) if turn.failed else fill, S)
        if self.is_selected(row) or turn.role != "user":
            painter.setPen(shades.accent if self.is_selected(row) else shades.border)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(box.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), S, S)
        title = QRect(box.left() + M, box.top() + S - 1, box.width() - 2 * M, theme.line_height())
        glyph, tone = _LOOKS.get(turn.role, ("settings", "neutral"))
        icons.draw(painter, glyph, tone, title.left(), title.center().y() - 6, 14)
        if turn.failed:
            draw_tag(painter, title, "failed", "danger")
        heading = theme.font(bold=True, small=True)
        draw_text(painter, title.adjusted(L + XS, 0, 0, 0), bubble.title, theme.tone_color(tone), heading)
        for layout, color in bubble.paragraphs:
            painter.setPen(theme.tone_color(color))
            layout.draw(painter, QPointF(title.left(), title.bottom() + XS + 1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.lay_out_again()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy) and self.current >= 0:
            clipboard.copy_text(full_text(self.turns[self.current]))
        else:
            before = self.current
            super().keyPressEvent(event)
            if self.current != before:  # Qt has scrolled by the heights that were guessed.
                self.reveal(self.current)

    def _fit_row(self, row: int) -> bool:
        """Whether its height changed. Qt is not told, since it would paint all rows again a turn later."""
        before = self.rowHeight(row)
        with QSignalBlocker(self.verticalHeader()):
            self.setRowHeight(row, self._bubble_at(row).height)
        return self.rowHeight(row) != before

    def _box(self, turn: Turn, rect: QRect) -> QRect:
        side = max((rect.width() - _WIDEST) // 2, M)
        left, right = {"user": (2 * XL, 0), "tool": (XL, XL), "assistant": (0, XL)}.get(turn.role, (0, 0))
        return rect.adjusted(side + left, XS + 2, -side - right, 0)

    def _bubble_at(self, row: int) -> Bubble:
        if row not in self._bubbles:
            turn = self.turns[row]
            width = self._box(turn, self.viewport().rect()).width() - 2 * M
            self._bubbles[row] = lay_out(turn, width, self.sought)
        return self._bubbles[row]

    def _read(self) -> None:
        turn = self.turns[self.current]
        TextReader(self, full_text(turn), mono=turn.role == "tool").open()


class Conversation(QStackedWidget):
    def __init__(self, workspace: Workspace, event_actions: ContextActions[[Run, int]]) -> None:
        super().__init__()
        self._workspace = workspace
        self._event_actions = event_actions
        self._worker = Worker(self)
        self._told: _Told | None = None
        self._whole: Run | None = None  # The run whose turns have all been read.
        self.view = _Turns()
        self.view.chosen.connect(self._on_chosen)
        self.view.menu_wanted.connect(self._show_menu)
        self._empty = EmptyState("", icon="user")
        self.addWidget(self._empty)
        self.addWidget(self.view)
        workspace.run_changed.connect(self._on_run_changed)
        workspace.run_updated.connect(self._read)
        workspace.selection_changed.connect(self._show_selection)
        workspace.sought_changed.connect(self._mark)
        self._mark()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_selection()
        self._read()

    def _on_run_changed(self) -> None:
        self._worker.cancel()
        self._told = self._whole = None
        self.view.set_turns([])
        self._read()

    def _mark(self) -> None:
        self.view.sought = self._workspace.sought
        self.view.lay_out_again()

    def _read(self) -> None:
        def read(run: Run, due: int, job: Job) -> _Told:
            turns: list[Turn] = []
            for turns in unfolding(run):
                job.check()
                if len(turns) >= due:
                    due = 2 * len(turns)
                    job.progress(turns[-1].row / len(run.skeleton))
                    job.post(partial(self._show, _Told(run, turns)))
            return _Told(run, turns)

        run = self._workspace.run
        if run and run is not self._whole and self.isVisible() and not self._worker.busy:
            work = partial(read, run, self.view.count + _FIRST_TURNS)
            self._worker.start(work, self._finish, failed=self._on_failed, label="Reading the conversation…")

    def _show(self, told: _Told) -> None:
        self._told = told
        self._empty.set("No conversation", "This run records no messages or tool calls.")
        self.setCurrentWidget(self.view if told.turns else self._empty)
        unmoved = self.view.current < 0 and self.view.verticalScrollBar().value() == 0
        self.view.set_turns(told.turns)
        self._show_selection(reveal=unmoved)

    def _finish(self, told: _Told) -> None:
        self._whole = told.run
        self._show(told)
        self._read()  # The run may have grown meanwhile.

    def _on_failed(self, error: ThawpointError) -> None:
        self._empty.set("The conversation cannot be read", str(error))
        self.setCurrentWidget(self._empty)

    def _show_selection(self, reveal: bool = True) -> None:
        told, row, view = self._told, self._workspace.row, self.view
        if told is None or told.run is not self._workspace.run or row is None or not self.isVisible():
            return
        if view.current >= 0 and view.turns[view.current].row == row:
            return
        if reveal:
            view.reveal(told.turn_of(row))
        else:
            view.set_current(told.turn_of(row), reveal=False)

    def _on_chosen(self, at: int) -> None:
        if self._told and self._told.run is self._workspace.run:
            self._workspace.select(self.view.turns[at].row)

    def _show_menu(self, at: int, point: QPoint) -> None:
        if self._told:
            turn = self.view.turns[at]
            menu = self._event_actions.menu(self, self._told.run, turn.row)
            add_item(menu, "Copy message", lambda: clipboard.copy_text(full_text(turn)))
            menu.popup(point)
