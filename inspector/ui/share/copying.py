"""Redacts what is copied. A value that is private anywhere in the runs on show is private in any text."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from PySide6.QtGui import QClipboard, QGuiApplication

from inspector.host.errors import ThawpointError
from inspector.trace.placeholders import Placeholders
from inspector.trace.redaction.preload import are_detectors_loaded, preload_detectors
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import load_rules
from inspector.trace.redaction.runs import survey
from inspector.trace.reversible_placeholders import ReversiblePlaceholders
from inspector.trace.source import Run
from inspector.ui import clipboard
from inspector.ui.tasks import Job, Worker
from inspector.ui.window import MainWindow

_NOTICE = "[Thawpoint is still redacting copy {}. Paste again in a moment.]"
_PATIENCE = 0.03  # Seconds of work that a copy may hold up the window for.
_LONGEST_AT_ONCE = 50_000


class _Subject(NamedTuple):
    """The runs that were on show at a copy, and how far the redactor has read them."""

    identity: object
    redactor: Redactor
    placeholders: ReversiblePlaceholders
    unread: Iterator[float]

    def redact_text(self, text: str) -> str:
        """A short value, such as a PIN, is recognised only in its field or when it is all of `text`."""
        redacted = self.redactor.whole_text(text)
        return (redacted == text and self.placeholders.find_placeholder(text.strip(' \n"'))) or redacted


class CopyRedactor:
    """Any thread may make it, and call `outgoing`."""

    def __init__(self, window: MainWindow, placeholders: Placeholders) -> None:
        self._window, self._placeholders = window, placeholders
        self._lock = threading.Lock()
        self._subject: _Subject | None = None
        self._numbers = itertools.count(1)
        self._waiting: dict[str, tuple[_Subject, str]] = {}  # By the notice that stands in for each text.

    @cached_property
    def _worker(self) -> Worker:
        return Worker(self._window)

    @cached_property
    def _preloader(self) -> Worker:
        return Worker(self._window)

    def outgoing(self, text: str) -> str:
        """On the window's thread, long work gives a notice, which the text replaces when it is ready."""
        if threading.current_thread() is not threading.main_thread():
            return self._redact(self._on_show(), text, lambda _: None)
        try:
            subject = self._on_show()
            if (
                len(text) <= _LONGEST_AT_ONCE
                and are_detectors_loaded()
                and self._lock.acquire(blocking=False)
            ):
                try:
                    until = time.thread_time() + _PATIENCE
                    if all(time.thread_time() < until for _ in subject.unread):
                        return subject.redact_text(text)
                finally:
                    self._lock.release()
        except ThawpointError as error:
            return f"[Nothing was copied. {error}]"
        return self._later(subject, text)

    def _on_show(self) -> _Subject:
        workspace, rules = self._window.workspace, load_rules()
        run = workspace.run
        runs = [each for each in (run, workspace.compared, run and workspace.original_of(run)) if each]
        identity = rules, [(each.source, each.id, each.summary.events) for each in runs]
        subject = self._subject
        if subject is None or subject.identity != identity:
            placeholders = ReversiblePlaceholders(self._placeholders)
            redactor = Redactor(rules, placeholders)
            subject = self._subject = _Subject(identity, redactor, placeholders, self._survey(runs, redactor))
        return subject

    def _survey(self, runs: list[Run], redactor: Redactor) -> Iterator[float]:
        try:
            yield from survey(runs, redactor)
        except Exception:
            self._subject = None  # What is half read must not pass for read.
            raise

    def _redact(self, subject: _Subject, text: str, progress: Callable[[float], None]) -> str:
        with self._lock:
            for share in subject.unread:
                progress(share)
            return subject.redact_text(text)

    def _later(self, subject: _Subject, text: str) -> str:
        notice, held = _NOTICE.format(next(self._numbers)), _held().values()
        waiting = {earlier: copy for earlier, copy in self._waiting.items() if earlier in held}
        self._waiting = waiting = waiting | {notice: (subject, text)}

        def redact(job: Job) -> dict[str, tuple[str, str]]:
            return {
                notice: (copy[1], self._redact(*copy, reporting(job))) for notice, copy in waiting.items()
            }

        self._worker.start(redact, self._deliver, failed=self._give_up, label="Redacting what you copied…")
        return notice

    def _deliver(self, texts: dict[str, tuple[str, str]]) -> None:
        """`texts` maps each notice to (original text, redacted text)."""
        self._waiting = {}
        for mode, held in _held().items():
            if held in texts:
                QGuiApplication.clipboard().setMimeData(clipboard.create_mime_data(*texts[held]), mode)
                if mode is QClipboard.Mode.Clipboard:
                    self._window.notify("Copied.")
        if not are_detectors_loaded():  # Until they are, a worker redacts every copy.
            self._preloader.start(lambda _: preload_detectors(), lambda _: None)

    def _give_up(self, error: ThawpointError) -> None:
        self._waiting = {}
        self._window.notify(f"Nothing was copied. {error}")


def reporting(job: Job) -> Callable[[float], None]:
    def report(share: float) -> None:
        job.check()
        job.progress(share)

    return report


def _held() -> dict[QClipboard.Mode, str]:
    """Asking for another program's text would wait for that program."""
    board = QGuiApplication.clipboard()
    modes = [QClipboard.Mode.Clipboard] + [QClipboard.Mode.Selection] * board.ownsSelection()
    return {mode: board.text(mode) for mode in modes}
