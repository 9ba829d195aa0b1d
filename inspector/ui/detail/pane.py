"""The event pane."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QScrollArea, QStackedWidget, QToolButton, QWidget

from inspector.host.errors import ThawpointError
from inspector.trace.events import Event, Origin, Status
from inspector.trace.search import Seeker
from inspector.trace.source import Run
from inspector.ui import formatting, icons, theme
from inspector.ui.detail.column import Column, Item, Piece
from inspector.ui.detail.sections import Section, closing_sections, match_notice, notices, sections
from inspector.ui.json_tree import JsonTree
from inspector.ui.menus import ContextActions
from inspector.ui.tasks import Job, Worker
from inspector.ui.text_view import TextView
from inspector.ui.theme import XS, M, S
from inspector.ui.widgets import (
    Badge,
    ElidedLabel,
    EmptyState,
    Glyph,
    finish_layouts,
    hbox,
    panel,
    plain_caption,
    set_role,
    tool_button,
    vbox,
)
from inspector.ui.workspace import Workspace

ExtraSection = Callable[[Run, int, Event], QWidget | None]


class _Fold(QWidget):
    """A heading that hides or shows its section."""

    toggled = Signal(QWidget)

    def __init__(self, folded: dict[str, bool]) -> None:
        super().__init__()
        self._folded = folded
        self._section: Section | None = None
        self._is_built = False
        self._toggle = QToolButton()
        self._toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._toggle.setIconSize(QSize(M, M))
        self._toggle.clicked.connect(self._on_toggled)
        set_role(self._toggle, "section")
        self._note = ElidedLabel(role="caption")
        self._body = Column()
        self._box = vbox(hbox(self._toggle, self._note, None, spacing=XS), self._body, spacing=XS)
        self.setLayout(self._box)

    def show_section(self, section: Section) -> None:
        self._section, self._is_built = section, False
        self._box.setEnabled(False)
        self._toggle.setText(plain_caption(section.title))
        self._note.setText(formatting.one_line(section.note))
        self._set_open(section, not self._folded.get(section.title, section.folded))
        if not self._is_built:
            self._body.clear()
        self._box.setEnabled(True)
        self._box.invalidate()

    def clear(self) -> None:
        self._section = None
        self._note.clear()
        self._body.clear()

    def _on_toggled(self) -> None:
        if self._section:
            self._set_open(self._section, self._body.isHidden())
            self._folded[self._section.title] = self._body.isHidden()
            self.toggled.emit(self._body)
            finish_layouts()

    def _set_open(self, section: Section, is_open: bool) -> None:
        self._toggle.setIcon(icons.icon("chevron-down" if is_open else "chevron-right"))
        self._toggle.setAccessibleDescription("Unfolded" if is_open else "Folded")
        if is_open and not self._is_built:
            self._is_built = True
            self._body.fill([section.build()])
        self._body.setVisible(is_open)


class _Scroll(QScrollArea):
    """Keeps room for its bar, so that text is not wrapped again whenever the bar comes or goes."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Event details")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().rangeChanged.connect(self._show_need)
        self._show_need()

    def _show_need(self) -> None:
        self.verticalScrollBar().setEnabled(self.verticalScrollBar().maximum() > 0)


class EventDetail(QStackedWidget):
    def __init__(
        self,
        workspace: Workspace,
        event_actions: ContextActions[[Run, int]],
        copy: Callable[[Run, int], None],
    ) -> None:
        super().__init__()
        self.extras: list[tuple[str, ExtraSection, bool]] = []  # Title, builder, and whether it leads.
        self.shown: tuple[Run, int, Event] | None = None
        self._workspace = workspace
        self._event_actions = event_actions
        self._copy = copy
        self._worker = Worker(self)
        self._folded: dict[str, bool] = {}  # The user's choices, by title, kept from event to event.

        self._glyph = Glyph()
        self.title = ElidedLabel(role="heading")
        self._status, self._origin = Badge(), Badge()
        self._facts = ElidedLabel(role="caption")
        self._more = tool_button("more", "More actions for this event", self._show_menu)
        copy_button = tool_button("copy", "Copy this event", self._copy_shown)
        first = hbox(
            self._glyph,
            self.title,
            self._status,
            self._origin,
            None,
            hbox(copy_button, self._more, spacing=0),
            spacing=XS + 2,
        )
        head = panel(vbox(first, self._facts, spacing=0), "strip")
        head.setContentsMargins(M, XS, S, S - 2)
        self._scroll = _Scroll()
        self._notices, self._folds = Column(), Column()
        self._body = panel(vbox(self._notices, self._folds, None), "page")
        self._body.setContentsMargins(M, M, XS, M)
        self._body.setMinimumWidth(1)  # Or one wide part would push the ends of all lines out of view.
        self._scroll.setWidget(self._body)
        self._empty = EmptyState(
            "No event selected", "Choose an event to see what went in and what came out."
        )
        self._retry = self._empty.add_button("Retry", self.refresh)
        self._page = panel(vbox(head, self._scroll, spacing=0))
        self.addWidget(self._empty)
        self.addWidget(self._page)
        self.setMinimumWidth(260)

        workspace.selection_changed.connect(self.refresh)
        workspace.run_updated.connect(self.refresh)
        workspace.sought_changed.connect(self._mark_again)

    def refresh(self) -> None:
        def read(job: Job) -> tuple[Event, str | None]:
            assert run is not None and row is not None
            event = run.event(row)
            return event, Seeker(sought).excerpt(event) if sought else None

        run, row, sought = self._workspace.run, self._workspace.row, self._workspace.sought
        if run is None or row is None:
            self._worker.cancel()
            self._show_nothing("No event selected", "Choose an event to see what went in and what came out.")
        else:
            self._worker.start(read, lambda read: self._show(run, row, *read), failed=self._on_failed)

    def _mark_again(self) -> None:
        self.shown = None
        self.refresh()

    def _mark(self, part: QWidget) -> bool:
        """Whether what is sought is on show in it."""
        if not (sought := self._workspace.sought):
            return False
        views = (part, *part.findChildren(TextView), *part.findChildren(JsonTree))
        shown = (view for view in views if view is part or view.isVisibleTo(part))
        return sum(view.highlight(sought) for view in shown if isinstance(view, TextView | JsonTree)) > 0

    def _on_failed(self, error: ThawpointError) -> None:
        self._show_nothing("This event cannot be read", str(error))

    def _show_nothing(self, title: str, text: str) -> None:
        self.shown = None
        self._fill([], [])
        self._empty.set(title, text)
        self._retry.setVisible(self._workspace.row is not None)
        self.setCurrentWidget(self._empty)

    def _show(self, run: Run, row: int, event: Event, match: str | None) -> None:
        before, self.shown = self.shown, (run, row, event)
        if before and before[0] is not run and before[0].id == run.id and before[1:] == (row, event):
            return  # The run grew elsewhere: keep the reader's place.
        self._show_head(event)
        extras = [(title, build(run, row, event), leads) for title, build, leads in self.extras]
        given = [
            (Section(title, partial(_itself, part)), part, leads) for title, part, leads in extras if part
        ]
        parts = (
            *(section for section, _, leads in given if leads),
            *sections(event),
            *(section for section, _, leads in given if not leads),
            *closing_sections(run, event),
        )
        remarks = list(notices(event))
        self._fill(remarks, parts)
        if not self._mark(self._body) and match and self._workspace.sought not in event.name.lower():
            self._notices.fill([match_notice(match)], keep=len(remarks))
            self._notices.show()
            self._mark(self._notices)
        if not before or before[1] != row or before[0].id != run.id:
            self._scroll.verticalScrollBar().setValue(0)
        self.setCurrentWidget(self._page)
        finish_layouts()

    def _fill(self, remarks: list[Item], parts: Sequence[Section]) -> None:
        self._notices.fill(remarks)
        self._notices.setVisible(bool(remarks))
        self._folds.fill(Piece(self._new_fold, partial(_Fold.show_section, section=part)) for part in parts)

    def _new_fold(self) -> _Fold:
        fold = _Fold(self._folded)
        fold.toggled.connect(self._mark)
        return fold

    def _show_head(self, event: Event) -> None:
        kind = formatting.KIND_NAMES[event.kind]
        self._glyph.set(event.kind.name.lower(), theme.kind_tone(event.kind))
        self.title.setText(formatting.one_line(event.name) or kind)
        self._status.set(
            formatting.STATUS_NAMES[event.status], formatting.STATUS_TONES.get(event.status, "neutral")
        )
        self._status.setVisible(event.status is not Status.OK)
        self._origin.set(
            formatting.ORIGIN_NAMES[event.origin], formatting.ORIGIN_TONES.get(event.origin, "neutral")
        )
        self._origin.setVisible(event.origin is not Origin.NONE)
        took = event.end - event.start if event.start is not None and event.end is not None else 0
        tokens = event.call.usage.input + event.call.usage.output if event.call else 0
        facts = (
            kind,
            formatting.duration(took) if took > 0 else "",
            formatting.count(tokens, "token") if tokens else "",
            formatting.moment(event.start, exact=True),
        )
        self._facts.setText(" · ".join(filter(None, facts)))

    def _copy_shown(self) -> None:
        if self.shown:
            self._copy(*self.shown[:2])

    def _show_menu(self) -> None:
        if self.shown:
            menu = self._event_actions.menu(self, *self.shown[:2])
            menu.popup(self._more.mapToGlobal(self._more.rect().bottomLeft()))


def _itself(widget: QWidget) -> QWidget:
    return widget
