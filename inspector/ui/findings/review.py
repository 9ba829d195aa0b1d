"""The current run's findings and approval audit, worked out in the background."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from msgspec import Struct
from PySide6.QtCore import QObject, Signal

from inspector.host.errors import ThawpointError
from inspector.trace.runs import RunSummary
from inspector.trace.source import Run, Source
from inspector.ui.checks import book
from inspector.ui.tasks import Job, Worker
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    from inspector.analysis.audit import WriteAudit
    from inspector.analysis.finding import Finding
    from inspector.analysis.review import ReviewSettings

_SLICE_SECONDS = 0.02
_LONGEST_WAIT_SECONDS = 0.2
_LARGE = 2000  # Events. Fewer are read again, or compared, at once.
_MOST_HASHED = 250_000  # More would fill the memory for a diff that may never be asked for.


def giving_way(job: Job) -> Callable[[], None]:
    """A pause for long analysis. It waits for the window to catch up, since both want Python's one lock."""
    resumed = time.monotonic()

    def pause() -> None:
        nonlocal resumed
        if time.monotonic() - resumed > _SLICE_SECONDS:
            caught_up = threading.Event()
            job.post(caught_up.set)
            caught_up.wait(0 if job.cancelled else _LONGEST_WAIT_SECONDS)
            resumed = time.monotonic()
        job.check()

    return pause


class Report(Struct):
    findings: "list[Finding]" = []
    finding_at: "dict[int, Finding]" = {}  # By its first event. The audit tells of approvals by itself.
    audits: "list[WriteAudit]" = []
    audit_at: "dict[int, WriteAudit]" = {}  # By the row of any of its events.
    settings: "ReviewSettings | None" = None
    error: str = ""

    @property
    def needs_approval(self) -> frozenset[str]:
        return self.settings.needs_approval if self.settings else frozenset()


class Review(QObject):
    """`report` is None until the current run has been read."""

    changed = Signal()
    progressed = Signal(float)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.report: Report | None = None
        # Each source's latest, since one goes back and forth between the two runs of a diff.
        self._latest: WeakKeyDictionary[Source, tuple[RunSummary, Report]] = WeakKeyDictionary()
        self._worker = Worker(self, patient=True)
        self._worker.progressed.connect(self.progressed)
        self._hasher = Worker(self, background=True, patient=True)
        workspace.run_changed.connect(self._restart)
        workspace.run_updated.connect(self._on_run_updated)
        workspace.source_loaded.connect(self._on_source_loaded)
        book.signals().changed.connect(self._on_settings_changed)

    def set_needs_approval(self, tool: str, needed: bool) -> None:
        from inspector.analysis.review import save_needs_approval

        save_needs_approval(tool, needed)
        self._on_settings_changed()

    def _on_settings_changed(self) -> None:
        self._latest.clear()
        self._start()

    def _restart(self) -> None:
        self._worker.cancel()
        run = self.workspace.run
        summary, report = self._latest.get(run.source, (None, None)) if run else (None, None)
        self.report = None
        if run and report and summary == run.summary:
            self._show(run, report)
        else:
            self.changed.emit()
            self._start()

    def _on_run_updated(self) -> None:
        """A run that keeps growing is read again when the reading under way ends, or none would ever end."""
        if not self._worker.busy:
            self._start()

    def _on_source_loaded(self) -> None:
        if self.report is None:
            self._on_run_updated()

    def _start(self) -> None:
        run = self.workspace.run
        entry = run and self.workspace.entry_of(run.source)
        # Half a file would give false findings, and slow the reading of the rest.
        if run and not (entry and entry.loading and not entry.following):
            self._worker.start(
                partial(_review, run), partial(self._show, run), failed=partial(self._fail, run)
            )

    def _show(self, run: Run, report: Report) -> None:
        current = self.workspace.run
        if current is run or (current and _only_grew(run, current)):
            self.report = report
            self.changed.emit()
        if current is not run:
            self._start()
        elif run.summary.events >= _LARGE and not report.error:
            self._latest[run.source] = run.summary, report
            if run.summary.events <= _MOST_HASHED:
                self._hasher.start(partial(_hash_steps, run), lambda _: None, failed=lambda _: None)

    def _fail(self, run: Run, error: ThawpointError) -> None:
        self._show(run, Report(error=str(error)))


def _only_grew(old: Run, new: Run) -> bool:
    count = len(old.skeleton)
    return count <= len(new.skeleton) and bool((new.skeleton["start"][:count] == old.skeleton["start"]).all())


def _hash_steps(run: Run, job: Job) -> None:
    """A diff with a run that was recorded otherwise builds every event, so that is done beforehand."""
    from inspector.analysis.diff.digests import digest_whole

    pause = giving_way(job)
    digest_whole(run, lambda share: pause())


def _review(run: Run, job: Job) -> Report:
    from inspector.analysis.review import load_review_settings, review_run
    from inspector.analysis.steps import read_run

    settings = load_review_settings()
    reading = read_run(run, giving_way(job), job.progress)
    findings, occurrences, audits = review_run(reading, settings)
    audit_at = {row: write for write in audits for row in write.rows}
    finding_at = {
        found.rows[0]: found for found in reversed(occurrences) if found.rows and found.rule != "approval"
    }
    reading.dismantle()
    return Report(findings, finding_at, audits, audit_at, settings)
