"""Runs whose skeletons are in memory and whose payloads are on a shelf."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from inspector.formats.shelves import Records
from inspector.trace.events import Event, Kind, Status
from inspector.trace.query import EVERY_RUN, RunQuery, select_runs
from inspector.trace.runs import RunSummary
from inspector.trace.search import Match
from inspector.trace.skeleton import NO_TIME, Skeleton
from inspector.trace.source import ListedSource

_KINDS, _STATUSES = list(Kind), list(Status)  # By value. Calling an enum is slow.


class IndexedSource(ListedSource):
    def __init__(self, label: str, shelved: Records) -> None:
        self.label = label
        self.summaries = {}
        self._shelved = shelved
        self._skeletons: dict[str, Skeleton] = {}

    @abstractmethod
    def _rows_made_from(self, run_id: str, chosen: NDArray[np.bool_]) -> list[int]:
        """The rows that take any of their content from a chosen record."""

    def records(self, run_id: str) -> list[bytes] | None:
        """The span records that the run was made from, as JSON. None if it was not made from spans."""
        return None

    def skeleton(self, run_id: str) -> Skeleton:
        return self._skeletons[self.summary(run_id).id]

    def runs(self, query: RunQuery = EVERY_RUN) -> list[RunSummary]:
        searches = self._searches(query.text) if query.text else ()
        holding_text = {match.run for matches in searches if (match := next(matches, None))}
        return select_runs(self.summaries.values(), query, holding_text)

    def search(self, text: str) -> Iterator[Match]:
        for matches in self._searches(text):
            yield from matches

    def close(self) -> None:
        self._shelved.close()

    def _searches(self, text: str) -> Iterator[Iterator[Match]]:
        """One for each run."""
        chosen = self._shelved.may_hold(text)
        for run_id in self.summaries:
            if rows := self._rows_made_from(run_id, chosen):
                yield self._matches(run_id, rows, text)


def bare_event(skeleton: Skeleton, row: int) -> Event:
    """All that the skeleton knows of an event, but for its model call."""
    parent, start, end, kind, status, _, marks, name, *_ = skeleton.rows[row].tolist()
    return Event(
        kind=_KINDS[kind],
        name=skeleton.strings[name],
        parent=parent,
        start=None if start == NO_TIME else start,
        end=None if end == NO_TIME else end,
        status=_STATUSES[status],
        marks=marks,
    )


def unused_id(wanted: str, taken: dict[str, RunSummary], counts: dict[str, int]) -> str:
    """`counts` remembers where to go on, since thousands of files may all name their run alike."""
    candidate = wanted
    while candidate in taken:
        counts[wanted] = counts.get(wanted, 1) + 1
        candidate = f"{wanted}-{counts[wanted]}"
    return candidate
