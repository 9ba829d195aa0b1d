"""One run, reduced to the numbers that alignment needs."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from inspector.analysis.diff.digests import digests_of
from inspector.analysis.effects import Effect, effect_of_endpoint, effect_of_name
from inspector.host.progress import Progress
from inspector.trace.events import CALL_KINDS, NO_PARENT, Event, Kind, Mark, Status, boundary_of
from inspector.trace.skeleton import NO_TIME
from inspector.trace.source import UNKNOWN, Run

INSTANTS = frozenset({Kind.CLOCK, Kind.RANDOM, Kind.LOG})
_ORDERED = frozenset({Kind.MODEL, Kind.USER, Kind.APPROVAL, Kind.POLICY, Kind.PROPOSAL, Kind.VERIFICATION})


class Steps:
    """One side of a diff, as lists by row. Equal `contents` mean equal events.

    `pause` is called often during later work, and may raise.
    """

    def __init__(self, run: Run, progress: Progress, pause: Callable[[], None]) -> None:
        self._run, self.pause = run, pause
        self._skeleton = skeleton = run.skeleton
        self.digests = digests_of(run)
        self.likenesses = self.digests.likenesses(run, progress)
        kinds = skeleton["kind"].tolist()
        self.kinds: list[int] = kinds
        self.statuses: list[int] = skeleton["status"].tolist()
        self.parents = array("i", skeleton["parent"].tobytes())
        self.owners = array("i", skeleton.enclosing_calls())  # Not spans: tracers differ most in those.
        names = map(skeleton.strings.__getitem__, skeleton["name"].tolist())
        self.boundaries: list[str] = list(map(boundary_of, kinds, names))
        self.contents: list[int] = []
        self.reused_key_rows: set[int] = set()
        self.by_content = np.zeros(len(skeleton), np.bool_)
        self.printed: dict[str, list[int]] = defaultdict(list)  # Rows outside calls, by stream.
        for row in skeleton.rows_of([Kind.OUTPUT]):
            if self.owners[row] == NO_PARENT:
                self.printed[self.boundaries[row]].append(row)
        self._last_successes: dict[tuple[int, str], dict[tuple[int, int], int]] = {}

    def go_by_content(self, chosen: NDArray[np.bool_], progress: Progress | None = None) -> None:
        self.read(np.flatnonzero(chosen).tolist(), progress)
        self.by_content |= chosen
        self.contents = np.where(self.by_content, self.digests.contents, self.likenesses).tolist()
        self.reused_key_rows = self._find_reused_keys()
        for row in self.reused_key_rows:
            self.contents[row] = hash((self.contents[row], True))

    def get_keyed_boundaries(self) -> set[str]:
        """Return the boundaries at which a call that is compared by content has an idempotency key."""
        return {self.boundaries[row] for row in [*self.digests.idempotency_keys] if self.by_content[row]}

    def _find_reused_keys(self) -> set[int]:
        """Return the rows that send the idempotency key of an earlier call at their boundary."""
        first_rows: dict[tuple[str, str], int] = {}
        return {
            row
            for row, key in sorted(self.digests.idempotency_keys.copy().items())
            if self.by_content[row] and first_rows.setdefault((self.boundaries[row], key), row) != row
        }

    def read(self, rows: list[int], progress: Progress | None = None) -> None:
        self.digests.read(self._run, rows, progress or (lambda share: self.pause()))

    def request(self, row: int) -> int:
        if not self.digests.is_read[row]:
            self.read([row])
        return self.digests.requests[row]

    def pattern(self, row: int) -> str:
        """Its boundary, less the numbers in a log line."""
        if self.kinds[row] == Kind.LOG:
            self.read([row])
        return self.digests.log_patterns.get(row, self.boundaries[row])

    def tree(self, rows: Iterable[int]) -> dict[int, list[int]]:
        """`rows` by owner. What is printed outside calls is one step for each stream, at the end."""
        self.pause()
        children: dict[int, list[int]] = {NO_PARENT: []}
        owners, streams = self.owners, []
        printed = {row for stream in self.printed.values() for row in stream}
        for row in rows:
            if row not in printed:
                children.setdefault(owners[row], []).append(row)
            elif row == self.printed[self.boundaries[row]][0]:
                streams.append(row)
        children[NO_PARENT] += sorted(streams, key=self.boundaries.__getitem__)
        return children

    def batches(self, rows: list[int]) -> list[int]:
        """A number for each of these siblings, shared by neighbours whose order is a matter of chance.

        A thread's first and last calls may overlap nothing, so a batch reaches out to the nearest steps
        that plainly ran alone and whose place matters.
        """
        numbers: list[int] = []
        stretch, has_parallel = 0, False
        together: set[str] = set()

        def close_stretch() -> None:
            first = len(numbers)
            numbers.extend([first] * stretch if has_parallel else range(first, first + stretch))

        for row in rows:
            kind, boundary = self.kinds[row], self.boundaries[row]
            if kind == Kind.MODEL:
                self.read([row])
                together = self.digests.parallel_tools.get(row, set())
            parallel = self._overlapping[row] or (kind in CALL_KINDS and boundary in together)
            if parallel or not (kind in _ORDERED or is_write(kind, boundary)):
                stretch, has_parallel = stretch + 1, has_parallel or parallel
            else:
                close_stretch()
                numbers.append(len(numbers))
                stretch, has_parallel = 0, False
        close_stretch()
        return numbers

    def starts_afresh(self, row: int) -> bool:
        """Whether `batches` gives the same for the siblings from this one on, whatever came before."""
        return self.kinds[row] == Kind.MODEL and not self._overlapping[row]

    @property
    def has_parallel_work(self) -> bool:
        return any(self._overlapping)

    @cached_property
    def _overlapping(self) -> list[bool]:
        """Whether an event, or one that it is inside, ran while a sibling did."""
        starts, ends = self._skeleton["start"].tolist(), self._skeleton["end"].tolist()
        overlapping, output = [False] * len(starts), Kind.OUTPUT
        latest: dict[int, int] = {}  # By parent, the child that ends last so far.
        for row in sorted(range(len(starts)), key=starts.__getitem__):
            if starts[row] == NO_TIME or self.kinds[row] == output:
                continue
            other = latest.setdefault(self.parents[row], row)
            if other != row and starts[row] < ends[other]:
                overlapping[row] = True
                overlapping[other] |= self.kinds[row] not in INSTANTS
            if ends[row] > ends[other]:
                latest[self.parents[row]] = row
        for row, parent in enumerate(self.parents):
            overlapping[row] |= parent >= 0 and overlapping[parent]
        return overlapping

    def was_retried(self, row: int) -> bool:
        """Whether it is a failed call that a later attempt made good."""
        if self.statuses[row] != Status.ERROR:
            return False
        group = self.kinds[row], self.boundaries[row]
        if group not in self._last_successes:
            self._last_successes[group] = {self._attempt(other): other for other in self._retries(*group)}
        return self._last_successes[group].get(self._attempt(row), row) > row

    def _attempt(self, row: int) -> tuple[int, int]:
        request = self.request(row)  # For a model this is its reply, which a failed call lacks.
        return self.owners[row], hash(
            (self.digests.targets[row], 0 if self.kinds[row] == Kind.MODEL else request)
        )

    def _retries(self, kind: int, boundary: str) -> list[int]:
        """The successes at one boundary that may have made a failure good."""
        rows = np.array(self._by_boundary[kind, boundary])
        calls = self._skeleton.rows[rows]
        failed = calls["status"] == Status.ERROR
        chosen = (calls["status"] == Status.OK) & np.logical_or.accumulate(failed)
        if kind in CALL_KINDS and self._run.source.marks_every_retry(self._run.id):
            overlaps = calls["start"] < np.maximum.accumulate(np.where(failed, calls["end"], NO_TIME))
            chosen &= overlaps | (calls["marks"] & Mark.RETRY != 0) | self.by_content[rows]
        retries: list[int] = rows[chosen].tolist()
        self.read(retries)
        return retries

    @cached_property
    def _by_boundary(self) -> dict[tuple[int, str], list[int]]:
        groups = defaultdict(list)
        for row, group in enumerate(zip(self.kinds, self.boundaries, strict=True)):
            groups[group].append(row)
        return groups


def is_write(kind: int, boundary: str) -> bool:
    if kind == Kind.HTTP:
        return effect_of_endpoint(boundary) is Effect.WRITE
    if kind == Kind.EFFECT:
        return boundary.endswith("write")
    return kind in CALL_KINDS and effect_of_name(boundary) is Effect.WRITE


def steps_of(left: Run, right: Run, progress: Progress) -> tuple[Steps, Steps]:
    """Builds only the events whose records the other run lacks. For the rest, likeness stands for content."""
    pause = partial(progress, 1)
    steps = Steps(left, part_of(progress, 0, 0.25), pause), Steps(right, part_of(progress, 0.25, 0.25), pause)
    _, places = np.unique(np.concatenate([side.likenesses for side in steps]), return_inverse=True)
    own = np.split(places, [len(left.skeleton)])
    is_uneven = np.bincount(own[0], minlength=len(places)) != np.bincount(own[1], minlength=len(places))
    for number, side in enumerate(steps):
        chosen = is_uneven[own[number]] | (side.likenesses == UNKNOWN)
        side.go_by_content(chosen, part_of(progress, 0.5 + 0.25 * number, 0.25))
    # Whether a key is reused depends on earlier calls, which may have identical records in both runs.
    if keyed := steps[0].get_keyed_boundaries() | steps[1].get_keyed_boundaries():
        for side in steps:
            side.go_by_content(np.array([name in keyed for name in side.boundaries], np.bool_))
    return steps


def look_again(steps: tuple[Steps, Steps], unmatched: tuple[list[int], list[int]]) -> bool:
    """Whether likeness may have kept equal events apart. If so, their namesakes now go by content.

    A record may hold a counter, so that like records are not the ones that belong together.
    """
    if all(side.by_content.all() for side in steps):
        return False
    found: list[dict[int, str]] = []
    for side, rows in zip(steps, unmatched, strict=True):
        side.read(rows)
        found.append({side.digests.contents[row]: side.boundaries[row] for row in rows})
    if not (doubted := {found[0][content] for content in found[0].keys() & found[1].keys()}):
        return False
    chosen = [~side.by_content & [name in doubted for name in side.boundaries] for side in steps]
    for side, mask in zip(steps, chosen, strict=True):
        side.go_by_content(mask)
    return any(mask.any() for mask in chosen)


def part_of(progress: Progress, start: float, length: float) -> Progress:
    return lambda share: progress(start + length * share)


def events_at(run: Run, steps: Steps, rows: list[int]) -> Iterator[Event]:
    """The first row of a stream of printing stands for all of it."""
    for row, event in zip(rows, run.source.events(run.id, rows), strict=True):
        if event.kind is Kind.OUTPUT and steps.owners[row] == NO_PARENT:
            pieces = run.source.events(run.id, steps.printed[event.name])
            yield Event(
                kind=Kind.OUTPUT, name=event.name, output="".join(str(p.output or "") for p in pieces)
            )
        else:
            yield event
