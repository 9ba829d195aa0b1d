"""Reads a .thaw file in place: one pass finds each record, and payloads are read when asked for."""

import re
import threading
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from inspector.formats.shelves import Records, Stack
from inspector.formats.thaw.likeness import Likenesses
from inspector.formats.thaw.unpacking import DAMAGE, EventReader
from inspector.formats.thaw.writer import VERSION
from inspector.host.errors import ThawpointError
from inspector.providers.exchanges import is_streamed
from inspector.trace.events import NO_PARENT, Event, Kind, Mark, Status, event_from_json
from inspector.trace.exact_json import Json, loads
from inspector.trace.runs import Context, RunHeader, summarise
from inspector.trace.search import Match
from inspector.trace.skeleton import Skeleton, SkeletonBuilder
from inspector.trace.source import UNKNOWN, ListedSource

_HEADER = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"thaw"\s*:')
_DEFINITION = re.compile(rb'\{"t":"(?:value|list)","id":(\d+),')
_LONGEST_GAP = 1_000
_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 12, 1 << 16
_LOST = Event(kind=Kind.SPAN, name="Damaged record", status=Status.UNFINISHED, marks=Mark.PLACEHOLDER.value)


def is_thaw(head: bytes) -> bool:
    return bool(_HEADER.match(head))


@dataclass
class _Entry:
    header: RunHeader
    context: Context
    builder: SkeletonBuilder = field(default_factory=SkeletonBuilder)
    offsets: list[int | None] = field(default_factory=list)
    likenesses: "array[int]" = field(default_factory=lambda: array("q"))


class ThawSource(ListedSource):
    def __init__(self, path: Path, label: str = "") -> None:
        self.path = path
        self.label = label or path.name
        self.summaries = {}
        self._damage: list[str] = []
        self._entries: dict[int, _Entry] = {}
        self._by_id: dict[str, _Entry] = {}
        self._definitions: dict[int, int] = {}  # Offsets.
        self._sharing = array("q")  # Offsets of the events that take a part from a definition.
        self._streamed = array("q")  # And of those whose reply came in pieces.
        self._likenesses = Likenesses()
        self._read_to = self._lines = 0
        self._lock = threading.RLock()
        self._reader = EventReader(lambda number: self._record(self._definitions[number]))
        try:
            self._file = path.open("rb", buffering=0)
        except OSError as error:
            raise ThawpointError(f"{self.label} cannot be read: {error.strerror}.") from error
        try:
            self._check_version()
            self.refresh()
        except ThawpointError:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def refresh(self) -> None:
        """Take in what has been appended."""
        with self._lock:
            cut: list[str] = []
            for pieces in self._lines_from(self._read_to):
                ended = pieces[-1].endswith(b"\n")
                try:
                    self._take(pieces)
                except DAMAGE as error:
                    if not ended:
                        cut = [f"{self.label}, line {self._lines + 1}: the file is cut off here."]
                        break
                    self._damage.append(f"{self.label}, line {self._lines + 1}: damaged record ({error}).")
                self._read_to += sum(map(len, pieces))
                self._lines += ended
            self.warnings = self._damage + cut
            self._by_id = {entry.header.id: entry for entry in self._entries.values()}
            self.summaries = {
                run_id: summarise(entry.header, entry.builder.build())
                for run_id, entry in self._by_id.items()
            }

    def skeleton(self, run_id: str) -> Skeleton:
        with self._lock:
            return self._by_id[run_id].builder.build()

    def context(self, run_id: str) -> Context:
        return self._by_id[run_id].context

    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        offsets = self._by_id[run_id].offsets
        for row in rows:
            offset = offsets[row]
            yield _LOST if offset is None else self._event(offset)

    def likenesses(self, run_id: str, rows: range) -> NDArray[np.int64]:
        if self._likenesses.has_redefinitions:
            return super().likenesses(run_id, rows)
        return np.array(self._by_id[run_id].likenesses[rows.start : rows.stop], np.int64)

    def search(self, text: str) -> Iterator[Match]:
        with self._lock:
            by_run = {run_id: list(entry.offsets) for run_id, entry in self._by_id.items()}
            defining, sharing, chosen = (
                list(self._definitions.values()),
                self._sharing[:],
                set(self._streamed),
            )
            starts = np.unique([*defining, *filter(None, chain(*by_run.values())), self._read_to])
        chosen.update(starts[Records([Stack(self, starts)]).may_hold(text)].tolist())
        if not chosen.isdisjoint(defining):
            chosen.update(sharing)
        for run_id, offsets in by_run.items():
            yield from self._matches(run_id, [row for row, at in enumerate(offsets) if at in chosen], text)

    def read(self, start: int, stop: int) -> bytes:
        with self._lock:
            self._require_open()
            self._file.seek(start)
            return self._file.read(stop - start)

    def _require_open(self) -> None:
        if self._file.closed:
            raise ThawpointError(f"{self.label} has been closed.")

    def _check_version(self) -> None:
        line = self._line(0)
        try:
            version = int(loads(line)["thaw"])
        except (*DAMAGE, OverflowError):
            raise ThawpointError(f"{self.label} is cut off or damaged in its first line.") from None
        if version > VERSION:
            raise ThawpointError(f"{self.label} was saved by a newer Thawpoint. Update to open it.")
        self._read_to, self._lines = len(line), 1

    def _take(self, pieces: list[bytes]) -> None:
        if (defined := _DEFINITION.match(pieces[0])) and pieces[-1].endswith((b"}\n", b"}\r\n")):
            self._definitions[number := int(defined[1])] = self._read_to
            self._likenesses.define(number, pieces)
            return
        if (line := b"".join(pieces)).isspace():
            return
        record = loads(line)
        match record["t"]:
            case "value" | "list":
                self._definitions[record["id"]] = self._read_to
                self._likenesses.define(record["id"], [])
            case "run":
                header = msgspec.convert(record["header"], RunHeader)
                context = msgspec.convert(record["context"], Context)
                entry = self._entries.setdefault(record["run"], _Entry(header, context))
                entry.header, entry.context = header, context
            case "event":
                self._take_event(record)
            case other:
                raise ValueError(f"unknown kind of record {other!r}")

    def _take_event(self, record: Json) -> None:
        row, event = msgspec.convert(record["row"], int), event_from_json(record["event"])
        if (entry := self._entries.get(record["run"])) is None:
            entry = self._entries[record["run"]] = _Entry(RunHeader(id=f"run-{record['run']}"), Context())
        if not NO_PARENT <= event.parent < row <= len(entry.offsets) + _LONGEST_GAP:
            raise ValueError("an event is out of order")
        while len(entry.offsets) <= row:
            entry.builder.put(len(entry.offsets), _LOST)
            entry.offsets.append(None)
            entry.likenesses.append(UNKNOWN)
        entry.builder.put(row, event)
        entry.offsets[row] = self._read_to
        if "shared" in record:
            self._sharing.append(self._read_to)
        if event.call and event.exchange and is_streamed(event.exchange):
            self._streamed.append(self._read_to)
        entry.likenesses[row] = self._likenesses.of_event(event, record.get("shared", {}))

    def _record(self, offset: int) -> Json:
        with self._lock:
            self._require_open()
            line = self._line(offset)
        return loads(line)

    def _line(self, offset: int) -> bytes:
        return b"".join(next(self._lines_from(offset), ()))

    def _lines_from(self, offset: int) -> Iterator[list[bytes]]:
        """Each in pieces. BytesIO finds a long line's end many times sooner than a buffered file does."""
        self._file.seek(offset)
        begun: list[bytes] = []
        size = _FIRST_BLOCK
        while block := self._file.read(size):
            size = min(4 * size, _LARGEST_BLOCK)
            for piece in BytesIO(block):
                begun.append(piece)
                if piece.endswith(b"\n"):
                    yield begun
                    begun = []
        if begun:
            yield begun

    def _event(self, offset: int) -> Event:
        try:
            return self._reader.event(self._record(offset))
        except DAMAGE:
            raise ThawpointError(f"{self.label} has changed since it was opened. Open it again.") from None
