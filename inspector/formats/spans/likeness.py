"""Tells that events say the same from their records' bytes, without building the events."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import msgspec
import numpy as np
from msgspec import Raw
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from inspector.formats.spans.containers.dumps import plain_name
from inspector.formats.spans.index import Column, fingerprint
from inspector.formats.spans.table import NONE, RECORD_COLUMNS, mixed
from inspector.trace.placeholders import may_hold_placeholder
from inspector.trace.skeleton import Skeleton
from inspector.trace.source import UNKNOWN

# Fields that only say where and when a span ran. One that is missing here costs time, and nothing else.
_PLACING = frozenset(
    """id traceid spanid parentid parentspanid contexttraceid contextspanid references dottedorder parentrunid
    parentrunids childrunids parentobservationid starttime endtime starttimeunixnano endtimeunixnano startedat
    endedat timestamp duration durationms resource resourceattributes process tracestate
    timeunixnano""".split()  # noqa: SIM905
)
_HOLDERS = frozenset({"context", "events"})  # Such fields stand inside these too.

_fields_of = msgspec.json.Decoder(dict[str, Raw]).decode
_held_in = msgspec.json.Decoder(dict[str, Raw] | list[dict[str, Raw]]).decode


def likenesses(
    read_all: Callable[[list[int]], Iterable[bytes]],
    skeleton: Skeleton,
    makeup: NDArray[np.int32],
    rows: range,
) -> Column:
    """For `Source.likenesses`. It covers all that `EventBuilder` takes an event's content from."""
    cells, makeup = skeleton.rows[rows.start : rows.stop], makeup[rows.start : rows.stop]
    numbers, places = np.unique(makeup[:, RECORD_COLUMNS], return_inverse=True)
    found = np.ones(len(numbers), np.int64)
    present = numbers != NONE
    found[present] = np.fromiter(map(_of_record, read_all(numbers[present].tolist())), np.uint64).view(
        np.int64
    )
    records = found[places.reshape(len(makeup), -1)]
    named, places = np.unique([cells[name] for name in ("name", "model", "answered_by")], return_inverse=True)
    names = np.array([fingerprint(skeleton.strings[name]) for name in named.tolist()])[places.reshape(3, -1)]
    others = np.delete(makeup, RECORD_COLUMNS, axis=1)
    whole = mixed(*records.T, *others.T, *names, cells["kind"], cells["status"])
    return np.where((records == UNKNOWN).any(axis=1), UNKNOWN, whole)


def _of_record(record: bytes) -> int:
    if may_hold_placeholder(record):
        return UNKNOWN
    try:
        fields = _fields_of(record)
    except ValueError:  # It holds NaN.
        return UNKNOWN
    keys, holders, shape = _layout(tuple(fields))
    content = b",".join(map(fields.__getitem__, keys))
    for holder in holders:
        content += b"," + _unplaced(fields[holder])
    return xxh3_64_intdigest(content, shape)


def _unplaced(holder: Raw) -> bytes:
    try:
        held = _held_in(holder)
    except ValueError:
        return bytes(holder)
    kept = [
        {key: value for key, value in item.items() if not _is_placing(key)}
        for item in ([held] if isinstance(held, dict) else held)
    ]
    return msgspec.json.encode([isinstance(held, dict), kept])


def _is_placing(key: str) -> bool:
    return plain_name(key) in _PLACING


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> tuple[list[str], list[str], int]:
    """The keys of content, those of holders, and a number for all of the keys."""
    content = [key for key in keys if not _is_placing(key) and key not in _HOLDERS]
    return content, [key for key in keys if key in _HOLDERS], fingerprint(repr(keys))
