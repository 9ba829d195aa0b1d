"""Several sources as one, for a folder or an archive that holds files of different kinds."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from inspector.formats.indexed import unused_id
from inspector.host.errors import ThawpointError
from inspector.trace.events import Event
from inspector.trace.runs import Context
from inspector.trace.search import Match
from inspector.trace.skeleton import Skeleton
from inspector.trace.source import ListedSource, Source


class JoinedSource(ListedSource):
    """`kept` is whatever must live as long as this source does, such as unpacked files."""

    def __init__(self, label: str, members: Sequence[Source], kept: object = None) -> None:
        self.label = label
        self.summaries = {}
        self._kept = kept
        self._members: list[tuple[Source, dict[str, str]]] = []  # Each with its run ids, and ours for them.
        self._homes: dict[str, tuple[Source, str]] = {}
        counts: dict[str, int] = {}
        for member in members:
            self._members.append((member, ids := {}))
            for summary in member.runs():
                ids[summary.id] = run_id = unused_id(summary.id, self.summaries, counts)
                self.summaries[run_id] = replace(summary, header=replace(summary.header, id=run_id))
                self._homes[run_id] = (member, summary.id)

    def skeleton(self, run_id: str) -> Skeleton:
        member, own_id = self._home(run_id)
        return member.skeleton(own_id)

    def context(self, run_id: str) -> Context:
        member, own_id = self._home(run_id)
        return member.context(own_id)

    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        member, own_id = self._home(run_id)
        return member.events(own_id, rows)

    def likenesses(self, run_id: str, rows: range) -> NDArray[np.int64]:
        member, own_id = self._home(run_id)
        return member.likenesses(own_id, rows)

    def marks_every_retry(self, run_id: str) -> bool:
        member, own_id = self._home(run_id)
        return member.marks_every_retry(own_id)

    def search(self, text: str) -> Iterator[Match]:
        for member, ids in self._members:
            yield from (replace(match, run=ids[match.run]) for match in member.search(text))

    def close(self) -> None:
        """Members are shared between snapshots, so each closes when the last of them lets go."""
        self._members, self._homes, self._kept = [], {}, None

    def _home(self, run_id: str) -> tuple[Source, str]:
        if self.summary(run_id).id not in self._homes:
            raise ThawpointError(f"{self.label} has been closed.")
        return self._homes[run_id]
