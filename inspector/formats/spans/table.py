"""Every span of a source in one table, which the steps that arrange it into runs fill in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from inspector.formats.spans.index import CALL, SPAN, TEXTS, Column, SpanIndex, Table
from inspector.trace.skeleton import NO_TIME

NONE = -1

# What an event is built from, besides its own record: its double, the model call that asked for it, and the
# one that was given its result, with its place in each.
# Libraries store it, so its columns keep their order and meaning.
MAKEUP = ("record", "twin", "asker", "asked", "answerer", "answered")
RECORD_COLUMNS = [MAKEUP.index(name) for name in ("record", "twin", "asker", "answerer")]
_OTHERS = ("parent", "run", "position", *MAKEUP[1:])
_DEFAULTS = {**dict.fromkeys((*MAKEUP, "parent"), NONE), "start": NO_TIME, "end": NO_TIME, "cost": np.nan}
_TYPES = {
    **{name: SPAN[name] for name in SPAN.names or ()},
    **{name: CALL[name] for name in (CALL.names or ())[1:]},
    **dict.fromkeys(_OTHERS, np.dtype(np.int32)),
    "marks": np.dtype(np.uint8),
}
_ODD = np.int64(0x5851F42D4C957F2D)


@dataclass
class SpanTable:
    """`parent`, `twin`, `asker`, `answerer` and the mentions' `span` are rows of this table."""

    columns: dict[str, Column]
    mentions: Table
    strings: list[str]
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns["id"])

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def has(self, flag: int) -> NDArray[np.bool_]:
        return (self["flags"] & int(flag)).astype(np.bool_)

    def text(self, text: str) -> int:
        self.strings.append(text)
        return len(self.strings) - 1

    def append(self, count: int, **values: Column | int) -> Column:
        """The new rows."""
        size = len(self)
        if count:
            for name, column in self.columns.items():
                added = np.full(count, values.get(name, _DEFAULTS.get(name, 0)), column.dtype)
                self.columns[name] = np.concatenate((column, added))
        return np.arange(size, size + count)

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Only before any row refers to another."""
        if not kept.all():
            self.columns = {name: column[kept] for name, column in self.columns.items()}
            self.mentions = self.mentions[kept[self.mentions["span"]]]
            self.mentions["span"] = (np.cumsum(kept) - 1)[self.mentions["span"]]


def table_of(indexes: Sequence[tuple[int, SpanIndex]]) -> SpanTable:
    """Each index comes with the number from which its records count."""
    size = sum(len(index.spans) for _, index in indexes)
    columns = {name: np.full(size, _DEFAULTS.get(name, 0), kind) for name, kind in _TYPES.items()}
    strings, mentions, base = {"": 0}, [], 0
    for first_record, index in indexes:
        renamed = np.array([strings.setdefault(text, len(strings)) for text in index.strings])
        own = slice(base, base + len(index.spans))
        for table, rows in ((index.spans, own), (index.calls, index.calls["span"] + base)):
            for name in columns.keys() & set(table.dtype.names or ()):
                columns[name][rows] = renamed[table[name]] if name in TEXTS else table[name]
        columns["record"][own] += first_record
        mentions.append(index.mentions.copy())
        mentions[-1]["span"] += base
        mentions[-1]["name"] = renamed[index.mentions["name"]]
        base = own.stop
    columns["position"][:] = np.arange(size)
    return SpanTable(columns, np.concatenate(mentions), list(strings))


def mixed(*columns: Column) -> Column:
    """One key for each combination of values."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        key = (key ^ (key >> 29) ^ column) * _ODD + 1
    return key
