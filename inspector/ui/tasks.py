"""Work off the window's thread: progress, Cancel, and the newest request wins."""

import sys
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

import shiboken6
from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from inspector.databases.failures import DatabaseError
from inspector.host.errors import Cancelled, ThawpointError
from inspector.host.pausing import on_pause
from inspector.ui.widgets import show_message

T = TypeVar("T")
_PATIENT_PAUSE = 40  # Milliseconds.
_MOST_PAUSES = 25
_MOST_PAUSES_UNAWAITED = 250
_PULSE = 10
_REPORT_PAUSE = 50
_RIGHT_OF_WAY = 0.04  # Seconds.
_STARVED = 0.02
_STEP_ASIDE = 0.001


class Activity(QObject):
    """Every job under way, and the road by which their results reach the window's thread."""

    changed = Signal()
    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.jobs: list[Job] = []
        self.hurried_until = 0.0
        self.posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._served = 0.0
        self._pulse = QTimer(self, interval=_PULSE)
        self._pulse.timeout.connect(self._beat)
        self.changed.connect(self._beat)

    def _beat(self) -> None:
        self._served = time.monotonic()
        if self.busy:
            self._pulse.start()
        else:
            self._pulse.stop()

    def let_the_window_run(self) -> None:
        """A thread that keeps dropping the interpreter's lock, as each read does, is never made to hand it
        over, and can take it back first for seconds on end.
        """
        if time.monotonic() - self._served > _STARVED:
            time.sleep(_STEP_ASIDE)
            # Should the window be held up by something else, work goes on at half speed.
            self._served = max(self._served, time.monotonic() - _STARVED + _STEP_ASIDE)

    def _call(self, function: Callable[[], object]) -> None:
        function()

    @property
    def busy(self) -> bool:
        return any(not job.background for job in self.jobs)

    @property
    def pressing(self) -> list["Job"]:
        return [job for job in self.jobs if not (job.background or job.patient)]

    def is_calm_for(self, job: "Job") -> bool:
        """Patient jobs take turns: two that decode one huge payload would stall the window twice as long."""
        rivals = self.pressing if job.background else [other for other in self.jobs if not other.background]
        return time.monotonic() >= self.hurried_until and not any(rival.begun for rival in rivals)

    def hurry(self) -> None:
        """The user is waiting for a paint, so patient work stands aside for a moment."""
        self.hurried_until = time.monotonic() + _RIGHT_OF_WAY

    def cancel_all(self) -> None:
        for job in list(self.jobs):
            job.cancel()


@cache
def activity() -> Activity:
    return Activity()


class Job:
    """What background work holds. Any thread may call these methods, except `cancel`."""

    def __init__(self, worker: "Worker", label: str) -> None:
        self.label = label
        self.background = worker.background
        self.patient = worker.patient
        self.share: float | None = None
        self.text = ""
        self.cancelled = False
        self.begun = not self.patient
        self._worker = worker
        self._lock = threading.Lock()
        self._stoppers: list[Callable[[], object]] = []
        self._report_pending = False

    def check(self) -> None:
        for _ in range(_MOST_PAUSES if self.patient else 0):
            if (left := activity().hurried_until - time.monotonic()) <= 0:
                break
            time.sleep(left)
        if not self.background:
            activity().let_the_window_run()
        if self.cancelled:
            raise Cancelled

    def progress(self, share: float, text: str = "") -> None:
        """Cheap enough for an inner loop: reports that follow each other closely are merged."""
        self.share, self.text = share, text
        if not self._report_pending:
            self._report_pending = True
            self.post(self._report)

    def on_cancel(self, stop: Callable[[], object]) -> None:
        with self._lock:
            if not self.cancelled:
                self._stoppers.append(stop)
                return
        stop()

    def post(self, function: Callable[[], object]) -> None:
        if not self.cancelled:
            activity().posted.emit(partial(self._deliver, function))

    def cancel(self) -> None:
        with self._lock:
            self.cancelled = True
            stoppers, self._stoppers = self._stoppers, []
        for stop in stoppers:
            stop()
        if self._end() and shiboken6.isValid(self._worker):
            self._worker.cancelled.emit()

    def _deliver(self, function: Callable[[], object]) -> None:
        if not shiboken6.isValid(self._worker):
            self.cancel()
        if not self.cancelled:
            function()

    def _report(self) -> None:
        """Each costs a paint, during which the work stands still."""

        def report_news() -> None:
            self._report_pending = False
            if (self.share, self.text) != shown and self in activity().jobs:
                self._report_pending = True
                self._deliver(self._report)

        shown = self.share, self.text
        QTimer.singleShot(_REPORT_PAUSE, activity(), report_news)
        self._worker.progressed.emit(*shown)
        if self.label:
            activity().changed.emit()

    def _end(self) -> bool:
        """False when it had ended already."""
        if self not in activity().jobs:
            return False
        activity().jobs.remove(self)
        self._stoppers = []
        if self._worker.job is self:
            self._worker.job = None
            if shiboken6.isValid(self._worker):
                self._worker.busy_changed.emit(False)
        activity().changed.emit()
        return True

    def _run(
        self,
        work: Callable[["Job"], T],
        done: Callable[[T], object],
        failed: Callable[[ThawpointError], object],
    ) -> None:
        def finish(then: Callable[[], object]) -> None:
            self._end()
            then()

        on_pause.set(self.check)
        try:
            self.post(partial(finish, partial(done, work(self))))
        except Cancelled:
            self.post(self.cancel)
        except ThawpointError as error:
            self.post(partial(finish, partial(failed, error)))
        except Exception as error:
            self.post(partial(self._give_up, error))

    def _give_up(self, error: Exception) -> None:
        """To its owner, a fault of ours looks like Cancel, so that no pane is left waiting."""
        self.cancel()
        sys.excepthook(type(error), error, error.__traceback__)


class Worker(QObject):
    """Runs one job at a time. Starting another cancels the one before, whose result is dropped."""

    busy_changed = Signal(bool)
    progressed = Signal(float, str)
    cancelled = Signal()
    complained = Signal()

    def __init__(self, parent: QObject, *, background: bool = False, patient: bool = False) -> None:
        """Nothing waits for a `background` worker, so its job may go on for ever.

        A `patient` one lets the panes fill first, since all threads share one interpreter.
        """
        super().__init__(parent)
        self.background = background
        self.patient = patient
        self.job: Job | None = None

    @property
    def busy(self) -> bool:
        return self.job is not None

    def start(
        self,
        work: Callable[[Job], T],
        done: Callable[[T], object],
        *,
        failed: Callable[[ThawpointError], object] | None = None,
        label: str = "",
    ) -> None:
        """A job with a label shows its progress, and Cancel, in the status bar."""
        replaced, self.job = self.job, Job(self, label)
        job = self.job
        activity().jobs.append(job)
        if replaced:
            replaced._end()
            replaced.cancel()
        else:
            self.busy_changed.emit(True)
        activity().changed.emit()
        failed = failed or partial(self._complain, partial(self.start, work, done, label=label))
        thread = threading.Thread(target=job._run, args=(work, done, failed), daemon=True)
        if self.patient:
            self._start_when_calm(job, thread, _MOST_PAUSES_UNAWAITED if self.background else _MOST_PAUSES)
        else:
            activity().hurry()
            thread.start()

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def _start_when_calm(self, job: Job, thread: threading.Thread, pauses: int) -> None:
        def look() -> None:
            if job.cancelled:
                return
            if pauses and not activity().is_calm_for(job):
                self._start_when_calm(job, thread, pauses - 1)
            else:
                job.begun = True
                thread.start()

        QTimer.singleShot(_PATIENT_PAUSE, activity(), look)

    def _complain(self, retry: Callable[[], object], error: ThawpointError) -> None:
        self.complained.emit()
        owner = self.parent()
        while owner is not None and not isinstance(owner, QWidget):
            owner = owner.parent()
        box = show_message(owner, str(error))
        if isinstance(error, DatabaseError):
            box.setDefaultButton(again := box.addButton("Retry", QMessageBox.ButtonRole.AcceptRole))
            again.clicked.connect(lambda: shiboken6.isValid(self) and retry())
