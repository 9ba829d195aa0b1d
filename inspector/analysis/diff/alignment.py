"""Which step of one run is which step of the other.

Siblings are paired in rounds, each looser than the last and working only in the gaps that the earlier ones
left: equal events, then equal requests, then equal boundaries. So a call pairs with its twin before it pairs
with a namesake, and a successful attempt with a successful one.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from inspector.analysis.diff.sequences import Link, Match, gaps, links, matches
from inspector.analysis.diff.steps import INSTANTS, Steps
from inspector.trace.events import NO_PARENT, Status

Key = Callable[[Steps, int], Hashable]
Tree = dict[int, list[int]]


def _content(steps: Steps, row: int) -> Hashable:
    return steps.contents[row]


def _request(steps: Steps, row: int) -> Hashable:
    return steps.request(row)


def _attempt(steps: Steps, row: int) -> Hashable:
    return steps.request(row), steps.statuses[row] == Status.ERROR


def _boundary(steps: Steps, row: int) -> Hashable:
    return steps.kinds[row], steps.pattern(row)


def _boundary_attempt(steps: Steps, row: int) -> Hashable:
    return _boundary(steps, row), steps.statuses[row] == Status.ERROR


def align(
    steps: tuple[Steps, Steps], trees: tuple[Tree, Tree]
) -> Iterator[tuple[int | None, int | None, int]]:
    """Left row, right row and depth, in reading order: each call is followed by what happened inside it."""
    pending = [_pair_siblings(steps, trees[0][NO_PARENT], trees[1][NO_PARENT])]
    while pending:
        for left, right in pending[-1]:
            yield left, right, len(pending) - 1
            if left in trees[0] or right in trees[1]:
                inside = (
                    tree.get(row, []) if row is not None else []
                    for tree, row in zip(trees, (left, right), strict=True)
                )
                pending.append(_pair_siblings(steps, *inside))
                break
        else:
            pending.pop()


def _pair_siblings(steps: tuple[Steps, Steps], left: list[int], right: list[int]) -> Iterator[Link]:
    if [steps[0].contents[row] for row in left] == [steps[1].contents[row] for row in right]:
        return zip(left, right, strict=True)
    siblings = _Siblings(steps, (left, right))
    # Log lines and clock readings are many and alike, and would outvote the calls.
    for instants in (False, True):
        if siblings.choose(instants):
            siblings.pair(_content, in_place=True)
            siblings.pair(_content)
            siblings.pair_moved(_content)
            siblings.pair(_attempt)
            siblings.pair(_request)
            siblings.pair_moved(_request)
            siblings.pair(_boundary_attempt)
            siblings.pair(_boundary)
    return siblings.links()


class _Siblings:
    """Works on positions in the two lists of rows."""

    def __init__(self, steps: tuple[Steps, Steps], rows: tuple[list[int], list[int]]) -> None:
        self._steps = steps
        self._rows = rows
        self._found: list[Match] = []
        self._gaps = [(range(len(rows[0])), range(len(rows[1])))]
        self._moved: dict[int, int] = {}
        self._batches: dict[tuple[int, int], list[int]] = {}
        self._free: tuple[set[int], set[int]] = (set(), set())

    def choose(self, instants: bool) -> bool:
        """Sets which events the next rounds work on. False if a side has none."""
        left, right = (
            {at for at, row in enumerate(rows) if (steps.kinds[row] in INSTANTS) == instants}
            for steps, rows in zip(self._steps, self._rows, strict=True)
        )
        self._free = (left, right)
        return all(self._free)

    def pair(self, key: Key, in_place: bool = False) -> None:
        if not all(self._free):
            return
        found: list[Match] = []
        still_open: list[tuple[range, range]] = []
        for before, after in self._gaps:
            left = [at for at in before if at in self._free[0]]
            right = [at for at in after if at in self._free[1]]
            alike = []
            if left and right:
                keys = self._keys(key, 0, left), self._keys(key, 1, right)
                alike = [(left[i], right[j]) for i, j in matches(*keys, in_place=in_place)]
            found += alike
            still_open += gaps(alike, before, after)
        self._gaps = still_open
        if found:
            self._free[0].difference_update([i for i, _ in found])
            self._free[1].difference_update([j for _, j in found])
            self._found = sorted(self._found + found)

    def pair_moved(self, key: Key) -> None:
        """Pairs across other pairs, where in either run all of them were going on at once."""
        if not all(self._free):
            return
        left, right = sorted(self._free[0]), sorted(self._free[1])
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for j, wanted in zip(right, self._keys(key, 1, right), strict=True):
            waiting[wanted].append(j)
        for i, wanted in zip(left, self._keys(key, 0, left), strict=True):
            candidates = waiting.get(wanted, deque())
            while candidates:
                if self._only_crosses_parallel(i, candidates[0]):
                    self._moved[i] = candidates.popleft()
                    self._free[0].remove(i)
                    self._free[1].remove(self._moved[i])
                    break
                if self._place(1, candidates[0]) >= self._place(0, i):
                    break
                candidates.popleft()

    def links(self) -> Iterator[Link]:
        """A moved step is shown where the left run has it."""
        (left, right), taken = self._rows, set(self._moved.values())
        for i, j in links(self._found, len(left), len(right)):
            if i is not None:
                partner = self._moved.get(i, j)
                yield left[i], None if partner is None else right[partner]
            elif j is not None and j not in taken:
                yield None, right[j]

    def _keys(self, key: Key, side: int, positions: list[int]) -> list[Hashable]:
        steps, rows = self._steps[side], self._rows[side]
        steps.pause()
        return [key(steps, rows[at]) for at in positions]

    def _place(self, side: int, position: int) -> int:
        return bisect_left(self._found, position, key=lambda match: match[side])

    def _only_crosses_parallel(self, *match: int) -> bool:
        first, stop = sorted((self._place(0, match[0]), self._place(1, match[1])))
        return first == stop or any(
            self._batch(side, self._found[first][side])
            == self._batch(side, match[side])
            == self._batch(side, self._found[stop - 1][side])
            for side in (0, 1)
        )

    def _batch(self, side: int, position: int) -> tuple[int, int]:
        """Worked out a turn at a time, since it takes reading that turn's model call."""
        turn = bisect_right(starts := self._turns[side], position) - 1
        if (side, turn) not in self._batches:
            rows = self._rows[side][starts[turn] : starts[turn + 1]]
            self._batches[side, turn] = self._steps[side].batches(rows)
        return turn, self._batches[side, turn][position - starts[turn]]

    @cached_property
    def _turns(self) -> list[list[int]]:
        return [
            [0, *(at for at, row in enumerate(rows) if steps.starts_afresh(row)), len(rows)]
            for steps, rows in zip(self._steps, self._rows, strict=True)
        ]
