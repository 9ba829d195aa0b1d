"""The Diff tab, and Compare."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from inspector.trace.source import Run
from inspector.ui.formatting import run_title
from inspector.ui.tasks import Job, Worker
from inspector.ui.widgets import show_message
from inspector.ui.window import MainWindow

if TYPE_CHECKING:
    from inspector.ui.diff.pane import DiffPane

TAB = "diff"
WITH_GOOD_RUN = "Compare with the nearest good run"
_SEEKER = "good-run-seeker"


def install(window: MainWindow) -> None:
    workspace, with_good_run = window.workspace, partial(compare_with_good_run, window)
    Worker(window).setObjectName(_SEEKER)

    def build() -> QWidget:
        from inspector.ui.diff.pane import DiffPane

        return DiffPane(
            window, {"Compare with…": partial(_choose_other, window), WITH_GOOD_RUN: with_good_run}
        )

    def compare() -> None:
        selected = window.runs.selected_runs()
        if len(selected) == 2:
            show_diff(window, selected[0], selected[1])
        else:
            _choose_other(window)

    def is_another(run: Run) -> bool:
        return workspace.run is not None and (run.source, run.id) != (workspace.run.source, workspace.run.id)

    def compare_with_open(run: Run) -> None:
        if workspace.run:
            show_diff(window, workspace.run, run)

    def forget_other() -> None:
        if workspace.compared:
            workspace.compare(None)

    def warm_up() -> None:
        """Importing is a third of the time that the first diff holds up the window."""
        loader = Worker(window, background=True, patient=True)
        loader.start(lambda job: import_module("inspector.analysis.diff.runs"), lambda _: None)

    window.add_tab(TAB, "Diff", build, wide=True)
    action = window.add_action(
        "Run",
        "Compare with…",
        compare,
        icon="compare",
        shortcut="Ctrl+D",
        toolbar="right",
        needs_run=True,
        order=20,
    )
    action.setIconText("Compare")
    window.add_action("Run", WITH_GOOD_RUN, with_good_run, needs_run=True, order=60)
    window.add_run_action("Compare with the open run", compare_with_open, is_another)
    window.add_run_action(WITH_GOOD_RUN, with_good_run)
    workspace.run_changed.connect(forget_other)
    workspace.source_loaded.connect(warm_up, Qt.ConnectionType.SingleShotConnection)


def show_diff(
    window: MainWindow, left: Run, right: Run, row: int | None = None, *, calls_first: bool = False
) -> None:
    """Opens on `row` of the right run, or else on the first difference."""
    workspace = window.workspace
    shown, other = (right, left) if right.header.replay_of == left.id else (left, right)
    if not workspace.run or (workspace.run.source, workspace.run.id) != (shown.source, shown.id):
        workspace.show_run(shown)
    workspace.compare(other)
    cast("DiffPane", window.show_tab(TAB)).open_on(row, calls_first=calls_first)


def compare_with_good_run(window: MainWindow, run: Run | None = None) -> None:
    bad, seeker = run or window.workspace.run, window.findChild(Worker, _SEEKER)
    sources = [entry.source for entry in window.workspace.entries if entry.source]
    if not (bad and seeker):
        return

    def seek(job: Job) -> Run | None:
        from inspector.ui.findings.runs import nearest_among

        return nearest_among(bad, sources, job)

    def show(good: Run | None) -> None:
        if good:
            show_diff(window, bad, good, calls_first=True)
            window.notify(f"The nearest good run, on the right, is {run_title(good.summary)}.")
        else:
            advice = "Open a trace of the same agent doing its job well, then try again."
            show_message(window, "No open run is both good and like this one.", advice, "info")

    seeker.start(seek, show, label="Looking for a good run…")


def _choose_other(window: MainWindow) -> None:
    from inspector.ui.diff.picker import RunPicker

    if run := window.workspace.run:
        RunPicker(window, run, partial(show_diff, window, run), partial(compare_with_good_run, window)).open()
