"""Where payloads wait, as JSON records laid end to end, until one is wanted."""

import threading
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import IO, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from inspector.host.errors import ThawpointError
from inspector.host.pausing import pause
from inspector.trace.exact_json import Json, dumps
from inspector.trace.search import clues

Numbers = NDArray[np.int64]

_BLOCK = 512 * 1024  # Small enough to stay in the processor's cache while it is searched.
_CASE_BIT = 0x20


class ShelfWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.offsets = [file.tell()]

    @property
    def count(self) -> int:
        return len(self.offsets) - 1

    def put(self, value: Json) -> int:
        """The new record's number. Raises RecursionError for a value that is nested too deeply."""
        offsets = self.offsets
        offsets.append(offsets[-1] + self._file.write(dumps(value, limit_depth=True)))
        return len(offsets) - 2

    def put_all(self, records: Sequence[bytes]) -> None:
        """For values that are JSON already."""
        self._file.writelines(records)
        self.offsets += accumulate(map(len, records), initial=self.offsets.pop())


class Readable(Protocol):
    def read(self, start: int, stop: int) -> bytes: ...


class Shelf:
    """A private file or a buffer. It closes when the last source that reads it has gone."""

    def __init__(self, file: IO[bytes], folder: object = None) -> None:
        self._file = file
        self._folder = folder  # Kept, so that it is removed only after the file has closed.
        self._lock = threading.Lock()
        weakref.finalize(self, file.close)

    def read(self, start: int, stop: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start)


class Stack(NamedTuple):
    """The records that one task put on a shelf. There is one more offset than there are records."""

    shelf: Readable
    offsets: Numbers


class Records:
    """The records of several stacks, numbered through."""

    def __init__(self, stacks: Sequence[Stack]) -> None:
        self._stacks = list(stacks)
        self.firsts: list[int] = np.cumsum([0, *(len(stack.offsets) - 1 for stack in stacks)]).tolist()

    def __len__(self) -> int:
        return self.firsts[-1]

    def read(self, number: int) -> bytes:
        shelf, offsets, first = self._place_of(number)
        return shelf.read(offsets[number - first], offsets[number - first + 1])

    def read_all(self, numbers: Sequence[int]) -> Iterator[bytes]:
        """`numbers` rise. Those that lie close together are fetched at once."""
        done = 0
        while done < len(numbers):
            shelf, offsets, first = self._place_of(numbers[done])
            base = offsets[numbers[done] - first]
            beyond = first + bisect_right(offsets, base + _BLOCK) - 1
            close = numbers[done : bisect_left(numbers, beyond, done + 1)]
            block = shelf.read(base, offsets[close[-1] - first + 1])
            for number in close:
                yield block[offsets[number - first] - base : offsets[number - first + 1] - base]
            done += len(close)

    def close(self) -> None:
        self._stacks = []

    def may_hold(self, text: str) -> NDArray[np.bool_]:
        """For each record: False only if it cannot hold `text`, in any case and however it is escaped."""
        folded = [[_folded(spelling.encode()) for spelling in clue] for clue in clues(text)] or [[b""]]
        found = np.zeros(len(self) + 1, np.bool_)  # The extra one is for number -1, no record.
        for first, stack in zip(self.firsts, self._stacks, strict=False):
            found[[first + number for number in _holding(stack, folded)]] = True
        return found

    def _place_of(self, number: int) -> tuple[Readable, memoryview, int]:
        """The record's shelf, its stack's offsets, and the number of that stack's first record."""
        index = bisect_right(self.firsts, number) - 1
        if index >= len(self._stacks):
            raise ThawpointError("The file has been closed.")
        shelf, offsets = self._stacks[index]
        return shelf, offsets.data, self.firsts[index]


def _folded(data: bytes) -> bytes:
    """Letters in one case. A few other bytes fall together too, which only costs a closer look."""
    return (np.frombuffer(data, np.uint8) | _CASE_BIT).tobytes()


def _holding(stack: Stack, wanted: list[list[bytes]]) -> Iterator[int]:
    offsets: list[int] = stack.offsets.tolist()
    first, count = 0, len(offsets) - 1
    while first < count:
        pause()
        base = offsets[first]
        last = min(bisect_right(offsets, base + _BLOCK), count)
        block = _folded(stack.shelf.read(base, offsets[last]))
        present = all(any(block.find(spelling) >= 0 for spelling in clue) for clue in wanted)
        for spelling in wanted[0] if present else ():
            position = 0
            while 0 <= (position := block.find(spelling, position)) < len(block):
                number = bisect_right(offsets, base + position, first) - 1
                start, position = offsets[number] - base, offsets[number + 1] - base
                if all(any(block.find(s, start, position) >= 0 for s in clue) for clue in wanted[1:]):
                    yield number
        first = last
