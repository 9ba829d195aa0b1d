"""Which items of two sequences belong together."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

Match = tuple[int, int]
Link = tuple[int | None, int | None]

# RapidFuzz holds the GIL, and its work grows with the product of the lengths.
_WINDOW = 2048


def matches(left: Sequence[Hashable], right: Sequence[Hashable], *, in_place: bool = False) -> list[Match]:
    """Positions of equal items, rising on both sides.

    `in_place` would rather call an item replaced than shift its neighbours to gain a match.
    """
    numbers: dict[Hashable, int] = {}
    first = [numbers.setdefault(item, len(numbers)) for item in left]
    second = [numbers.setdefault(item, len(numbers)) for item in right]
    if first == second:
        return [(index, index) for index in range(len(first))]
    if set(first).isdisjoint(second):
        return []
    cuts = _landmarks(first, second) if max(len(first), len(second)) > _WINDOW else []
    found: list[Match] = []
    for start, end in pairwise([(0, 0), *cuts, (len(first), len(second))]):
        found += _by_windows(first, second, start, end, in_place)
    return found


def gaps(found: Sequence[Match], left: range, right: range) -> Iterator[tuple[range, range]]:
    """The stretches between matches that hold items on both sides."""
    at_left, at_right = left.start, right.start
    for next_left, next_right in [*found, (left.stop, right.stop)]:
        if at_left < next_left and at_right < next_right:
            yield range(at_left, next_left), range(at_right, next_right)
        at_left, at_right = next_left + 1, next_right + 1


def links(found: Sequence[Match], left_length: int, right_length: int) -> Iterator[Link]:
    """Every position of both sides once, in order, with None opposite those that have no match."""
    at_left = at_right = 0
    for left, right in [*found, (left_length, right_length)]:
        if at_left < left:
            yield from ((index, None) for index in range(at_left, left))
        if at_right < right:
            yield from ((None, index) for index in range(at_right, right))
        if left < left_length:
            yield left, right
        at_left, at_right = left + 1, right + 1


def _by_windows(left: list[int], right: list[int], start: Match, end: Match, in_place: bool) -> list[Match]:
    """Keeps the first half of each window's answer, since the second cannot see what follows it."""
    measure = Levenshtein if in_place else LCSseq
    found: list[Match] = []
    (i, j), half = start, _WINDOW // 2
    while i < end[0] and j < end[1]:
        edits = measure.editops(left[i : min(i + _WINDOW, end[0])], right[j : min(j + _WINDOW, end[1])])
        window = [
            (i + block.a + step, j + block.b + step)
            for block in edits.as_matching_blocks()
            for step in range(block.size)
        ]
        if i + _WINDOW >= end[0] and j + _WINDOW >= end[1]:
            return found + window
        kept = [(a, b) for a, b in window if a < i + half and b < j + half] or window[:1]
        found += kept
        if kept:
            i, j = kept[-1][0] + 1, kept[-1][1] + 1
        elif end[0] - i > end[1] - j:
            i += half
        else:
            j += half
    return found


def _landmarks(left: list[int], right: list[int]) -> list[Match]:
    """Places to cut long sequences: the longest rising chain of items that each side has once, thinned."""
    sides = np.array(left), np.array(right)
    size = len(left) + len(right)
    is_single = (np.bincount(sides[0], minlength=size) == 1) & (np.bincount(sides[1], minlength=size) == 1)
    places = np.zeros(size, np.intp)
    places[sides[1]] = np.arange(len(right))
    lefts = np.flatnonzero(is_single[sides[0]])
    rights = places[sides[0][lefts]]
    chain = _longest_rising(rights.tolist())
    lefts, rights = np.append(lefts[chain], len(left)), np.append(rights[chain], len(right))
    cuts: list[Match] = [(0, 0)]
    at = 0
    while True:  # Each cut is the last match before either side gets too far from the one before.
        far = (
            side.searchsorted(last + _WINDOW // 4, "right")
            for side, last in zip((lefts, rights), cuts[-1], strict=True)
        )
        at = max(int(min(far)) - 1, at)
        if at >= len(chain):
            return cuts[1:]
        cuts.append((int(lefts[at]), int(rights[at])))
        at += 1


def _longest_rising(numbers: list[int]) -> list[int]:
    """Their positions."""
    tails: list[int] = []
    depths: list[int] = []
    for number in numbers:
        if tails and number < tails[-1]:
            tails[depth := bisect_left(tails, number)] = number
        else:
            depth = len(tails)
            tails.append(number)
        depths.append(depth)
    chain, wanted = [], len(tails) - 1
    for position in reversed(range(len(depths))):
        if depths[position] == wanted:
            chain.append(position)
            wanted -= 1
    return chain[::-1]
