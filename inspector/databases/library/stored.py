"""Reads one run from its layout and lines."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from io import BytesIO

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from inspector.databases.library.layout import Layout, lines_of
from inspector.formats.shelves import Records, Shelf, Stack
from inspector.formats.spans.building import EventBuilder
from inspector.formats.spans.context import context_of
from inspector.formats.spans.likeness import likenesses
from inspector.formats.thaw.unpacking import EventReader
from inspector.trace.events import Event
from inspector.trace.exact_json import loads
from inspector.trace.runs import Context, RunSummary
from inspector.trace.search import Match
from inspector.trace.skeleton import Skeleton
from inspector.trace.source import ListedSource

_BLOCKS_KEPT = 4


class StoredRun(ListedSource):
    """A source of one run. `block` gives a compressed block by its number, and is asked only when needed."""

    def __init__(
        self, summary: RunSummary, context: Context, layout: Layout, block: Callable[[int], bytes]
    ) -> None:
        self.summaries = {summary.id: summary}
        self.id, self.layout, self.kept_context = summary.id, layout, context
        self._block_lines = lines = lru_cache(_BLOCKS_KEPT)(lambda number: lines_of(block(number)))

        def line(number: int) -> bytes:
            place = bisect_right(layout.firsts, number) - 1
            return lines(place)[number - layout.firsts[place]]

        self._line = line
        definitions = layout.definitions or []
        self._spans = EventBuilder(line)
        self._thawed = EventReader(lambda number: loads(line(definitions[number])))

    @property
    def is_spans(self) -> bool:
        return self.layout.definitions is None

    def lines(self) -> list[bytes]:
        return [line for block in range(len(self.layout.firsts) - 1) for line in self._block_lines(block)]

    def skeleton(self, run_id: str) -> Skeleton:
        return self.layout.skeleton

    def context(self, run_id: str) -> Context:
        if self.is_spans:
            return replace(context_of(self.run(run_id)), attachments=self.kept_context.attachments)
        return self.kept_context

    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        if self.is_spans:
            return self._spans.events(self.layout.skeleton, self.layout.makeup, rows)
        return (self._thawed.event(loads(self._line(int(self.layout.makeup[row, 0])))) for row in rows)

    def likenesses(self, run_id: str, rows: range) -> NDArray[np.int64]:
        if not self.is_spans:
            return super().likenesses(run_id, rows)
        return likenesses(partial(map, self._line), self.layout.skeleton, self.layout.makeup, rows)

    def marks_every_retry(self, run_id: str) -> bool:
        return self.is_spans

    def search_blocks(self, text: str, blocks: Iterable[int]) -> Iterator[Match]:
        seen: set[int] = set()
        for block in blocks:
            rows = [row for row in self._rows_that_may_hold(text, block) if row not in seen]
            seen.update(rows)
            yield from self._matches(self.id, rows, text)

    def _rows_that_may_hold(self, text: str, block: int) -> list[int]:
        lines, layout = self._block_lines(block), self.layout
        shelf = Stack(Shelf(BytesIO(b"".join(lines))), np.cumsum([0, *map(len, lines)]))
        chosen = (np.flatnonzero(Records([shelf]).may_hold(text)) + layout.firsts[block]).tolist()
        rows: list[int] = layout.rows_using(chosen).tolist()
        # A shared message is stored just before the first request that has it, and is found there.
        shared = np.intersect1d(chosen, layout.definitions or [])
        bringers = layout.makeup[:, 0].searchsorted(shared).tolist()
        return sorted({*rows, *bringers})
