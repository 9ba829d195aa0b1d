"""A diff as arrays, so that the strips draw any number of pairs in the same time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inspector.analysis.diff.result import RunDiff, State
from inspector.trace.events import CALL_KINDS, Kind
from inspector.trace.skeleton import NO_TIME


@dataclass(frozen=True)
class Lane:
    """One run's bars. Their ends are shares of the axis that both runs have."""

    indices: NDArray[np.intp]
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]


class Columns:
    def __init__(self, diff: RunDiff) -> None:
        self.diff = diff
        self.states = np.array([pair.state for pair in diff.pairs], np.uint8)
        self.kinds = np.array([pair.kind for pair in diff.pairs], np.uint8)
        self.differences = np.array(diff.differences, np.intp)
        is_call = np.isin(self.kinds, list(CALL_KINDS)) & (self.states != State.SKIPPED)
        self.calls: list[int] = np.flatnonzero(is_call).tolist()
        self.different_calls: list[int] = np.flatnonzero(is_call & (self.states >= State.CHANGED)).tolist()
        durations = [run.summary.duration for run in diff.runs]
        # Nanoseconds from each run's own start. None: a run has no times, so both are laid out by order.
        self.span = None if None in durations else max(duration or 1 for duration in durations)
        self.lanes = [self._lane(side) for side in (0, 1)]

    def _lane(self, side: int) -> Lane:
        run = self.diff.runs[side]
        own = (pair.right if side else pair.left for pair in self.diff.pairs)
        rows = np.array([-1 if row is None else row for row in own], np.intp)
        drawn = (rows >= 0) & (self.kinds != Kind.OUTPUT) & (self.states != State.SKIPPED)
        if run.summary.model_calls or run.summary.tool_calls:
            drawn &= self.kinds != Kind.SPAN  # A span would cover the calls in it.
        indices = np.flatnonzero(drawn)
        if self.span is None:
            steps = max(len(rows) - 2, 1)
            return Lane(indices, (indices - 1) / steps, (indices - 0.15) / steps)
        indices = indices[run.skeleton["start"][rows[indices]] != NO_TIME]
        starts = run.skeleton["start"][rows[indices]]
        ends = np.maximum(run.skeleton["end"][rows[indices]], starts)
        zero = run.summary.start or 0
        return Lane(indices, (starts - zero) / self.span, (ends - zero) / self.span)
