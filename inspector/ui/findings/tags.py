"""Marks the runs in the list that look fine, but have a serious finding."""

from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakSet

from PySide6.QtCore import QObject, Signal

from inspector.trace.query import RunQuery
from inspector.trace.runs import RunStatus, RunSummary
from inspector.trace.source import Run, Source
from inspector.ui.findings.review import Review, giving_way
from inspector.ui.tasks import Job, Worker

if TYPE_CHECKING:
    from inspector.analysis.review import ReviewSettings

_MOST_RUNS = 200
_MOST_EVENTS = 5000


class ProblemTags(QObject):
    """A small source is read through unasked. In a larger one, a run is marked once it has been opened."""

    changed = Signal()

    def __init__(self, review: Review) -> None:
        super().__init__(review)
        self._review = review
        self._troubled: WeakKeyDictionary[Source, set[str]] = WeakKeyDictionary()
        self._worker = Worker(self, patient=True)
        self._swept: WeakSet[Source] = WeakSet()
        self._settings: ReviewSettings | None = None
        review.changed.connect(self._on_report)

    def text_of(self, source: Source, summary: RunSummary) -> str | tuple[str, str]:
        fine = summary.status is RunStatus.OK
        return ("Problem", "danger") if fine and summary.id in self._troubled.get(source, ()) else ""

    def _on_report(self) -> None:
        run, report = self._review.workspace.run, self._review.report
        if run is None or report is None or report.error:
            return
        if report.settings != self._settings:
            self._settings = report.settings
            self._troubled.clear()
            self._swept.clear()
        self._note(run.source, {run.id: any(found.severity == "problem" for found in report.findings)})
        if run.source not in self._swept:
            self._worker.start(
                partial(_sweep, run), partial(self._on_swept, run.source), failed=lambda error: None
            )

    def _on_swept(self, source: Source, troubled: dict[str, bool]) -> None:
        self._swept.add(source)
        self._note(source, troubled)

    def _note(self, source: Source, troubled: dict[str, bool]) -> None:
        kept = self._troubled.get(source, set()) - troubled.keys()
        self._troubled[source] = kept | {run_id for run_id, bad in troubled.items() if bad}
        self.changed.emit()


def _sweep(current: Run, job: Job) -> dict[str, bool]:
    from inspector.analysis.finding import Severity
    from inspector.analysis.review import compute_findings, load_review_settings

    source = current.source
    fine = source.runs(RunQuery(statuses=frozenset({RunStatus.OK}), limit=_MOST_RUNS + 1))
    if len(fine) > _MOST_RUNS or sum(summary.events for summary in fine) > _MOST_EVENTS:
        return {}
    settings, pause = load_review_settings(), giving_way(job)
    return {
        summary.id: any(
            found.severity is Severity.PROBLEM
            for found in compute_findings(Run(source, summary), settings, pause)
        )
        for summary in fine
        if summary.id != current.id
    }
