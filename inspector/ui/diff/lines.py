"""Which pairs of a diff get a line of their own."""

from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from inspector.analysis.diff.result import State
from inspector.ui.diff.columns import Columns

Line = int | range  # A pair's index, or a folded stretch of them.

_FEWEST_FOLDED = 3


class View(StrEnum):
    DIFFERENCES = "Differences"
    CALLS = "Tool calls"  # Two conversations differ in every word, which hides what was done differently.
    ALL = "All steps"


class Lines:
    """Each begins at a pair. Arrays, since two runs may differ in a hundred thousand places."""

    def __init__(self, firsts: ArrayLike = (), sizes: ArrayLike = 1) -> None:
        self._firsts = np.asarray(firsts, np.intp)
        self._sizes = np.broadcast_to(sizes, self._firsts.shape)

    def __len__(self) -> int:
        return len(self._firsts)

    def __getitem__(self, line: int) -> Line:
        first, size = self.first_of(line), int(self._sizes[line])
        return first if size == 1 else range(first, first + size)

    def first_of(self, line: int) -> int:
        return int(self._firsts[line])

    def line_of(self, index: int) -> int:
        """The last that begins no later than this pair."""
        return int(np.searchsorted(self._firsts, index, "right")) - 1


def lines_of(columns: Columns, view: View, opened: set[int]) -> Lines:
    """`opened` has indices that must be in sight."""
    count = len(columns.states)
    if view is View.CALLS:
        shown = np.zeros(count, bool)
        shown[[*columns.calls, *opened, -1]] = True
        return Lines(np.flatnonzero(shown))
    return (
        Lines(np.arange(count))
        if view is View.ALL or not columns.diff.differences
        else _folded(columns, opened)
    )


def _folded(columns: Columns, opened: set[int]) -> Lines:
    """One pair stays in sight on each side of a difference."""
    count = len(columns.states)
    starts = np.append(int(columns.states[0] == State.NOTED), columns.differences + 2)
    stops = np.append(columns.differences - 1, count)
    hidden = stops - starts >= _FEWEST_FOLDED
    for index in opened:
        hidden &= (index < starts) | (stops <= index)
    after_first = np.bincount(starts[hidden] + 1, minlength=count + 1)
    inside = np.cumsum(after_first - np.bincount(stops[hidden], minlength=count + 1))
    firsts = np.flatnonzero(inside[:count] == 0)
    return Lines(firsts, np.diff(firsts, append=count))
