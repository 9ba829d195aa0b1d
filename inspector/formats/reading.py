"""One task of reading, in this process or a worker: find out what each file is, and index it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from inspector.formats.files import ILL_SHAPED, Damage, TraceFile, cause_of
from inspector.formats.format import Format, Piece, Read, RunWriter, WrittenRun
from inspector.formats.refusals import refusal
from inspector.formats.shelves import Numbers, ShelfWriter
from inspector.formats.slicing import slices
from inspector.formats.spans.files import PROTOBUF, SPAN_TABLE, SPANS, holds_spans
from inspector.formats.spans.index import SpanIndex
from inspector.formats.stretches import STRETCH
from inspector.formats.unpacking import Entry, Unpacker, is_packed, is_zip, zip_names
from inspector.host.errors import ThawpointError
from inspector.host.file_errors import DiskFullError, is_disk_full
from inspector.host.temporary import create_temporary_file
from inspector.trace.exact_json import loads

_LARGE_DOCUMENT = 4 * STRETCH
_FILES_IN_A_TASK = 200


class Stretch(NamedTuple):
    bounds: tuple[int, int]
    read: Read
    kind: str  # The format's name.


class Task(NamedTuple):
    """Some whole files, or a stretch of one."""

    order: tuple[int, ...]
    share: float
    entries: list[Entry]
    stretch: Stretch | None = None

    @property
    def size(self) -> int:
        start, stop = self.stretch.bounds if self.stretch else (0, sum(entry.size for entry in self.entries))
        return stop - start


class Report(NamedTuple):
    name: str
    lines: int  # In the stretch that was read.
    damage: Damage
    plain_lines: Damage
    warnings: list[str]


@dataclass
class Part:
    """What a task found."""

    order: tuple[int, ...]
    offsets: Numbers = field(default_factory=lambda: np.zeros(1, np.int64))
    indexes: list[SpanIndex] = field(default_factory=list)
    runs: list[WrittenRun] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    native: list[Entry] = field(default_factory=list)  # .thaw files, which are read in place.
    reports: list[Report] = field(default_factory=list)
    refusals: list[ThawpointError] = field(default_factory=list)


def batches(entries: Iterable[Entry]) -> Iterator[Task]:
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        if batch and (size + entry.size > STRETCH or len(batch) == _FILES_IN_A_TASK):
            yield Task((), 0, batch)
            batch, size = [], 0
        batch.append(entry)
        size += entry.size
    if batch:
        yield Task((), 0, batch)


def divided(whole: Task, tasks: list[Task]) -> list[Task]:
    """`tasks`, with their places in the order and their shares of the work."""
    total = sum(task.size + 1 for task in tasks)
    return [
        task._replace(order=(*whole.order, place), share=whole.share * (task.size + 1) / total)
        for place, task in enumerate(tasks)
    ]


def read(task: Task, shelf_file: IO[bytes], scratch: Path) -> tuple[Part, list[Task]]:
    """Also returns the tasks into which archives and large files fall."""
    out = RunWriter(ShelfWriter(shelf_file))
    reader = _Reader(Part(task.order, indexes=out.indexes, runs=out.runs, pieces=out.pieces), out, scratch)
    for entry in task.entries:
        try:
            reader.read(entry, task.stretch)
        except DiskFullError:
            raise
        except ThawpointError as error:
            reader.part.refusals.append(error)
        except OSError as error:
            if is_disk_full(error):
                raise
            reader.part.refusals.append(ThawpointError(f"{entry.name} cannot be read: {error.strerror}."))
        except MemoryError:
            reader.part.refusals.append(ThawpointError(f"{entry.name} needs more memory than is free."))
    shelf_file.flush()
    reader.part.offsets = np.array(out.shelf.offsets)
    return reader.part, divided(task, reader.more)


def is_archive_of_its_own(entry: Entry) -> bool:
    file = TraceFile(entry.path, entry.name)
    if not is_zip(file.head):
        return False
    return "[Content_Types].xml" in zip_names(entry.path) or _format_of(file) is not None


@dataclass
class _Reader:
    part: Part
    out: RunWriter
    scratch: Path
    more: list[Task] = field(default_factory=list)

    def read(self, entry: Entry, stretch: Stretch | None) -> None:
        file = TraceFile(entry.path, entry.name, stretch and stretch.bounds)
        if stretch:
            self._attempt(stretch.read, stretch.kind, file)
        elif is_packed(file.head) and not is_archive_of_its_own(entry):
            unpacker = Unpacker(self.scratch, entry, is_archive_of_its_own)
            self.more += batches(unpacker.unpack())
            file.warnings = unpacker.warnings
        elif _is_native(file.head):
            self.part.native.append(entry)
        elif file.size > _LARGE_DOCUMENT and (sliced := self._sliced(file)):
            self.more += batches([sliced])
        else:
            self._read_whole(file, entry)
        lines = int(np.count_nonzero(np.frombuffer(file.data, np.uint8) == ord("\n"))) if stretch else 0
        self.part.reports.append(Report(file.name, lines, file.damage, file.plain_lines, file.warnings))

    def _read_whole(self, file: TraceFile, entry: Entry) -> None:
        known = _format_of(file)
        if known is None:
            raise refusal(file)
        if file.size > STRETCH and (division := known.divide(file)) and len(division.cuts) > 2:
            stretches = (Stretch(bounds, division.read, known.name) for bounds in pairwise(division.cuts))
            self.more += (Task((), 0, [entry], stretch) for stretch in stretches)
            return
        before = self.out.shelf.count
        self._attempt(known.read, known.name, file)
        if self.out.shelf.count == before and not file.warnings and not file.damage.count:
            raise ThawpointError(f"{file.name} looks like {known.name}, but it holds no runs.")

    def _attempt(self, read: Read, kind: str, file: TraceFile) -> None:
        try:
            read(file, self.out)
        except ILL_SHAPED as error:
            file.warn(f"{file.name} looks like {kind}, but not all of it can be read: {cause_of(error)}.")

    def _sliced(self, file: TraceFile) -> Entry | None:
        """A copy as JSON lines, if the file is one document of spans or a list of what may be read apart."""
        bracket = file.head.lstrip()[:1]
        if bracket not in (b"[", b"{"):
            return None
        with suppress(ValueError, RecursionError, StopIteration):
            lines = slices(file.data)
            first = next(lines)
            if len(first) > file.size // 2:
                return None
            if holds_spans([loads(first)]):
                return self._copy(file, chain([first], lines))
            if bracket == b"[":
                lines = slices(file.data, depth=1)
                first = next(lines)
                trial = TraceFile(self._copy(file, [first]).path, file.name)
                if (known := _format_of(trial)) and known.divide(trial):
                    return self._copy(file, chain([first], lines))
        return None

    def _copy(self, file: TraceFile, lines: Iterable[bytes]) -> Entry:
        with create_temporary_file(self.scratch) as copy:
            copy.writelines(lines)
            return Entry(Path(copy.name), file.name, copy.tell())


def _is_native(head: bytes) -> bool:
    if b'"thaw"' not in head[:64]:
        return False
    from inspector.formats.thaw.reader import is_thaw  # Late, as it brings in every provider.

    return is_thaw(head)


def _format_of(file: TraceFile) -> Format | None:
    binary = is_zip(file.head)
    for known in _formats():
        with suppress(*ILL_SHAPED):
            if known.binary == binary and known.recognise(file):
                return known
    return None


def _formats() -> Iterator[Format]:
    yield from (PROTOBUF, SPANS, SPAN_TABLE)
    from inspector.formats.logs.registry import FORMATS  # Late: spans need none of them.

    yield from FORMATS
