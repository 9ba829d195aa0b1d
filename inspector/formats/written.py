"""The runs that formats wrote, read back."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from inspector.formats.format import EARLIER_MESSAGES, Build, WrittenRun
from inspector.formats.indexed import IndexedSource, bare_event, unused_id
from inspector.formats.shelves import Records
from inspector.trace.events import Event, event_from_json
from inspector.trace.exact_json import loads
from inspector.trace.messages import Message
from inspector.trace.repetition import CONVERSATIONS_KEPT
from inspector.trace.runs import Context

_IN_SKELETON = ("kind", "name", "parent", "start", "end", "status", "marks")


@dataclass(eq=False)
class _History:
    """A conversation so far, and how much of it each call was sent, by the number of the call's record."""

    messages: list[Message] = field(default_factory=list)
    lengths: dict[int, int] = field(default_factory=dict)


class WrittenSource(IndexedSource):
    def __init__(self, label: str, shelved: Records, runs_by_stack: Sequence[Sequence[WrittenRun]]) -> None:
        super().__init__(label, shelved)
        self._runs: dict[str, WrittenRun] = {}
        self._histories = deque[_History](maxlen=CONVERSATIONS_KEPT)  # The latest used is first.
        self._lock = threading.Lock()
        counts: dict[str, int] = {}
        for first, runs in zip(shelved.firsts, runs_by_stack, strict=False):
            for run in runs:
                run_id = unused_id(run.summary.id, self.summaries, counts)
                self.summaries[run_id] = replace(run.summary, header=replace(run.summary.header, id=run_id))
                self._skeletons[run_id] = run.skeleton
                self._runs[run_id] = run._replace(records=np.where(run.records < 0, -1, run.records + first))

    def context(self, run_id: str) -> Context:
        return self._runs[self.summary(run_id).id].context

    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        run = self._runs[self.summary(run_id).id]
        return (
            self._built(run, run.build, row) if run.build else self._event(int(run.records[row, 0]))
            for row in rows
        )

    def _rows_made_from(self, run_id: str, chosen: NDArray[np.bool_]) -> list[int]:
        """A message that later calls repeat is found once, in the call that brought it."""
        rows: list[int] = np.flatnonzero(chosen[self._runs[run_id].records].any(axis=1)).tolist()
        return rows

    def _built(self, run: WrittenRun, build: Build, row: int) -> Event:
        event = build(
            [loads(self._shelved.read(number)) for number in run.records[row].tolist() if number >= 0]
        )
        bare = bare_event(run.skeleton, row)
        return replace(event, **{name: getattr(bare, name) for name in _IN_SKELETON})

    def _event(self, number: int) -> Event:
        event, earlier = self._read(number)
        if event.call and earlier is not None:
            with self._lock:
                event.call.messages = self._messages(number, event.call.messages, earlier)
        return event

    def _messages(self, number: int, news: list[Message], earlier: int) -> list[Message]:
        """All that a call was sent. Its record holds only what it adds to that of the call before."""
        unknown = {number: news}
        link: int | None = earlier
        history = None
        while link is not None and not (history := self._history_with(link)):
            event, next_link = self._read(link)
            unknown[link], link = event.call.messages if event.call else [], next_link
        if history is None or link is None:
            history = _History()
        elif number in history.lengths or history.lengths[link] == len(history.messages):
            self._histories.remove(history)
        else:  # The conversation branches.
            history = _History(history.messages[: history.lengths[link]])
        self._histories.appendleft(history)
        for record, added in reversed(unknown.items()):
            if record not in history.lengths:
                history.messages += added
                history.lengths[record] = len(history.messages)
        return history.messages[: history.lengths[number]]

    def _history_with(self, number: int) -> _History | None:
        return next((history for history in self._histories if number in history.lengths), None)

    def _read(self, number: int) -> tuple[Event, int | None]:
        fields = loads(self._shelved.read(number))
        back = fields.pop(EARLIER_MESSAGES, None)
        return event_from_json(fields), None if back is None else number - back
