"""Which differences last, and which pass without a trace, as a retry does."""

from inspector.analysis.diff.result import CONTEXT, RunDiff, State
from inspector.analysis.diff.steps import INSTANTS, is_write
from inspector.trace.events import Kind, Status

_NEARBY = 12  # Lines of the diff within which asking again counts as the same attempt.


def mark_lasting(diff: RunDiff) -> None:
    for index in diff.differences:
        diff.pairs[index].lasting = _lasts(diff, index)


def _lasts(diff: RunDiff, index: int) -> bool:
    pair = diff.pairs[index]
    rows = [(side, row) for side, row in enumerate((pair.left, pair.right)) if row is not None]
    if not rows:
        return pair.boundary != CONTEXT
    if any(diff.steps[side].statuses[row] == Status.BLOCKED for side, row in rows):
        return True
    if pair.kind in INSTANTS or (pair.kind == Kind.DECISION and pair.boundary == "retry"):
        return False
    if is_write(pair.kind, pair.boundary):
        return True  # Even an attempt that timed out may have taken effect.
    if pair.owner >= 0:
        return diff.pairs[pair.owner].lasting
    if all(diff.steps[side].was_retried(row) for side, row in rows):
        return False
    return pair.state is State.CHANGED or not _asks_again(diff, index, *rows[0])


def _asks_again(diff: RunDiff, index: int, side: int, row: int) -> bool:
    """An extra call that is the twin of one that both runs made. A span never does anything itself."""
    steps, own = diff.steps[side], diff.pairs[index]
    if own.kind == Kind.SPAN:
        return bool(diff.left.summary.model_calls or diff.left.summary.tool_calls)
    return any(
        pair.left is not None
        and pair.right is not None
        and pair.boundary == own.boundary
        and steps.request(pair.right if side else pair.left) == steps.request(row)
        for pair in diff.pairs[max(index - _NEARBY, 0) : index + _NEARBY]
    )
