"""The Checks tab: each check with its result in this run, and in the others."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QScrollArea, QSplitter, QWidget

from inspector.analysis.check_store import SavedCheck, delete_check, load_saved_checks, select_saved_checks
from inspector.analysis.checks import Check
from inspector.analysis.judging import Judgement
from inspector.host.errors import ThawpointError
from inspector.trace.source import Run
from inspector.ui.checks import book
from inspector.ui.checks.form import VERDICT_LOOKS, CheckDialog
from inspector.ui.checks.picker import judge_with_suggestions
from inspector.ui.checks.results import ResultsTable
from inspector.ui.findings.bar import next_row
from inspector.ui.formatting import count
from inspector.ui.tasks import Worker
from inspector.ui.theme import XS, M, S
from inspector.ui.widgets import Badge, Card, ElidedLabel, Label, button, hbox, panel, tool_button, vbox
from inspector.ui.workspace import Workspace

_MOST_SUGGESTIONS = 8
_INTRODUCTION = (
    "A check says what should be true of a run, such as “issue_refund is never called”. "
    "Repeat, Find cause and regression tests use checks to tell a good run from a bad one."
)


class ChecksPane(QWidget):
    def __init__(self, workspace: Workspace, listed_runs: Callable[[], list[Run]]) -> None:
        super().__init__()
        self._workspace, self._listed_runs = workspace, listed_runs
        self._worker = Worker(self)
        self._checks: list[Check] = []
        self._stale = True
        self._summary = ElidedLabel(role="muted")
        self._check_all = button("Check all runs", self._check_every_run)
        self._check_all.setToolTip("Hold every run in the list, and its replays, against these checks")
        top = hbox(self._summary, self._check_all, button("New check…", self._edit, icon="plus"))
        top.setStretch(0, 1)
        top.setContentsMargins(M, XS, S, XS)
        self._cards = QScrollArea(widgetResizable=True)
        self._cards.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._cards.setAccessibleName("Checks")
        self.results = ResultsTable(workspace)
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        halves.addWidget(self._cards)
        halves.addWidget(self.results)
        halves.setSizes([1000, 1400])
        column = vbox(panel(top, "strip"), halves, spacing=0)
        column.setStretch(1, 1)
        self.setLayout(column)
        for signal in (workspace.run_changed, workspace.run_updated, book.signals().changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._refresh()

    def _refresh(self) -> None:
        run = self._workspace.run
        self._stale = not self.isVisible()
        self._worker.cancel()
        self._cards.setEnabled(False)
        self._check_all.setEnabled(False)
        if run and not self._stale:
            self._summary.setText("Checking…")
            self._worker.start(
                partial(judge_with_suggestions, run), partial(self._show, run), failed=self._fail
            )

    def _fail(self, error: ThawpointError) -> None:
        self._summary.setText(str(error))

    def _show(self, run: Run, result: tuple[list[Judgement], list[Judgement]]) -> None:
        own, suggested = result
        saved = select_saved_checks(load_saved_checks(), run)
        cards: list[QWidget] = [] if own else [Label(_INTRODUCTION, "muted", wrap=True)]
        for number, judgement in enumerate(own, 1):
            entry = next((entry for entry, check in saved if check == judgement.check), None)
            cards.append(self._card(number, judgement, entry))
        if suggested:
            cards.append(Label("Suggested: checks that this run breaks", "caption"))
        for judgement in suggested[:_MOST_SUGGESTIONS]:
            add = button("Add…", partial(self._edit, judgement.check), "link", "plus")
            add.setAccessibleName(f"Add the check: {judgement.check.sentence}")
            line = hbox(add, ElidedLabel(judgement.check.sentence))
            line.setStretch(1, 1)
            cards.append(panel(line))
        self._cards.setWidget(panel(vbox(*cards, None, margin=M), "page"))
        self._cards.setEnabled(True)
        self._check_all.setEnabled(bool(own))
        self._checks = [judgement.check for judgement in own]
        self.results.keep_if_about(self._checks)
        verdicts = Counter(judgement.verdict for judgement in own)
        tally = ", ".join(
            f"{number} {verdict.replace('holds', 'held')}" for verdict, number in verdicts.items()
        )
        self._summary.setText(f"{count(len(own), 'check')}: {tally}." if own else "No checks yet.")

    def _delete(self, entry: SavedCheck) -> None:
        delete_check(entry)
        book.signals().changed.emit()

    def _card(self, number: int, judgement: Judgement, entry: SavedCheck | None) -> QWidget:
        word, tone, _ = VERDICT_LOOKS[judgement.verdict]
        texts = vbox(
            Label(f"{number}. {judgement.check.sentence}", "heading", wrap=True),
            Label(judgement.sentence, "muted", wrap=True),
            spacing=2,
        )
        line = hbox(texts, Badge(word, tone), margin=S, spacing=XS)
        line.setStretch(0, 1)
        show = tool_button("target", "Show the events", partial(self._select_next, judgement.rows))
        show.setEnabled(bool(judgement.rows))
        line.addWidget(show)
        if entry:
            line.addWidget(tool_button("edit", "Edit the check", partial(self._edit, judgement.check, entry)))
            line.addWidget(tool_button("trash", "Delete the check", partial(self._delete, entry)))
        else:
            line.addWidget(Badge("From the case file"))
        card = Card()
        card.setLayout(line)
        return card

    def _select_next(self, rows: tuple[int, ...]) -> None:
        self._workspace.select(next_row(rows, self._workspace.row))

    def _edit(self, check: Check | None = None, entry: SavedCheck | None = None) -> None:
        if run := self._workspace.run:
            CheckDialog(run, self, check, entry).open()

    def _check_every_run(self) -> None:
        runs = [each for run in self._listed_runs() for each in (run, *self._workspace.replays_of(run.id))]
        self.results.check(self._checks, list({(id(run.source), run.id): run for run in runs}.values()))
