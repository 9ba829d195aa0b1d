"""The Approvals tab: every write of the run, with its audit strip."""

from functools import partial

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QCheckBox,
    QListView,
    QMenu,
    QPushButton,
    QStackedLayout,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from inspector.analysis.audit import WriteAudit
from inspector.analysis.review import load_review_settings
from inspector.ui import theme
from inspector.ui.findings.bar import TONES
from inspector.ui.findings.review import Review
from inspector.ui.findings.strip import AuditStrip, describe, paint_strip, stage_at, strip_height
from inspector.ui.formatting import count, one_line
from inspector.ui.theme import XS, M, S
from inspector.ui.widgets import (
    ElidedLabel,
    EmptyState,
    Label,
    hbox,
    panel,
    plain_caption,
    plain_tip,
    set_role,
    vbox,
)
from inspector.ui.workspace import Workspace

Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_WIDEST_STRIP = 640
_MOST_TOOLS = 200


def audit_section(review: Review, write: WriteAudit) -> QWidget:
    """For the event pane."""
    needed = QCheckBox(plain_caption(f"{one_line(write.tool, 32)} needs approval"))
    needed.setChecked(review.report is not None and write.tool in review.report.needs_approval)
    needed.toggled.connect(partial(review.set_needs_approval, write.tool))
    alarm = [Label(write.alarm.sentence, TONES[write.alarm.severity], wrap=True)] if write.alarm else []
    return panel(vbox(AuditStrip(write, review.workspace), *alarm, needed, spacing=XS))


class _Writes(QAbstractListModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.writes: list[WriteAudit] = []

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.writes)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        write = self.writes[index.row()]
        if role in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            text = "\n".join(
                (write.alarm.sentence if write.alarm else write.tool, *map(describe, write.stages))
            )
            return plain_tip(text) if role == Qt.ItemDataRole.ToolTipRole else text
        return write.tool if role == Qt.ItemDataRole.DisplayRole else None


class _Painter(QStyledItemDelegate):
    def __init__(self, view: "_WriteList") -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self._view.fontMetrics().height() + strip_height(self._view) + 2 * S + XS)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        write, area, colors = self._view.writes.writes[index.row()], option.rect, theme.colors()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, colors.selection)
        painter.fillRect(area.left(), area.bottom(), area.width(), 1, colors.border)
        line = area.adjusted(M, S, -M, 0)
        told = write.alarm.sentence.removeprefix(write.tool) if write.alarm else f"  {write.arguments}"
        tone = TONES[write.alarm.severity] if write.alarm else "muted"
        for text, bold, color in (
            (one_line(write.tool), True, colors.text),
            (told, False, theme.tone_color(tone)),
        ):
            painter.setFont(theme.font(bold=bold))
            painter.setPen(color)
            shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, Qt.TextFlag.TextSingleLine, shown)
            line.setLeft(line.left() + painter.fontMetrics().horizontalAdvance(shown))
        paint_strip(painter, self._view.strip_area(area), write, self._view.workspace.row)


class _WriteList(QListView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.writes = _Writes(self)
        self.setModel(self.writes)
        self.setItemDelegate(_Painter(self))
        self.setUniformItemSizes(True)
        self.setAccessibleName("Writes")
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        set_role(self, "bare")

    def strip_area(self, item: QRect) -> QRect:
        top = item.top() + self.fontMetrics().height() + 2 * S
        return QRect(item.left() + S, top, min(item.width() - 2 * S, _WIDEST_STRIP), strip_height(self))

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and self.workspace.row not in (rows := self.writes.writes[current.row()].rows):
            self.workspace.select(rows[0])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        point = event.position().toPoint()
        if (index := self.indexAt(point)).isValid():
            write, area = self.writes.writes[index.row()], self.strip_area(self.visualRect(index))
            row = stage_at(write, area, point.x()).row if area.contains(point) else None
            self.workspace.select(write.rows[0] if row is None else row)


class ApprovalsPane(QWidget):
    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self._summary = ElidedLabel(role="muted")
        self.tools_menu = QMenu(self)
        self.tools_menu.aboutToShow.connect(self._list_tools)
        choose = QPushButton("Tools that need approval  ")
        choose.setMenu(self.tools_menu)
        self.list = _WriteList(review.workspace)
        self._empty = EmptyState("", icon="approval")
        self._pages = QStackedLayout()
        self._pages.addWidget(self.list)
        self._pages.addWidget(self._empty)
        top = hbox(self._summary, choose)
        top.setStretch(0, 1)
        top.setContentsMargins(M, XS, S, XS)
        self.setLayout(vbox(panel(top, "strip"), self._pages, spacing=0))
        review.changed.connect(self._refresh)
        review.workspace.selection_changed.connect(self._follow_selection)
        self._refresh()

    def _refresh(self) -> None:
        report, model = self._review.report, self.list.writes
        model.beginResetModel()
        model.writes = report.audits if report else []
        model.endResetModel()
        self._places = {row: place for place, write in enumerate(model.writes) for row in write.rows}
        self._pages.setCurrentWidget(self.list if model.writes else self._empty)
        if report is None:
            self._empty.set("Reading the run…")
        else:
            self._empty.set(
                "No writes", report.error or "Nothing in this run looks like it changed anything."
            )
        alarms = sum(write.alarm is not None for write in model.writes)
        if not any(write.has_safeguards for write in model.writes):
            told = "This trace records no approvals."
        else:
            told = f"{alarms:,} with a problem." if alarms else "None has a problem."
        self._summary.setText(f"{count(len(model.writes), 'write')}. {told}" if model.writes else "")
        self._follow_selection()

    def _follow_selection(self) -> None:
        row = self._review.workspace.row
        if row is not None and row in self._places:
            self.list.setCurrentIndex(self.list.writes.index(self._places[row]))
        else:
            self.list.clearSelection()
        self.list.viewport().update()

    def _list_tools(self) -> None:
        run, needed = self._review.workspace.run, load_review_settings().needs_approval
        writes = [write.tool for write in self.list.writes.writes]
        tools = dict.fromkeys([*writes, *(run.summary.tools if run else ()), *sorted(needed)])
        self.tools_menu.clear()
        for tool in list(tools)[:_MOST_TOOLS]:
            action = self.tools_menu.addAction(plain_caption(one_line(tool, 60)))
            action.setCheckable(True)
            action.setChecked(tool in needed)
            action.toggled.connect(partial(self._review.set_needs_approval, tool))
        if not tools:
            self.tools_menu.addAction("This run calls no tools").setEnabled(False)
