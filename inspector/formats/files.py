"""One unpacked file, as a format sees it."""

import io
import mmap
from bisect import insort
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import IO

from inspector.formats.json_values import Found, scan
from inspector.formats.limits import LARGEST_VALUE, MB, in_words
from inspector.formats.tables import header_in, rows_in
from inspector.formats.text import text_of
from inspector.host.errors import ThawpointError
from inspector.trace.exact_json import Json

# What reading ill-shaped data raises: a list where an object belongs, a missing key, a word for a number.
ILL_SHAPED = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RecursionError)

_CONTROLS = bytes(range(8))
_HEAD = 64 * 1024
_READ_WHOLE = 16 * MB
_SAMPLE_VALUES = 20
_SAMPLE_LINES = 500
_FAULTS_KEPT = 5


@dataclass
class Damage:
    """How many records were lost, with line and cause for the first few."""

    count: int = 0
    faults: list[tuple[int, str]] = field(default_factory=list)

    def add(self, line: int, cause: str) -> None:
        self.count += 1
        insort(self.faults, (line, cause), key=itemgetter(0))  # A fault may be found after a later one.
        del self.faults[_FAULTS_KEPT:]

    def extend(self, later: "Damage", lines_before: int) -> None:
        self.count += later.count
        self.faults += [(line + lines_before, cause) for line, cause in later.faults]
        del self.faults[_FAULTS_KEPT:]

    def sentence(self, name: str) -> str:
        records = "1 record" if self.count == 1 else f"{self.count:,} records"
        places = [f"Line {line:,}: {cause}." for line, cause in self.faults]
        more = [f"And {self.count - len(places):,} more."] if self.count > len(places) else []
        return " ".join([f"{name}: {records} could not be read.", *places, *more])


class TraceFile:
    """With `stretch`, `values`, `lines` and `table` give only what lies between those two byte positions."""

    def __init__(self, path: Path, name: str, stretch: tuple[int, int] | None = None) -> None:
        self.path = path
        self.name = name
        self.size = path.stat().st_size
        self.damage = Damage()
        self.plain_lines = Damage()  # Text among the records, which is kept with them.
        self.warnings: list[str] = []
        self.is_whole = stretch is None
        self._stretch = stretch or (0, self.size)
        self._scanned: Iterator[Found] | None = None

    @cached_property
    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_HEAD)

    @property
    def is_binary(self) -> bool:
        """Text may hold a stray control character."""
        return len(self.head.translate(None, _CONTROLS)) < 0.98 * len(self.head)

    @cached_property
    def data(self) -> bytes | mmap.mmap:
        start, stop = self._stretch
        with self.path.open("rb") as file:
            if stop - start == self.size > _READ_WHOLE:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            file.seek(start)
            return file.read(stop - start)

    @cached_property
    def beginning(self) -> list[Found]:
        """The first values and faults. They are kept for `values`, since one may be the whole file."""
        rest, found, values = scan(self.data), [], 0
        most = 2 if self.size > 4 * MB and b"\n" not in self.head else _SAMPLE_VALUES
        for item in rest:
            found.append(item)
            values += not item.fault
            if values == most or len(found) == _SAMPLE_LINES:
                break
        self._scanned = chain(found, rest)
        return found

    @cached_property
    def sample(self) -> list[Json]:
        return [item.value for item in self.beginning if not item.fault]

    def values(self) -> Iterator[tuple[int, Json]]:
        scanned, self._scanned = self._scanned or scan(self.data), None
        self.damage = Damage()
        for line, value, fault in scanned:
            if fault:
                self.damaged(line, fault)
            else:
                yield line, value

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Without their line ends."""
        return enumerate(chain.from_iterable(map(bytes.splitlines, self._blocks(*self._stretch))), 1)

    def text(self) -> str:
        self.require_whole()
        return text_of(self.data[:])

    def table(self) -> Iterator[tuple[int, dict[str, str]]]:
        self.damage = Damage()
        header = header_in(self._ended_lines(0, self.size))
        if header and self._stretch[0]:
            header = header._replace(line=0)
        return rows_in(self._ended_lines(*self._stretch), header, self.damaged) if header else iter(())

    def require_whole(self) -> None:
        if self.size > LARGEST_VALUE:
            limit = in_words(LARGEST_VALUE)
            raise ThawpointError(f"{self.name} is larger than {limit}, the limit for a file of its kind.")

    def damaged(self, line: int, cause: str) -> None:
        self.damage.add(line, cause)

    def warn(self, sentence: str) -> None:
        self.warnings.append(sentence)

    @contextmanager
    def record(self, line: int) -> Iterator[None]:
        try:
            yield
        except ILL_SHAPED as error:
            self.damaged(line, cause_of(error))

    def _ended_lines(self, start: int, stop: int) -> Iterator[str]:
        for block in self._blocks(start, stop):
            yield from io.StringIO(text_of(block), newline="")

    def _blocks(self, start: int, stop: int) -> Iterator[bytes]:
        """Of whole lines. The first is small, since most callers want only a look."""
        with self.path.open("rb") as file:
            size = _HEAD
            while start < stop:
                end = start + size
                if end < stop:
                    end = self._line_end(file, end)
                if end - start > LARGEST_VALUE:
                    self.require_whole()
                file.seek(start)
                yield file.read(min(end, stop) - start)
                start, size = end, MB

    def _line_end(self, file: IO[bytes], position: int) -> int:
        """Found without holding the line, which may be past the limit."""
        file.seek(position)
        while (
            (piece := file.readline(MB))
            and not piece.endswith(b"\n")
            and file.tell() < position + LARGEST_VALUE
        ):
            pass
        return file.tell()


def cause_of(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    return f"it does not have the shape of this format ({str(error)[:100]})"
