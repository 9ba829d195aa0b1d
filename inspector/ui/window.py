"""The main window, and the places in it where features attach."""

import pkgutil
from collections.abc import Callable
from functools import partial
from importlib import import_module

from PySide6.QtCore import QByteArray, QSize, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QSplitter, QStackedWidget, QWidget

from inspector.host.errors import ThawpointError
from inspector.trace.source import Run
from inspector.ui import features, formatting, icons, theme
from inspector.ui.detail.pane import EventDetail, ExtraSection
from inspector.ui.menus import ContextActions
from inspector.ui.preferences import load_preferences, remember, remember_recent
from inspector.ui.runs.costs import Costs
from inspector.ui.runs.pane import RunList
from inspector.ui.runs.search import SearchBox, SearchResults
from inspector.ui.shell.bars import Bars, icon_button
from inspector.ui.shell.commands import Commands
from inspector.ui.shell.focus import move_focus
from inspector.ui.shell.header import RunHeaderBar
from inspector.ui.shell.progress import Progress
from inspector.ui.shell.stage import Stage, splitter
from inspector.ui.shell.welcome import Welcome
from inspector.ui.tasks import activity
from inspector.ui.timeline.pane import Timeline
from inspector.ui.widgets import (
    Banner,
    ElidedLabel,
    EmptyState,
    Label,
    Slot,
    panel,
    plain_tip,
    set_role,
    vbox,
)
from inspector.ui.workspace import Entry, Workspace

Build = Callable[[], QWidget]
_NOTICE_MILLISECONDS = 6000
_MOST_FAILURES_SHOWN = 3
_REMEMBERED_SPLITTERS = ("runs", "event", "timeline")


class MainWindow(QMainWindow):
    closing = Signal()

    def __init__(self) -> None:
        preferences = load_preferences()
        theme.signals()  # Sets the font that rows are measured by.
        formatting.set_time_zone(preferences.time_zone)
        super().__init__()
        self.workspace = workspace = Workspace(self)
        self.demo: Slot | None = None
        self.preference_pages: list[tuple[str, Build]] = []
        self.event_actions: ContextActions[[Run, int]] = ContextActions()
        self._needing_run: list[QAction] = []
        self._failures: list[str] = []
        self._failed_location = ""
        self._is_shut_down = False

        costs = Costs(self)
        self.commands = Commands(self)
        self.bars = Bars(self)
        self.runs = RunList(workspace, costs)
        self.header = RunHeaderBar(workspace, costs)
        self.detail = EventDetail(workspace, self.event_actions, self.commands.copy_event)
        self.stage = Stage(self.header, self.detail)
        self.welcome = Welcome(workspace.open)
        self.search_box = SearchBox()
        self.search_results: SearchResults | None = None
        self.problem_count = Label(role="muted")
        self.problem_count.setIndent(theme.S)
        self._arrange()

        self.commands.install()
        self.add_tab("timeline", "Timeline", partial(Timeline, workspace, self.event_actions))
        self.add_tab("conversation", "Conversation", self._build_conversation)
        self.show_tab("timeline")
        stepping = map(icon_button, (self.commands.previous_problem, self.commands.next_problem))
        self.bars.set_middle(self.search_box, None, self.problem_count, *stepping)

        self.search_box.wanted.connect(self._search)
        workspace.open_asked.connect(self.failure.hide)
        workspace.source_loaded.connect(self._on_loaded)
        workspace.open_failed.connect(self._on_open_failed)
        for signal in (workspace.sources_changed, workspace.run_changed):
            signal.connect(self._show_state)
        for module in pkgutil.iter_modules(features.__path__):
            import_module(f"{features.__name__}.{module.name}").install(self)
        self._show_state()
        self._restore_layout(preferences.layout)
        theme.apply(preferences.theme)  # Last, since Qt restyles a widget each time it changes parent.

    def add_tab(self, key: str, title: str, build: Build, *, wide: bool = False) -> None:
        """`build` is called when the tab is first shown. A wide tab takes the event pane's room too."""
        self.stage.add_tab(key, title, build, wide)
        number = len(self.stage.tabs)
        self.add_action(
            "View",
            title,
            partial(self.show_tab, key),
            shortcut=f"Ctrl+{number}",
            needs_run=True,
            order=number,
        )

    def show_tab(self, key: str) -> QWidget:
        return self.stage.show_tab(key)

    def add_bottom_pane(self, key: str, build: Build) -> None:
        self.stage.add_bottom_pane(key, build)

    def show_bottom_pane(self, key: str) -> QWidget:
        return self.stage.show_bottom_pane(key)

    def hide_bottom_pane(self) -> None:
        self.stage.hide_bottom_pane()

    @property
    def bottom_pane(self) -> str:
        return self.stage.bottom_pane

    def add_banner(self, widget: QWidget) -> None:
        self.header.add_banner(widget)

    def add_header_widget(self, widget: QWidget) -> None:
        self.header.add_widget(widget)

    def add_event_section(self, title: str, build: ExtraSection, *, top: bool = False) -> None:
        self.detail.extras.append((title, build, top))

    def set_finding_rows(self, rows: list[int]) -> None:
        """Events of the current run that count as problems though they did not fail."""
        self.workspace.flag(rows)

    def add_action(
        self,
        menu: str,
        text: str,
        slot: Slot,
        *,
        icon: str = "",
        shortcut: str = "",
        toolbar: str = "",
        needs_run: bool = False,
        order: int = 50,
    ) -> QAction:
        """`toolbar` is left, right or primary, for an action that has a button too."""
        action = QAction(text, self)
        action.triggered.connect(lambda: slot())
        action.setShortcut(QKeySequence(shortcut))
        if icon:
            action.setIcon(icons.icon(icon, icons.ON_BUTTON if toolbar == "primary" else ""))
            action.setIconVisibleInMenu(False)
        if needs_run:
            self._needing_run.append(action)
            action.setEnabled(self.workspace.run is not None)
        self.bars.add_to_menu(menu, action, order)
        if toolbar:
            action.setToolTip(plain_tip(text.rstrip("…") + f" ({shortcut})" * bool(shortcut)))
            self.bars.add_to_toolbar(toolbar, action, order)
        return action

    def add_event_action(
        self, text: str, slot: Callable[[Run, int], object], when: Callable[[Run, int], bool] | None = None
    ) -> None:
        self.event_actions.add(text, slot, when)

    def add_run_action(
        self, text: str, slot: Callable[[Run], object], when: Callable[[Run], bool] | None = None
    ) -> None:
        self.runs.run_actions.add(text, slot, when)

    def add_source_action(
        self, text: str, slot: Callable[[Entry], object], when: Callable[[Entry], bool] | None = None
    ) -> None:
        self.runs.source_actions.add(text, slot, when)

    def add_welcome_action(self, text: str, icon: str, slot: Slot) -> None:
        self.welcome.choices.append((text, icon, slot))

    def set_demo(self, slot: Slot) -> None:
        self.demo = slot
        self.welcome.choices.insert(1, ("Try the demo", "play", slot))
        self.add_action("Help", "Open the demo", slot)

    def add_preference_page(self, title: str, build: Build) -> None:
        """A page's `save()`, if it has one, is called on OK and may raise ThawpointError."""
        self.preference_pages.append((title, build))

    def notify(self, text: str) -> None:
        self.statusBar().showMessage(text, _NOTICE_MILLISECONDS)

    def show_manual(self, page: str = "") -> None:
        from inspector.ui.shell.help import Manual

        (self.findChild(Manual) or Manual(self)).show_page(page)

    def show_preferences(self) -> None:
        from inspector.ui.shell.preferences_dialog import PreferencesDialog

        dialog = PreferencesDialog(self)
        for show_times in (self.header.refresh, self.detail.refresh, self.runs.repaint_rows):
            dialog.accepted.connect(show_times)
        dialog.open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        data = event.mimeData()
        files = any(url.isLocalFile() for url in data.urls())
        if event.source() is None and (files or (data.hasText() and not data.hasUrls())):
            event.setDropAction(Qt.DropAction.CopyAction)  # A move would have the sender delete its file.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.setAccepted(self.commands.open_data(event.mimeData()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self.commands.paste()
        else:
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forward: bool) -> bool:
        move_focus(self, forward)
        return True

    def closeEvent(self, event: QCloseEvent) -> None:
        states = {name: part.saveState() for name, part in self._splitters().items() if part.isVisible()}
        states["window"] = self.saveGeometry()
        layout = {name: bytes(state.toBase64().data()).decode() for name, state in states.items()}
        remember(layout=load_preferences().layout | layout)
        self.shut_down()
        super().closeEvent(event)

    def leave(self) -> None:
        """Close, even with a dialog open."""
        self.close()
        QApplication.exit()

    def shut_down(self) -> None:
        """Stop all work and let go of every source."""
        if not self._is_shut_down:
            self._is_shut_down = True
            self.closing.emit()
            self.workspace.close_all()
            activity().cancel_all()

    def _arrange(self) -> None:
        self.setAcceptDrops(True)
        self.setWindowIcon(icons.icon("thawpoint"))
        self.failure = Banner(tone="danger", closable=True, wrap=True)
        self._retry = self.failure.add_button("Retry", lambda: self.workspace.open(self._failed_location))
        self.failure.role = "strip"
        self._waiting = EmptyState("", icon="file")
        self._side, self._middle, self._pages = QStackedWidget(), QStackedWidget(), QStackedWidget()
        self._side.addWidget(self.runs)
        self._side.setMinimumWidth(200)
        self._middle.addWidget(self._waiting)
        self._middle.addWidget(self.stage)
        set_role(self._middle, "surface")
        self._panes = splitter("runs", Qt.Orientation.Horizontal, self._side, self._middle, stretching=1)
        self._panes.setSizes([260, 1020])
        self._pages.addWidget(self._panes)
        self._pages.addWidget(self.welcome)
        self.setCentralWidget(panel(column := vbox(self.failure, self._pages, spacing=0)))
        column.setStretch(1, 1)
        self.progress = Progress()
        self.statusBar().setSizeGripEnabled(False)
        notice = ElidedLabel(role="muted")  # Qt's own message hugs the window's edge.
        notice.setContentsMargins(theme.M, 0, 0, 0)
        self.statusBar().messageChanged.connect(notice.setText)
        self.statusBar().addPermanentWidget(notice, 1)
        self.statusBar().addPermanentWidget(self.progress)
        self.progress.hide()

    def _build_conversation(self) -> QWidget:
        from inspector.ui.chat.pane import Conversation

        return Conversation(self.workspace, self.event_actions)

    def _splitters(self) -> dict[str, QSplitter]:
        return {name: part for name in _REMEMBERED_SPLITTERS if (part := self.findChild(QSplitter, name))}

    def _restore_layout(self, layout: dict[str, str]) -> None:
        states = {name: QByteArray.fromBase64(text.encode()) for name, text in layout.items()}
        if not self.restoreGeometry(states.get("window", QByteArray())):
            self.resize(self.screen().availableSize().boundedTo(QSize(1440, 900)))
        for name, part in self._splitters().items():
            if name in states:
                part.restoreState(states[name])

    def _show_state(self) -> None:
        if self._is_shut_down:  # The welcome page would be built on the way out.
            return
        run, entries = self.workspace.run, self.workspace.entries
        arriving = run is not None and self._middle.currentWidget() is not self.stage
        self._pages.setCurrentWidget(self._panes if entries or run else self.welcome)
        self._middle.setCurrentWidget(self.stage if run else self._waiting)
        if loading := next((entry for entry in entries if entry.loading), None):
            self._waiting.set(f"Opening {formatting.one_line(loading.label, 80)}…")
        else:
            self._waiting.set("No run to show", "Runs are listed on the left as soon as there are any.")
        for action in self._needing_run:
            action.setEnabled(run is not None)
        self.search_box.setEnabled(bool(entries))
        if not entries:
            self.search_box.clear()
        entry = self.workspace.current_entry
        self.setWindowTitle(f"{formatting.one_line(entry.label, 80)} – Thawpoint" if entry else "Thawpoint")
        if arriving and not self.search_box.text():
            self.show_tab(self.stage.tab).setFocus()

    def _search(self, text: str) -> None:
        if self.search_results is None:
            self.search_results = SearchResults(self.workspace, self.search_box)
            self._side.addWidget(self.search_results)
        self._side.setCurrentWidget(self.search_results if text else self.runs)
        self.search_results.search(text)
        self.workspace.look_for(text)

    def _on_loaded(self, entry: Entry) -> None:
        if entry.path:
            remember_recent(entry.location)
        if entry.location == self._failed_location:
            self.failure.hide()

    def _on_open_failed(self, location: str, error: ThawpointError) -> None:
        earlier = self._failures if not self.failure.isHidden() and location != self._failed_location else []
        self._failures = [*earlier, formatting.one_line(str(error), 600)][-_MOST_FAILURES_SHOWN:]
        self._failed_location = location
        self._retry.setVisible(bool(location))
        self.failure.set("\n".join(self._failures))
