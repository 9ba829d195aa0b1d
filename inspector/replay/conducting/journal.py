"""Writes a run to its file as it happens."""

import codecs
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from inspector.formats.thaw.reader import ThawSource
from inspector.formats.thaw.writer import ThawWriter, mask_again
from inspector.host.errors import ThawpointError
from inspector.host.file_errors import convert_write_error
from inspector.replay.conducting.recording_file import RecordingFile
from inspector.replay.questions import Ending, Observer, Stop
from inspector.trace.events import Event, Kind, Origin, Status
from inspector.trace.memory import MemorySource
from inspector.trace.runs import Context, RunHeader, RunStatus
from inspector.trace.secrets import SecretMasker
from inspector.trace.source import Run

_LONGEST_LINE = 1 << 20
_CALL_KINDS = frozenset(
    {Kind.MODEL, Kind.TOOL, Kind.RETRIEVAL, Kind.MEMORY, Kind.HTTP, Kind.APPROVAL, Kind.EFFECT}
)
_Decoder = codecs.getincrementaldecoder("utf-8")


class Journal:
    """Any thread may write. Rows are given in the order that events begin."""

    def __init__(
        self, path: Path, header: RunHeader, context: Context, masker: SecretMasker, observer: Observer
    ) -> None:
        self.header, self.context, self.masker = header, context, masker
        self._write_error: ThawpointError | None = None
        self._path, self._observer = path, observer
        self._lock = threading.RLock()
        self._rows = 0
        self._secrets_at_start = len(masker)
        self._reader: ThawSource | None = None
        self._printed: dict[tuple[str, int], list[str]] = {}
        self._decoders = {stream: _Decoder("replace") for stream in ("stdout", "stderr")}
        self._epoch = time.time_ns() - time.monotonic_ns()
        self._has_called = False
        self._recording = RecordingFile(path)
        self._file = self._recording.file
        self._writer = ThawWriter(self._file, masker)
        self.describe()
        if self._write_error:
            self._recording.discard()
            raise self._write_error

    @property
    def trouble(self) -> str:
        """The message of the first write that failed, or an empty string."""
        return str(self._write_error or "")

    def now(self) -> int:
        return self._epoch + time.monotonic_ns()

    def leave_out(self, seconds: float) -> None:
        """Time in which the agent stood still for our user is no part of the run."""
        self._epoch -= int(seconds * 1e9)

    def describe(self) -> None:
        self._write(None, None)

    def end(self, row: int, event: Event) -> None:
        event.end = self.now()
        with self._lock:
            self._flush_printed(ended=row)
            self._write(row, event)

    def add(self, event: Event) -> int:
        event.end = self.now()
        event.start = event.start or event.end
        return self.append(event)

    def add_skipped(self, original: Run, rows: list[int], was: int, now: int) -> None:
        """Copies what lay inside the original's call `was` under this run's call `now`."""
        moved, moment = {was: now}, self.now()
        for row, event in zip(rows, original.source.events(original.id, rows), strict=True):
            skipped = replace(
                event, parent=moved[event.parent], status=Status.SKIPPED, origin=Origin.RECORDED
            )
            skipped.start = skipped.end = moment
            moved[row] = self.append(skipped)

    def printed(self, stream: str, parent: int, data: bytes) -> None:
        """Gathered into whole lines, so that a secret is never split between events."""
        with self._lock:
            self._printed.setdefault((stream, parent), []).append(self._decoders[stream].decode(data))
            if len(self._printed[stream, parent]) > 2000:
                self._flush_printed()

    def snapshot(self) -> Run:
        with self._lock:
            if self._recording.readable_path is None:
                return MemorySource().add(self.header, [])
            reader = self._reader = self._reader or ThawSource(self._recording.readable_path)
        reader.refresh()
        return reader.run(self.header.id)

    def close(self, *, discard: bool = False) -> None:
        """Raises ThawpointError if the file is incomplete, or if an earlier file was kept in its place.

        `discard` is for a run that did not start: it leaves no file unless the agent made a call.
        """
        with self._lock:
            self._flush_printed(everything=True)
            self.describe()
            recording, outcome = self._recording, self.header.outcome
            has_result = self._has_called or outcome is RunStatus.OK
            has_result |= bool(self.header.replay_of) and outcome is RunStatus.STOPPED
            if discard and not self._has_called:
                recording.discard()
                return
            if recording.readable_path is None and (self._write_error or not has_result):
                recording.discard()
                raise self._write_error or ThawpointError(
                    f"{self.header.ending} {self._path} was not replaced."
                )
            with closing(recording):
                recording.publish()
            if self._write_error:
                raise ThawpointError(f"{self._write_error} The run in that file is incomplete.")
            if len(self.masker) > self._secrets_at_start and recording.readable_path:
                mask_again(recording.readable_path, self.masker)
                self._reader = None

    def append(self, event: Event) -> int:
        with self._lock:
            if self._printed:
                self._flush_printed()
            return self._new_row(event)

    def _new_row(self, event: Event) -> int:
        self._rows += 1
        self._write(self._rows - 1, event)
        return self._rows - 1

    def _flush_printed(self, *, everything: bool = False, ended: int | None = None) -> None:
        for (stream, parent), pieces in list(self._printed.items()):
            text = "".join(pieces)
            whole = everything or parent == ended or len(text) > _LONGEST_LINE
            cut = len(text) if whole else text.rfind("\n") + 1
            self._printed[stream, parent] = [text[cut:]]
            if cut == len(text):
                del self._printed[stream, parent]
            if cut:
                now = self.now()
                self._new_row(
                    Event(kind=Kind.OUTPUT, name=stream, parent=parent, start=now, end=now, output=text[:cut])
                )

    def _write(self, row: int | None, event: Event | None) -> None:
        with self._lock:
            if self._file.closed or self._write_error:
                return
            try:
                if row is None or event is None:
                    self._writer.run(self.header, self.context)
                else:
                    self._writer.event(self.header.id, row, event)
                self._file.flush()
                if not self._recording.is_replacement or (event and self._is_real_call(event)):
                    self._recording.publish()
            except OSError as error:
                self._write_error = self._write_error or convert_write_error(error, self._path)
            except ThawpointError as error:
                self._write_error = self._write_error or error
            self._has_called |= event is not None and event.kind in _CALL_KINDS
        self._observer.changed()

    def _is_real_call(self, event: Event) -> bool:
        """Return whether `event` can act on the outside, so that its record must survive a crash."""
        is_live = event.origin is Origin.LIVE or event.status is Status.UNFINISHED
        return event.kind in _CALL_KINDS and (is_live or not self.header.replay_of)


class Entry:
    """One call's place in the journal. A frozen call is written once, when it has its answer."""

    def __init__(self, journal: Journal, event: Event) -> None:
        self.event = event
        self._journal = journal
        self._row: int | None = None
        event.start = journal.now()

    def begin(self) -> int:
        """On disk before the call runs, so that a crash leaves word of it."""
        if self._row is None:
            self.event.status = Status.UNFINISHED
            self._row = self._journal.append(self.event)
            if self._journal.trouble:  # A call that cannot be recorded must not run.
                raise Stop(Ending.CRASHED, self._journal.trouble)
        return self._row

    def end(self, status: Status) -> int:
        self.event.status = status
        if self._row is None:
            self._row = self._journal.add(self.event)
        else:
            self._journal.end(self._row, self.event)
        return self._row

    @contextmanager
    def blocked_on_stop(self) -> Iterator[None]:
        try:
            yield
        except Stop as stop:
            self.event.note, self.event.origin = stop.sentence, Origin.NONE
            self.end(Status.BLOCKED)
            raise
