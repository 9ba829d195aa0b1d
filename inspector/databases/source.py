"""What every database has in common as a source: it is read a page at a time, and may change meanwhile."""

import threading
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from inspector.databases.database import Database
from inspector.host.errors import ThawpointError
from inspector.trace.events import NO_PARENT, Event, Kind
from inspector.trace.query import EVERY_RUN, RunQuery
from inspector.trace.runs import Context, RunSummary
from inspector.trace.skeleton import Skeleton
from inspector.trace.source import Run, Source

MOST_CHARTED = 100_000
_LARGEST_BATCH = 70
Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    """The few values that were used last. Any thread may use it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[Key, Value] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def take(self, key: Key) -> Value | None:
        with self._lock:
            return self._values.pop(key, None)

    def put(self, key: Key, value: Value) -> Value:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        return value


class Overview(NamedTuple):
    """What the run list's chart and filters offer."""

    starts: list[int]  # Of the latest `MOST_CHARTED` runs that have a time.
    failed: list[bool]
    tools: list[str]
    models: list[str]
    counted: str = "run"  # Or "trace", of which a run may be several.


class DatabaseSource(Source):
    """With no other order asked for, the newest run comes first."""

    contents: str  # Completes "It holds ...".

    def __init__(self, database: Database) -> None:
        self.database = database
        self.label = database.label
        self._listings: Recent[RunQuery, tuple[list[RunSummary], Iterator[RunSummary]]] = Recent(4)
        self._held: Recent[str, Source] = Recent(32)

    @abstractmethod
    def overview(self) -> Overview: ...

    @abstractmethod
    def _matching(self, query: RunQuery) -> Iterator[RunSummary]:
        """Every run that the query wants, lazily. Its offset and limit only hint at how many to fetch."""

    @abstractmethod
    def _fetch(self, run_id: str) -> Source:
        """A source that holds the run as it is now."""

    def runs(self, query: RunQuery = EVERY_RUN) -> list[RunSummary]:
        """A later page carries on where the one before stopped; the first page starts afresh."""
        key = replace(query, offset=0, limit=None)
        listing = self._listings.take(key) if query.offset else None
        found, rest = listing or ([], self._matching(query))
        end = None if query.limit is None else query.offset + query.limit
        found += islice(rest, None if end is None else max(end - len(found), 0))
        self._listings.put(key, (found, rest))
        return found[query.offset : end]

    def skeleton(self, run_id: str) -> Skeleton:
        """Reads the run afresh. Its events then come from that same reading, so that their rows agree."""
        return self._held.put(run_id, self._fetch(run_id)).skeleton(run_id)

    def context(self, run_id: str) -> Context:
        return self._holder(run_id).context(run_id)

    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        return self._holder(run_id).events(run_id, rows)

    def likenesses(self, run_id: str, rows: range) -> NDArray[np.int64]:
        return self._holder(run_id).likenesses(run_id, rows)

    def marks_every_retry(self, run_id: str) -> bool:
        return self._holder(run_id).marks_every_retry(run_id)

    def whole_runs(self, listed: Iterable[RunSummary]) -> Iterator[Run]:
        """For work on many: each as it is now, in a source that will not change."""
        return (self._fetch(summary.id).run(summary.id) for summary in listed)

    def close(self) -> None:
        self.database.close()

    def _holder(self, run_id: str) -> Source:
        return self._held.get(run_id) or self._held.put(run_id, self._fetch(run_id))

    def _missing(self, run_id: str) -> ThawpointError:
        return ThawpointError(f"{self.label} has no run {run_id}.")


def in_batches(items: Iterable[Value], query: RunQuery) -> Iterator[list[Value]]:
    """Small at first where the query wants few runs, so that no more are read than it needs."""
    remaining, size = iter(items), min(query.limit or _LARGEST_BATCH, _LARGEST_BATCH)
    while batch := list(islice(remaining, size)):
        yield batch
        size = min(2 * size, _LARGEST_BATCH)


def is_fragment(skeleton: Skeleton) -> bool:
    """Whether it could be part of a longer run, as when an agent leaves a trace for each of its calls."""
    roots = skeleton.rows[skeleton["parent"] == NO_PARENT]
    is_bare = any(kind in (Kind.MODEL, Kind.TOOL) for kind in roots["kind"].tolist())
    return is_bare or len(roots) > 1 or len(skeleton) == 1
