"""The Diff tab: the current run beside its original, its newest replay, or the run that the user chose."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QMenu, QSplitter, QStackedWidget

from inspector.analysis.diff.result import RunDiff, State
from inspector.analysis.diff.rules import DEFAULT_RULES, Rule, load_rules
from inspector.analysis.diff.runs import diff_runs
from inspector.host.errors import ThawpointError
from inspector.trace.source import Run
from inspector.ui import formatting
from inspector.ui.clipboard import copy_text
from inspector.ui.diff.bar import DiffBar
from inspector.ui.diff.columns import Columns
from inspector.ui.diff.fields import plain
from inspector.ui.diff.headings import Headings
from inspector.ui.diff.lines import View
from inspector.ui.diff.payloads import Payloads
from inspector.ui.diff.rows import PairRows
from inspector.ui.diff.strips import Overview, Timelines
from inspector.ui.findings.review import giving_way
from inspector.ui.formatting import one_line
from inspector.ui.tasks import Job, Worker, activity
from inspector.ui.text_view import TextReader
from inspector.ui.widgets import Banner, EmptyState, hbox, panel, plain_caption, vbox
from inspector.ui.window import MainWindow

_WORTH_A_PROGRESS_BAR = 2000  # Events.
_MOST_IGNORE_OFFERS = 5


class DiffPane(QStackedWidget):
    def __init__(self, window: MainWindow, offers: Mapping[str, Callable[[], object]]) -> None:
        """`offers` are the ways to get a second run."""
        super().__init__()
        self._window, self._workspace = window, window.workspace
        self._columns: Columns | None = None
        self.selected: int | None = None
        self._wanted: tuple[Run, Run] | None = None  # The runs of the diff that is shown, or on its way.
        self._wanted_row: int | None = None
        self._calls_first = False
        self._moved = self._swapped = False  # By the user.
        self._worker = Worker(self)
        self._soon = QTimer(self, singleShot=True)  # Several signals announce one change.
        self._build(offers)
        self._soon.timeout.connect(self._follow)
        self._worker.cancelled.connect(self._on_cancelled)
        workspace = self._workspace
        for changed in (
            workspace.run_changed,
            workspace.run_updated,
            workspace.compared_changed,
            workspace.replays_changed,
        ):
            changed.connect(self._follow_soon)

    @property
    def diff(self) -> RunDiff | None:
        return self._columns.diff if self._columns else None

    def _build(self, offers: Mapping[str, Callable[[], object]]) -> None:
        self.empty = EmptyState("", icon="compare")
        self._offers = [self.empty.add_button(text, slot) for text, slot in offers.items()]
        self.bar = DiffBar(self.edit_rules)
        self.warnings = Banner()
        self.warnings.add_button("Details", self._show_warnings)
        self.timelines, self.overview = Timelines(), Overview()
        self.headings, self.rows, self.payloads = Headings(self._swap), PairRows(), Payloads()
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=3)
        splitter.addWidget(self.rows)
        splitter.addWidget(self.payloads)
        splitter.setSizes([3000, 2000])
        sides = hbox(vbox(self.headings, splitter, spacing=0), self.overview, spacing=0)
        self._page = panel(vbox(self.bar, self.warnings, self.timelines, sides, spacing=0), "surface")
        self.addWidget(self.empty)
        self.addWidget(self._page)
        for picker in (self.bar, self.rows, self.overview, self.timelines):
            picker.picked.connect(self._pick)
        self.rows.event_wanted.connect(self._show_event)
        self.rows.menu_wanted.connect(self._show_menu)
        self.bar.views.currentIndexChanged.connect(self._on_view_chosen)
        for keys, direction in (("Alt+Up", -1), ("Alt+Down", 1)):
            QShortcut(QKeySequence(keys), self).activated.connect(partial(self.bar.step, direction))

    def open_on(self, row: int | None, *, calls_first: bool = False) -> None:
        """A row of the right run, or else the first difference: with `calls_first`, among tool calls."""
        self._wanted_row, self._moved, self._calls_first = row, False, calls_first
        if self._swapped:
            self._swapped, self._wanted = False, None
        self._follow()
        if self._columns and not self._worker.busy:
            self._show(self._columns, "")

    def edit_rules(self, new: Rule | None = None) -> None:
        from inspector.ui.diff.rules_dialog import RulesDialog

        try:
            rules = load_rules()
        except ThawpointError:
            rules = DEFAULT_RULES  # Saving these mends the file.
        RulesDialog(self, rules, self._compare_again, new).open()

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_soon()

    def _follow_soon(self) -> None:
        self._soon.start(0)

    def _runs(self) -> tuple[Run, Run] | None:
        workspace = self._workspace
        if not (run := workspace.run):
            return None
        other = (
            workspace.compared
            or workspace.original_of(run)
            or next(reversed(workspace.replays_of(run.id)), None)
        )
        if other is None:
            return None
        return (other, run) if run.header.replay_of == other.id else (run, other)

    def _follow(self) -> None:
        runs, before = self._runs(), self._wanted
        same_runs = bool(runs and before and [run.id for run in runs] == [run.id for run in before])
        if runs is None or not (same_runs or self.isVisible()):
            self._worker.cancel()
            self._wanted = None
            self._show_empty("Nothing to compare yet", "Replay this run, or choose any other run.")
            return
        if not self.isVisible():
            return
        if before and same_runs:
            if self._worker.busy:  # A growing replay must not keep calling off its own diff.
                return
            if all(
                new.source is old.source and new.summary == old.summary
                for new, old in zip(runs, before, strict=True)
            ):
                return
        else:
            self._moved = self._swapped = False
        self._wanted = runs
        if not same_runs:
            self._show_empty("Comparing…", "", waiting=True)
            if self.bar.view is View.CALLS:
                self._set_view(View.DIFFERENCES)
        self._compare_again()

    def _compare_again(self) -> None:
        if not self._wanted:
            return
        left, right = self._wanted[:: -1 if self._swapped else 1]

        def compare(job: Job) -> tuple[Columns, str]:
            pause = giving_way(job)

            def progress(share: float) -> None:
                pause()
                activity().hurry()  # Or the findings would take half of the time.
                job.progress(share)

            try:
                rules, problem = load_rules(), ""
            except ThawpointError as error:
                rules, problem = DEFAULT_RULES, f"{error} The default rules are used."
            diff = diff_runs(left, right, rules, progress)
            _ = diff.first, diff.first_lasting  # These read payloads.
            return Columns(diff), problem

        long = left.summary.events + right.summary.events > _WORTH_A_PROGRESS_BAR
        self._worker.start(
            compare,
            lambda result: self._show(*result),
            failed=lambda error: self._show_empty("These runs cannot be compared", str(error)),
            label="Comparing…" * long,
        )

    def _on_cancelled(self) -> None:
        if not self._worker.busy and not self.diff:
            self._wanted = None
            self._show_empty("The comparison was cancelled", "")

    def _show_empty(self, title: str, text: str, *, waiting: bool = False) -> None:
        self._columns = self.selected = None
        for part in (self.bar, self.rows, self.timelines, self.overview, self.payloads):
            part.forget()  # A diff of large runs is large, and keeps their files open.
        for offer in self._offers:
            offer.setVisible(not waiting)
        self.empty.set(title, text)
        self.setCurrentWidget(self.empty)

    def _show(self, columns: Columns, problem: str) -> None:
        kept = self.selected if self._moved else None
        self._columns, diff = columns, columns.diff
        self.setCurrentWidget(self._page)
        self.headings.show_runs(diff)
        prefix = f"{len(diff.warnings):,} warnings. " if len(diff.warnings) > 1 else ""
        self.warnings.set(prefix + one_line(diff.warnings[0], 1000) if diff.warnings else "")
        if self._calls_first and columns.different_calls:
            self._set_view(View.CALLS)
        self._calls_first = False
        self._show_view()
        for strip in (self.timelines, self.overview):
            strip.show_columns(columns)
        if kept is None:
            self._select_opening(columns)
        else:
            self.select(min(kept, len(diff.pairs) - 1))
        if problem:
            self._window.notify(problem)
        self._follow_soon()

    def _show_warnings(self) -> None:
        if self.diff:
            TextReader(self, "\n\n".join(self.diff.warnings), mono=False, title="Warnings").open()

    def _select_opening(self, columns: Columns) -> None:
        diff = columns.diff
        index = None if self._wanted_row is None else diff.index_of(1, self._wanted_row)
        self._moved, self._wanted_row = index is not None, None
        if self.bar.view is View.CALLS:
            first = next(iter(columns.different_calls or columns.calls), len(diff.pairs) - 1)
        else:
            first = diff.first.index if diff.first else 1
        self.select(index or first)

    def select(self, index: int) -> None:
        if not (diff := self.diff):
            return
        self.selected = index
        self.rows.select_pair(index)
        self.payloads.show_pair(diff, index)
        for strip in (self.timelines, self.overview):
            strip.select(index)
        self.bar.select(index)

    def _pick(self, index: int) -> None:
        """The other tabs follow what the user picks here."""
        self._moved = True
        self.select(index)
        if self.diff and (run := self._workspace.run):
            pair = self.diff.pairs[index]
            for own, row in zip(self.diff.runs, (pair.left, pair.right), strict=True):
                if row is not None and own.source is run.source and own.id == run.id:
                    self._workspace.select(row)

    def _set_view(self, view: View) -> None:
        with QSignalBlocker(self.bar.views):
            self.bar.views.setCurrentText(view)

    def _show_view(self) -> None:
        if self._columns:
            self.bar.show_columns(self._columns)
            self.rows.show_columns(self._columns, self.bar.view)

    def _on_view_chosen(self) -> None:
        self._show_view()
        if self.bar.view is View.CALLS and self._columns and self.selected not in self._columns.calls:
            self._select_opening(self._columns)
        elif self.selected is not None:
            self.select(self.selected)

    def _swap(self) -> None:
        self._swapped, self._moved = not self._swapped, False
        self._compare_again()

    def _show_event(self, side: int, index: int) -> None:
        if (
            self.diff
            and (row := (self.diff.pairs[index].left, self.diff.pairs[index].right)[side]) is not None
        ):
            run, other = self.diff.runs[side], self.diff.runs[1 - side]
            self._workspace.show_run(run, row)
            self._workspace.compare(other)
            self._window.show_tab("timeline")

    def _show_menu(self, line: int, at: QPoint) -> None:
        if not (diff := self.diff) or (index := self.rows.pair_at(line)) is None:
            return
        pair, menu = diff.pairs[index], QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for side, row in enumerate((pair.left, pair.right)):
            if row is not None:
                menu.addAction(f"Show in the {diff.names[side]}", partial(self._show_event, side, index))
        if pair.state.differs:
            menu.addAction("Copy this difference", partial(self._copy, diff, index))
        if pair.state is State.CHANGED and index == self.selected:
            menu.addSeparator()
            changed = (change.path for change in self.payloads.changes if change.counts)
            names = dict.fromkeys(".".join(key for key in path if isinstance(key, str)) for path in changed)
            for name in list(names)[:_MOST_IGNORE_OFFERS]:
                field = name.removeprefix("result.")
                rule = Rule(f"{field} of {pair.boundary}", pair.boundary, name)
                menu.addAction(
                    plain_caption(f"Ignore {formatting.one_line(field, 60)}…"), partial(self.edit_rules, rule)
                )
        menu.popup(at)

    def _copy(self, diff: RunDiff, index: int) -> None:
        """Whole values, since the redactor would not know one that was cut short."""
        changes = (
            [change for change in self.payloads.changes if change.counts] if index == self.selected else []
        )
        copy_text(f"{diff.pairs[index].boundary}\n{plain(changes)}")
