"""Both runs side by side, a pair to a line, with a gap opposite what only one run has."""

from PySide6.QtCore import QPointF, QRect, Qt, Signal
from PySide6.QtGui import QBrush, QKeyEvent, QMouseEvent, QPainter, QPainterPath

from inspector.analysis.diff.result import CONTEXT, REPLY, Pair, RunDiff, State
from inspector.trace.events import Kind, Origin, Status
from inspector.ui import formatting, icons, theme
from inspector.ui.diff.columns import Columns
from inspector.ui.diff.lines import Lines, View, lines_of
from inspector.ui.diff.looks import SIGNS, TONES, WORDS
from inspector.ui.row_view import RowView, draw_tag, draw_text
from inspector.ui.theme import XS, L, M, S

GUTTER = 32
_ROW = 24
_DEEPEST_INDENT = 6

_PLAIN_FIELDS = (REPLY, "reply.text", "input", "text")  # What was said needs no label.


class PairRows(RowView):
    picked = Signal(int)  # The index of a pair.
    event_wanted = Signal(int, int)  # A side, and the index of a pair.

    def __init__(self) -> None:
        super().__init__("Steps of both runs", _ROW)
        self.diff: RunDiff | None = None
        self.lines = Lines()
        self._columns: Columns | None = None
        self._view = View.DIFFERENCES
        self._opened: set[int] = set()
        self.setMinimumHeight(3 * _ROW)
        self.chosen.connect(self._on_chosen)

    def show_columns(self, columns: Columns, view: View) -> None:
        self.diff, self._columns, self._view, self._opened = columns.diff, columns, view, set()
        self._lay_out()

    def forget(self) -> None:
        self.diff, self._columns, self.lines = None, None, Lines()
        self.set_count(0)

    def select_pair(self, index: int) -> None:
        if self.pair_at(self.lines.line_of(index)) != index:
            self._opened.add(index)
            self._lay_out()
        if (line := self.lines.line_of(index)) != self.current:  # A clicked line must stay under the pointer.
            self.set_current(line)
            for shown in (min(line + 1, self.count - 1), max(line - 1, 0), line):
                self.scrollTo(self.model().index(shown, 0))

    def pair_at(self, line: int) -> int | None:
        found = self.lines[line] if 0 <= line < len(self.lines) else None
        return found if isinstance(found, int) else None

    def _lay_out(self) -> None:
        if self._columns:
            self.lines = lines_of(self._columns, self._view, self._opened)
            self.set_count(len(self.lines))

    def _on_chosen(self, line: int) -> None:
        if (index := self.pair_at(line)) is not None:
            self.picked.emit(index)

    def _unfold(self, line: int) -> bool:
        stretch = self.lines[line] if 0 <= line < len(self.lines) else None
        if isinstance(stretch, range):
            self.picked.emit(stretch.start)
        return isinstance(stretch, range)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._unfold(self.rowAt(int(event.position().y()))):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (index := self.pair_at(self.rowAt(int(event.position().y())))) is not None:
            self.event_wanted.emit(int(event.position().x() > self.viewport().width() / 2), index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        opens = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space, Qt.Key.Key_Right)
        if not (opens and self._unfold(self.current)):
            super().keyPressEvent(event)

    def describe(self, row: int) -> str:
        line = self.lines[row]
        if isinstance(line, range) or not self.diff:
            return "Steps with no difference. Click or press Enter to show them."
        pair = self.diff.pairs[line]
        if pair.state.differs:
            return formatting.one_line(self.diff.difference(line).sentence, 400)
        return f"{formatting.one_line(pair.boundary)}: {WORDS[pair.state].lower()}"

    def paint_row(self, painter: QPainter, rect: QRect, row: int) -> None:
        line, diff = self.lines[row], self.diff
        if isinstance(line, range):
            self._paint_fold(painter, rect, line)
        elif diff:
            pair, width = diff.pairs[line], (rect.width() - GUTTER) // 2
            halves = [QRect(x, rect.top(), width, rect.height()) for x in (0, rect.width() - width)]
            if not pair.state.differs and (color := self.row_color(row)):
                painter.fillRect(rect, color)
            if pair.state.differs:
                self._paint_band(painter, halves, pair, row)
            for side, half in enumerate(halves):
                self._paint_step(painter, half.adjusted(M, 0, -S, 0), diff, line, side)
        if self.is_selected(row):
            painter.setPen(theme.colors().accent)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(rect.toRectF().adjusted(0.5, 0.5, -0.5, -0.5))

    def _paint_fold(self, painter: QPainter, rect: QRect, stretch: range) -> None:
        colors, font = theme.colors(), theme.font(small=True)
        painter.fillRect(rect.adjusted(0, 2, 0, -2), colors.window)
        painter.setFont(font)
        text = f"{len(stretch):,} steps with no difference"
        left = (rect.width() - painter.fontMetrics().horizontalAdvance(text)) // 2 + S
        icons.draw(painter, "expand", "muted", left - L - XS, rect.center().y() - 6, 14)
        draw_text(painter, rect.adjusted(left, 0, 0, 0), text, colors.muted, font)

    def _paint_band(self, painter: QPainter, halves: list[QRect], pair: Pair, row: int) -> None:
        """A run of one-sided lines is one band, which narrows to the place where the other run lacks it."""
        color = theme.tone_color(TONES[pair.state])
        shade = theme.tint(color, 0.2 if row == self.hovered else 0.13)
        gutter = QRect(halves[0].right() + 1, halves[0].top(), halves[1].left() - halves[0].right() - 1, _ROW)
        if pair.state is State.CHANGED:
            painter.fillRect(halves[0].united(halves[1]), shade)
        else:
            side = pair.state is State.RIGHT_ONLY
            painter.fillRect(halves[side], shade)
            painter.fillRect(
                halves[not side], QBrush(theme.tint(theme.colors().faint, 0.3), Qt.BrushStyle.BDiagPattern)
            )
            above, below = (self._band_length(row, step) * _ROW for step in (-1, 1))
            top, bottom = gutter.top() - above, gutter.top() + _ROW + below
            wide, narrow = (gutter.left(), gutter.left() + gutter.width())[:: -1 if side else 1]
            middle, tip = (wide + narrow) / 2, QPointF(narrow, (top + bottom) / 2)
            band = QPainterPath(QPointF(wide, top))
            band.cubicTo(QPointF(middle, top), QPointF(middle, tip.y()), tip)
            band.cubicTo(QPointF(middle, tip.y()), QPointF(middle, bottom), QPointF(wide, bottom))
            painter.save()
            painter.setClipRect(gutter)
            painter.fillPath(band, shade)
            painter.restore()
            gutter.translate(S if side else -S, 0)
        painter.setFont(theme.font(bold=True))
        painter.setPen(color)
        painter.drawText(gutter, Qt.AlignmentFlag.AlignCenter, SIGNS[pair.state])

    def _band_length(self, row: int, step: int) -> int:
        """How many lines further the band goes, as far as the screen shows."""
        assert self.diff
        pairs, on_screen, length = self.diff.pairs, self.rows_on_screen(), 0
        state = pairs[self.lines.first_of(row)].state
        while (row := row + step) in on_screen and pairs[self.lines.first_of(row)].state is state:
            length += 1
        return length

    def _paint_step(self, painter: QPainter, rect: QRect, diff: RunDiff, index: int, side: int) -> None:
        pair, colors = diff.pairs[index], theme.colors()
        row = pair.right if side else pair.left
        if pair.left is None and pair.right is None:
            name, icon = ("Context", "settings") if pair.boundary == CONTEXT else ("End of the run", "flag")
            tone = "muted"
        elif row is None:
            return
        else:
            kind = Kind(pair.kind)
            name, icon, tone = (
                diff.runs[side].skeleton.name(row) or pair.boundary,
                kind.name.lower(),
                theme.kind_tone(kind),
            )
            self._paint_tags(painter, rect, diff, side, row)
        if side == (pair.right is not None):
            self._paint_milestone(painter, rect, diff, index)
        rect.setLeft(rect.left() + L * min(pair.depth, _DEEPEST_INDENT))
        skipped = pair.state is State.SKIPPED
        icons.draw(painter, icon, "faint" if skipped else tone, rect.left(), rect.center().y() - 7)
        rect.setLeft(rect.left() + L + 6)
        color = colors.faint if skipped else colors.text if pair.state.differs else colors.muted
        taken = draw_text(
            painter, rect, formatting.one_line(name), color, theme.font(bold=pair.state.differs)
        )
        rect.setLeft(rect.left() + taken + S)
        if rect.width() > 2 * L:
            if pair.state is State.CHANGED and pair.field in _PLAIN_FIELDS:
                draw_text(painter, rect, pair.values[side] or "no text", colors.text)
            elif pair.state in (State.CHANGED, State.NOTED):
                detail = f"{pair.field}: {pair.values[side]}" if pair.values[side] else f"no {pair.field}"
                draw_text(painter, rect, formatting.one_line(detail), color)
            elif pair.state.differs:
                draw_text(painter, rect, pair.values[side], colors.muted)
            elif side and pair.state is State.REPEATED:
                draw_text(painter, rect, "carries the change above", colors.faint)

    def _paint_tags(self, painter: QPainter, rect: QRect, diff: RunDiff, side: int, row: int) -> None:
        run = diff.runs[side]
        origin, status = Origin(run.skeleton["origin"][row]), Status(run.skeleton["status"][row])
        if origin and run.header.replay_of and status is not Status.SKIPPED:
            draw_tag(painter, rect, formatting.ORIGIN_NAMES[origin], formatting.ORIGIN_TONES[origin])
        if status is not Status.OK:
            draw_tag(
                painter, rect, formatting.STATUS_NAMES[status], formatting.STATUS_TONES.get(status, "neutral")
            )

    def _paint_milestone(self, painter: QPainter, rect: QRect, diff: RunDiff, index: int) -> None:
        if diff.first and diff.first.index == index:
            draw_tag(painter, rect, "First", "neutral")
        elif diff.first_lasting and diff.first_lasting.index == index:
            draw_tag(painter, rect, "First lasting", "neutral")
