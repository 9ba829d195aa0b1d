"""The stored shape of a run. Every later release must read what this one writes.

A run is a list of JSON lines, compressed in blocks, and a layout that says which lines each row is made of.
The lines are the span records of a run that came as spans, and .thaw records for any other.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import zstandard
from numpy.typing import NDArray

from inspector.formats.spans.table import RECORD_COLUMNS
from inspector.host.errors import ThawpointError
from inspector.trace.exact_json import dumps, loads
from inspector.trace.skeleton import ROW, Skeleton

# The skeleton's columns as they are stored, which must not follow changes to those in memory.
_STORED_ROW = np.dtype(
    [
        ("parent", "<i4"),
        *((name, "<i8") for name in ("start", "end")),
        *((name, "u1") for name in ("kind", "status", "origin", "marks")),
        *((name, "<i4") for name in ("name", "model", "answered_by")),
        *((name, "<i4") for name in ("tokens_in", "tokens_out", "tokens_cached")),
    ]
)
_TEXTS = ("name", "model", "answered_by")
_NUMBER = np.dtype("<i4")

_SMALLEST_BLOCK = 256 * 2**10
_LARGEST_BLOCK = 32 * 2**20
_LINES_IN_BLOCK = 128
_USUAL = zstandard.ZstdCompressionParameters.from_level(1, write_checksum=True)
_FAR_REACHING = zstandard.ZstdCompressionParameters.from_level(
    1, write_checksum=True, window_log=25, enable_ldm=True
)


@dataclass
class Layout:
    skeleton: Skeleton
    makeup: NDArray[np.int32]  # For each row, as `spans.building` takes it; or else just the row's line.
    definitions: list[int] | None  # The line of each value that .thaw records share. None for spans.
    firsts: list[int]  # The number of each block's first line, and last the number of lines.

    def rows_using(self, lines: list[int]) -> NDArray[np.intp]:
        """The rows that may take something from any of `lines`."""
        own = self.makeup[:, RECORD_COLUMNS] if self.definitions is None else self.makeup
        return np.flatnonzero(np.isin(own, lines).any(axis=1))

    def encode(self) -> bytes:
        """A line of JSON, then the rows, then their makeup."""
        rows = self.skeleton.rows.astype(_STORED_ROW)
        used = sorted({0}.union(*(rows[name].tolist() for name in _TEXTS)))  # A file's runs share strings.
        numbers = np.array(used)
        for name in _TEXTS:
            rows[name] = numbers.searchsorted(rows[name])
        strings = [self.skeleton.strings[number] for number in used]
        head = {"rows": len(rows), "strings": strings, "firsts": self.firsts}
        if self.definitions is not None:
            head["definitions"] = self.definitions
        return compress(b"%b\n%b%b" % (dumps(head), rows.tobytes(), self.makeup.astype(_NUMBER).tobytes()))


def decode_layout(stored: bytes) -> Layout:
    data = _decompress(stored)
    head = loads(data[: (start := data.index(b"\n") + 1)])
    rows = np.frombuffer(data, _STORED_ROW, head["rows"], start)
    makeup = np.frombuffer(data, _NUMBER, offset=start + rows.nbytes)
    makeup = makeup.reshape(-1, 1 if "definitions" in head else 6)
    return Layout(
        Skeleton(rows.astype(ROW), head["strings"]), makeup, head.get("definitions"), head["firsts"]
    )


def block_starts(lines: list[bytes]) -> Iterator[int]:
    """Ends with the number of lines.

    Long lines share a long block: they are mostly requests that repeat the one before, and compress to
    what each adds.
    """
    first = size = 0
    for number, line in enumerate(lines):
        if (
            not number
            or size > _LARGEST_BLOCK
            or (size > _SMALLEST_BLOCK and number - first >= _LINES_IN_BLOCK)
        ):
            first, size = number, 0
            yield number
        size += len(line)
    yield len(lines)


def lines_of(block: bytes) -> list[bytes]:
    return _decompress(block).split(b"\n")


def _decompress(stored: bytes) -> bytes:
    try:
        return zstandard.decompress(stored)
    except zstandard.ZstdError:
        raise ThawpointError("This run is damaged in the library. Delete it, and add it again.") from None


def compress(data: bytes) -> bytes:
    reach = _FAR_REACHING if len(data) > 4 * _SMALLEST_BLOCK else _USUAL
    return zstandard.ZstdCompressor(compression_params=reach).compress(data)
