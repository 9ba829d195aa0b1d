"""Comparing two runs from end to end."""

from collections.abc import Iterable, Sequence
from itertools import islice

from inspector.analysis.diff.alignment import align
from inspector.analysis.diff.comparison import REPEATED, Comparison, values_key
from inspector.analysis.diff.completeness import assess_completeness
from inspector.analysis.diff.lasting import mark_lasting
from inspector.analysis.diff.recorders import own_rows, rows_both_see
from inspector.analysis.diff.result import CONTEXT, ENDING, REPLY, Pair, RunDiff, State, contrast, gist
from inspector.analysis.diff.rules import DEFAULT_RULES, Rule
from inspector.analysis.diff.steps import Steps, events_at, is_write, look_again, part_of, steps_of
from inspector.analysis.diff.values import Change
from inspector.host.progress import Progress, never_back
from inspector.trace.events import NO_PARENT, Kind, Origin, Status
from inspector.trace.source import Run

_OUTPUT = Kind.OUTPUT  # An enum is slow to give its members.
_FROZEN = frozenset({Origin.RECORDED, Origin.EDITED, Origin.FAULT, Origin.STAND_IN})
_REPORT_EVERY = 64
_PAIRS_BETWEEN_PAUSES = 4096
_READ_ON = 4  # One change settles a pair. In a write, a few more show the new ids that later steps will use.


def diff_runs(
    left: Run, right: Run, rules: Sequence[Rule] = DEFAULT_RULES, progress: Progress = lambda share: None
) -> RunDiff:
    """`progress` is called often, and may raise to call the work off."""
    runs = (left, right)
    progress = never_back(progress)
    steps = steps_of(left, right, part_of(progress, 0, 0.6))
    comparison = Comparison(runs, steps, rules)
    pairs, unsettled = _pair_up(runs, steps, comparison)
    while look_again(steps, _rows_of([pairs[index] for index in unsettled])):
        pairs, unsettled = _pair_up(runs, steps, comparison)
    diff = RunDiff(runs, steps, comparison, pairs)
    _compare_payloads(diff, comparison, unsettled, part_of(progress, 0.6, 0.4))
    for pair in (pairs[0], pairs[-1]):
        _settle(pair, diff.run_changes(pair.boundary))
    if pairs[0].state.differs and (
        comparison.replayed or left.header.replay_of == right.header.replay_of != ""
    ):
        pairs[0].state = State.NOTED
    mark_lasting(diff)
    diff.warnings, diff.loss_warnings = assess_completeness(runs, steps, diff.names, bool(diff.differences))
    return diff


def _pair_up(
    runs: tuple[Run, Run], steps: tuple[Steps, Steps], comparison: Comparison
) -> tuple[list[Pair], list[int]]:
    """Also gives the indices of the pairs whose payloads must be read."""
    left, right = steps
    trees = tuple(
        steps[side].tree(own_rows(run) if comparison.alike else rows_both_see(run, runs[1 - side]))
        for side, run in enumerate(runs)
    )
    origins = [run.skeleton["origin"] for run in runs]

    def is_frozen(pair: Pair) -> bool:
        if pair.left is None or pair.right is None:
            return pair.state is State.SKIPPED
        return (
            pair.state is State.SKIPPED
            or origins[0][pair.left] in _FROZEN
            or origins[1][pair.right] in _FROZEN
        )

    pairs, unsettled = [Pair(None, None, CONTEXT)], []
    owners: list[int] = []
    for i, j, depth in align(steps, (trees[0], trees[1])):
        own, row = (left, i) if i is not None else (right, j or 0)
        pair = Pair(
            i, j, own.boundaries[row], own.kinds[row], depth, owners[depth - 1] if depth else NO_PARENT
        )
        owners[depth:] = [len(pairs)]
        if not len(pairs) % _PAIRS_BETWEEN_PAUSES:
            left.pause()
        if depth and (
            is_frozen(pairs[pair.owner])
            or own.statuses[row] == Status.SKIPPED
            or (j is not None and right.statuses[j] == Status.SKIPPED)
        ):
            pair.state = State.SKIPPED
        elif i is None or j is None:
            if own.statuses[row] == Status.SKIPPED:
                pair.state = State.SKIPPED
            elif comparison.excuses.of_step(pair.boundary):
                pair.state = State.IGNORED
            else:
                pair.state = State.RIGHT_ONLY if i is None else State.LEFT_ONLY
                unsettled.append(len(pairs))
        elif left.contents[i] != right.contents[j] or pair.kind == _OUTPUT:
            if Status.SKIPPED in (left.statuses[i], right.statuses[j]):
                pair.state = State.SKIPPED
            else:
                unsettled.append(len(pairs))
        pairs.append(pair)
    pairs.append(Pair(None, None, ENDING))
    return pairs, unsettled


def _rows_of(pairs: list[Pair]) -> tuple[list[int], list[int]]:
    return (
        [pair.left for pair in pairs if pair.left is not None],
        [pair.right for pair in pairs if pair.right is not None],
    )


def _compare_payloads(diff: RunDiff, comparison: Comparison, indices: list[int], progress: Progress) -> None:
    chosen = [diff.pairs[index] for index in indices]
    lefts, rights = map(events_at, diff.runs, diff.steps, _rows_of(chosen))
    carried: dict[int, set[tuple[bytes, ...]]] = {}
    for count, (index, pair) in enumerate(zip(indices, chosen, strict=True)):
        if not count % _REPORT_EVERY:
            progress(count / len(indices))
        left = None if pair.left is None else next(lefts)
        right = None if pair.right is None else next(rights)
        if left and right:
            changes = comparison.changes(index, left, right, (pair.left, pair.right))
            if pair.kind == Kind.HTTP:
                if pair.owner not in carried:
                    carried = {pair.owner: diff.carried(pair)}
                changes = (_unless_carried(change, carried[pair.owner]) for change in changes)
            _settle(pair, changes)
            if pair.field.startswith("reply.calls") and (gists := (gist(left), gist(right)))[0] != gists[1]:
                pair.field, pair.values = REPLY, gists
        else:
            pair.values = (gist(left) if left else "", gist(right) if right else "")
        if pair.state.differs:
            for side, event in enumerate((left, right)):
                if event:
                    comparison.note_difference(index, side, event)


def _unless_carried(change: Change, carried: set[tuple[bytes, ...]]) -> Change:
    if change.counts and values_key(change) in carried:
        change.ignored_by = REPEATED
    return change


def _settle(pair: Pair, changes: Iterable[Change]) -> None:
    changes = iter(changes)
    for change in changes:
        if change.counts:
            pair.state, pair.field, pair.values = State.CHANGED, change.field, contrast(change)
            if is_write(pair.kind, pair.boundary):
                list(islice(changes, _READ_ON))
            return
        pair.state = max(pair.state, State.REPEATED if change.ignored_by == REPEATED else State.IGNORED)
