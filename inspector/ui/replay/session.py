"""One running agent, seen from the window's thread."""

import codecs
import queue
import threading
from collections import defaultdict, deque
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from inspector.host.errors import ThawpointError
from inspector.replay.plan import Plan
from inspector.replay.profile import Profile
from inspector.replay.questions import Ending, Miss, MissChoice, Observer, Outcome, Write
from inspector.replay.shelf import read_run
from inspector.trace.source import Run
from inspector.ui.tasks import Job, Worker

if TYPE_CHECKING:
    from inspector.replay.conductor import Conductor

_REPORT_MILLISECONDS = 100
_MOST_CHUNKS = 500
_LONGEST_REPORT = 50_000
_SHUTDOWN_TIMEOUT_SECONDS = 3


class _Relay(Observer):
    """Holds what the conductor's threads report until the window's timer collects it."""

    def __init__(self) -> None:
        self.grown = False
        self.text: deque[str] = deque(maxlen=_MOST_CHUNKS)
        self.questions: queue.SimpleQueue[Miss | Write] = queue.SimpleQueue()
        self.answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.called_off = threading.Event()
        self._decoders: dict[str, codecs.IncrementalDecoder] = defaultdict(
            partial(codecs.getincrementaldecoder("utf-8"), "replace")
        )

    def changed(self) -> None:
        self.grown = True

    def output(self, stream: str, data: bytes) -> None:
        self.text.append(self._decoders[stream].decode(data))

    def on_miss(self, miss: Miss) -> MissChoice:
        return self._ask(miss) or MissChoice("stop")

    def approve(self, write: Write) -> bool:
        return self._ask(write) is True

    def _ask(self, question: Miss | Write) -> Any:
        if self.called_off.is_set():
            return None
        self.questions.put(question)
        return self.answers.get()


class Session(QObject):
    grown = Signal(object)  # The run so far.
    printed = Signal(str)
    asked = Signal(object)  # A Miss or a Write. The agent waits for `answer`.
    ended = Signal(object, object)  # The Outcome, and the saved run unless nothing happened.

    def __init__(
        self, parent: QObject, profile: Profile, out: Path, plan: Plan, original: Run | None, text: str = ""
    ) -> None:
        super().__init__(parent)
        self.out, self.original = out, original
        self.run: Run | None = None
        self.question: Miss | Write | None = None
        self._relay = _Relay()
        self._conductor: Conductor | None = None
        self._conductor_done = threading.Event()
        self._work = partial(self._conduct, profile, plan, text)
        self._timer = QTimer(self, interval=_REPORT_MILLISECONDS)
        self._timer.timeout.connect(self._collect)
        self._worker, self._reader = Worker(self), Worker(self)

    def start(self) -> None:
        self._timer.start()
        self._worker.start(self._work, self._end, failed=self._fail)

    def answer(self, answer: MissChoice | bool) -> None:
        if self.question:
            self.question = None
            self._relay.answers.put(answer)

    def cancel(self) -> None:
        """`ended` follows, with what the agent had done."""
        self._relay.called_off.set()
        if self._conductor:
            self._conductor.cancel()
        self.question = None
        self._relay.answers.put(None)

    def shut_down(self) -> None:
        """Cancel, and wait for `out` to be closed, since the worker thread does not outlive the process."""
        self.cancel()
        if self._conductor:
            self._conductor_done.wait(_SHUTDOWN_TIMEOUT_SECONDS)

    def _conduct(self, profile: Profile, plan: Plan, text: str, job: Job) -> tuple[Outcome, Run | None]:
        job.on_cancel(self.cancel)
        try:
            from inspector.replay.conductor import Conductor  # Too slow to import on the window's thread.

            self._conductor = conductor = Conductor(
                profile, self.out, self._relay, original=self.original, plan=plan, input=text
            )
            if self._relay.called_off.is_set():
                conductor.cancel()
            outcome = conductor.run()
        except ThawpointError:
            raise
        except Exception:
            job.post(partial(self._fail, ThawpointError("Thawpoint failed, and the agent was stopped.")))
            raise
        finally:
            self._conductor_done.set()
        with suppress(ThawpointError):
            run = read_run(self.out)
            if run.summary.events:
                return outcome, run
            run.source.close()
            self.out.unlink()
        return outcome, None

    def _collect(self) -> None:
        """A question is put only once the run that it speaks of is on show."""
        relay, conductor = self._relay, self._conductor
        waiting = not relay.questions.empty()

        def read(job: Job) -> Run:
            assert conductor
            run = conductor.snapshot()
            _ = run.skeleton
            return run

        def show(run: Run) -> None:
            if run.summary.events:
                self.run = run
                self.grown.emit(run)
            if waiting and not relay.called_off.is_set():
                self.question = relay.questions.get()
                self.asked.emit(self.question)

        self._collect_text()
        if conductor and (relay.grown or waiting) and not self._reader.busy:
            relay.grown = False
            self._reader.start(read, show, failed=lambda error: self.cancel())

    def _collect_text(self) -> None:
        chunks = self._relay.text
        if text := "".join(chunks.popleft() for _ in range(len(chunks))):
            self.printed.emit(text[-_LONGEST_REPORT:])

    def _end(self, result: tuple[Outcome, Run | None]) -> None:
        self._timer.stop()
        self._reader.cancel()
        self._collect_text()
        self.cancel()  # Frees a thread whose question the agent did not live to hear answered.
        self.ended.emit(*result)
        self.deleteLater()

    def _fail(self, error: ThawpointError) -> None:
        self._end((Outcome(ending=Ending.NOT_STARTED, sentence=str(error), run_id=""), None))
