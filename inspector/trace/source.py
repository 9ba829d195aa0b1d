"""The one way in to runs, whether they lie in a file or a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from inspector.host.errors import ThawpointError
from inspector.trace.events import Event, Kind
from inspector.trace.query import EVERY_RUN, RunQuery, select_runs
from inspector.trace.runs import Context, RunHeader, RunSummary
from inspector.trace.search import Match, Seeker
from inspector.trace.skeleton import Skeleton

UNKNOWN = 0  # As a likeness.


class Source(ABC):
    """Any thread may call any method. What cannot be read raises ThawpointError."""

    label: str = ""
    warnings: Sequence[str] = ()

    @abstractmethod
    def runs(self, query: RunQuery = EVERY_RUN) -> list[RunSummary]: ...

    @abstractmethod
    def summary(self, run_id: str) -> RunSummary: ...

    @abstractmethod
    def skeleton(self, run_id: str) -> Skeleton: ...

    @abstractmethod
    def context(self, run_id: str) -> Context: ...

    @abstractmethod
    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        """The events at `rows`, in that order. Callers must not change them."""

    def likenesses(self, run_id: str, rows: range) -> NDArray[np.int64]:
        """A number for each event, where the source can find one without building the event.

        Events with the same number have the same payload and status, and no placeholder in the payload.
        Events with different numbers may be equal all the same.
        """
        return np.full(len(rows), UNKNOWN, np.int64)

    def marks_every_retry(self, run_id: str) -> bool:
        """Whether a call that begins after a failed one with its input is always marked as a retry."""
        return False

    def search(self, text: str) -> Iterator[Match]:
        """Lazy, so a caller stops it by ceasing to ask."""
        for run in self.runs():
            yield from self._matches(run.id, range(run.events), text)

    def _matches(self, run_id: str, rows: Sequence[int], text: str) -> Iterator[Match]:
        seeker = Seeker(text)
        for row, event in zip(rows, self.events(run_id, rows), strict=True):
            if (found := seeker.excerpt(event)) is not None:
                yield Match(run_id, row, found)

    def run(self, run_id: str) -> "Run":
        return Run(self, self.summary(run_id))

    def close(self) -> None:  # noqa: B027  Not every source holds something open.
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class ListedSource(Source):
    """A source that has all of its summaries in memory."""

    summaries: dict[str, RunSummary]

    def runs(self, query: RunQuery = EVERY_RUN) -> list[RunSummary]:
        holding_text = {match.run for match in self.search(query.text)} if query.text else set()
        return select_runs(self.summaries.values(), query, holding_text)

    def summary(self, run_id: str) -> RunSummary:
        if run_id not in self.summaries:
            raise ThawpointError(f"{self.label} has no run {run_id}.")
        return self.summaries[run_id]


class Opening(Protocol):
    """A source on its way in. The work is under way before anyone asks for a snapshot."""

    def snapshots(self) -> Iterator[tuple[float, Source]]:
        """Blocks between items. Each is the share that is read and all runs so far; the last has share 1."""

    def cancel(self) -> None:
        """From any thread. `snapshots` then raises Cancelled."""


class Run:
    """One run of a source."""

    def __init__(self, source: Source, summary: RunSummary) -> None:
        self.source = source
        self.summary = summary

    @property
    def id(self) -> str:
        return self.summary.id

    @property
    def header(self) -> RunHeader:
        return self.summary.header

    @cached_property
    def skeleton(self) -> Skeleton:
        return self.source.skeleton(self.id)

    @cached_property
    def context(self) -> Context:
        return self.source.context(self.id)

    def event(self, row: int) -> Event:
        return next(self.source.events(self.id, [row]))

    def events(self, kinds: Iterable[Kind] = Kind) -> Iterator[tuple[int, Event]]:
        rows = self.skeleton.rows_of(kinds)
        return zip(rows, self.source.events(self.id, rows), strict=True)
