"""Spans, arranged into runs."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from inspector.formats.files import Damage
from inspector.formats.indexed import IndexedSource, unused_id
from inspector.formats.shelves import Records, Shelf, ShelfWriter, Stack
from inspector.formats.spans.building import EventBuilder
from inspector.formats.spans.context import context_of
from inspector.formats.spans.doubles import count_once
from inspector.formats.spans.index import Column, Flag, SpanIndex
from inspector.formats.spans.intake import index_documents
from inspector.formats.spans.likeness import likenesses
from inspector.formats.spans.pairing import mark_retries, pair_tools
from inspector.formats.spans.stitching import stitch
from inspector.formats.spans.table import MAKEUP, NONE, RECORD_COLUMNS, SpanTable, table_of
from inspector.formats.spans.tree import UNNAMED_TRACE, link_parents, run_order
from inspector.trace.events import NO_PARENT, Event, Kind, Mark, Status
from inspector.trace.exact_json import Json
from inspector.trace.runs import Context, RunHeader, RunStatus, summarise
from inspector.trace.skeleton import ROW, Skeleton

_MODEL_COLUMNS = ("model", "answered_by", "tokens_in", "tokens_out", "tokens_cached")
# NumPy is slow to take an enum's member.
_MODEL, _PLACEHOLDER, _ERRAND = int(Kind.MODEL), int(Mark.PLACEHOLDER), int(Flag.ERRAND)


class SpanSource(IndexedSource):
    def __init__(self, label: str, shelved: Records, indexes_by_stack: Sequence[Sequence[SpanIndex]]) -> None:
        super().__init__(label, shelved)
        self._builder = EventBuilder(shelved.read)
        self._makeup: dict[str, NDArray[np.int32]] = {}
        stacks = zip(shelved.firsts, indexes_by_stack, strict=False)
        indexes = [(first, index) for first, own in stacks for index in own if len(index.spans)]
        if not indexes:
            return
        table = table_of(indexes)
        link_parents(table)
        stitch(table, count_once(table))
        order = run_order(table)
        pair_tools(table, order)
        if len(order) < len(table):
            order = run_order(table)
        mark_retries(table, order)
        self.warnings = [f"{label}: {warning}" for warning in table.warnings]
        self._divide(table, order)

    def context(self, run_id: str) -> Context:
        return context_of(self.run(run_id))

    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        return self._builder.events(self.skeleton(run_id), self._makeup[run_id], rows)

    def likenesses(self, run_id: str, rows: range) -> Column:
        return likenesses(self._shelved.read_all, self.skeleton(run_id), self._makeup[run_id], rows)

    def marks_every_retry(self, run_id: str) -> bool:
        return True

    def records(self, run_id: str) -> list[bytes]:
        return list(self._shelved.read_all(self._numbers(run_id).tolist()))

    def makeup(self, run_id: str) -> NDArray[np.int32]:
        """For each row, what `EventBuilder.events` needs, with records numbered as `records` lists them."""
        makeup = self._makeup[run_id].copy()
        numbers = makeup[:, RECORD_COLUMNS]
        places = np.searchsorted(self._numbers(run_id), numbers)
        makeup[:, RECORD_COLUMNS] = np.where(numbers == NONE, NONE, places)
        return makeup

    def close(self) -> None:
        super().close()
        self._builder = EventBuilder(self._shelved.read)  # The old one holds the last records.

    def _numbers(self, run_id: str) -> NDArray[np.int32]:
        numbers = self._makeup[run_id][:, 0]
        return np.sort(numbers[numbers != NONE])

    def _rows_made_from(self, run_id: str, chosen: NDArray[np.bool_]) -> list[int]:
        rows: list[int] = np.flatnonzero(chosen[self._makeup[run_id][:, RECORD_COLUMNS]].any(axis=1)).tolist()
        return rows

    def _divide(self, table: SpanTable, order: Column) -> None:
        bounds = np.searchsorted(table["run"][order], np.arange(table["run"].max() + 2))
        row_of = np.empty(len(table), np.int64)
        row_of[order] = np.arange(len(order)) - bounds[table["run"][order]]
        rows = np.zeros(len(order), ROW)
        for name in table.columns.keys() & set(ROW.names or ()):
            rows[name] = table[name][order]
        rows["parent"] = np.where(rows["parent"] == NONE, NO_PARENT, row_of[rows["parent"]])
        for name in _MODEL_COLUMNS:
            rows[name][rows["kind"] != Kind.MODEL] = 0
        makeup = np.stack([table[name][order].astype(np.int32) for name in MAKEUP], axis=1)
        others = makeup[:, RECORD_COLUMNS[1:]]
        makeup[:, RECORD_COLUMNS[1:]] = np.where(others == NONE, NONE, table["record"][others])
        counts: dict[str, int] = {}
        for first, last in pairwise(bounds.tolist()):
            header = _header(table, order[first:last], self.label)
            header.id = unused_id(header.id, self.summaries, counts)
            self._skeletons[header.id] = skeleton = Skeleton(rows[first:last], table.strings)
            self._makeup[header.id] = makeup[first:last]
            self.summaries[header.id] = summarise(header, skeleton)


def _header(table: SpanTable, rows: Column, label: str) -> RunHeader:
    parents, kinds, marks, flags, names = map(table.__getitem__, ("parent", "kind", "marks", "flags", "name"))
    roots = rows[parents[rows] == NONE].tolist()
    trace_ids = [table.strings[trace] for trace in dict.fromkeys(table["trace"][rows].tolist()) if trace]
    own_flags = Flag(int(flags[roots[0]]))
    if Flag.WHOLE_TRACE in own_flags:
        roots += rows[parents[rows] == roots[0]].tolist()
    last = int(table["status"][roots[-1]])
    outcome = RunStatus.OK
    if last == Status.ERROR or Flag.TRACE_FAILED in own_flags:
        outcome = RunStatus.FAILED
    elif last == Status.UNFINISHED:
        outcome = RunStatus.UNFINISHED
    named = (
        row
        for row in rows
        if not marks[row] & _PLACEHOLDER
        and not flags[row] & _ERRAND
        and table.strings[names[row]] not in ("", UNNAMED_TRACE)
    )
    first_named = next(named, rows[0])
    # A bare call's name says nothing of the agent that made it.
    is_bare = int(kinds[first_named]) in (Kind.MODEL, Kind.TOOL) or marks[first_named]
    name = (is_bare and table["service"][roots[0]]) or names[first_named]
    cost = float(table["cost"][rows[kinds[rows] == _MODEL]].sum())  # NaN unless all state theirs.
    return RunHeader(
        id=trace_ids[0] if trace_ids else label or "run",
        name=table.strings[name],
        outcome=outcome,
        trace_ids=trace_ids,
        cost=cost if 0 < cost < np.inf else None,
    )


def source_of(documents: Iterable[Json], label: str = "") -> SpanSource:
    """The runs in records or whole documents of any container, held in memory."""
    buffer, damage = BytesIO(), Damage()
    shelf = ShelfWriter(buffer)
    index = index_documents(enumerate(documents, 1), shelf, damage.add)
    source = SpanSource(label, Records([Stack(Shelf(buffer), np.array(shelf.offsets))]), [[index]])
    if damage.count:
        source.warnings = [*source.warnings, damage.sentence(label)]
    return source
