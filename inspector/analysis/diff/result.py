"""Two runs, aligned and compared."""

from enum import IntEnum
from functools import cached_property

from msgspec import Struct

from inspector.analysis.diff import recorders
from inspector.analysis.diff.comparison import REPEATED, Comparison, values_key
from inspector.analysis.diff.payloads import (
    ANSWER_PARTS,
    answer_of,
    context_of,
    ending_of,
    remarks,
    request_of,
)
from inspector.analysis.diff.steps import Steps, events_at
from inspector.analysis.diff.values import ABSENT, Change, brief, walk
from inspector.trace.contrast import describe_values
from inspector.trace.events import CALL_KINDS, NO_PARENT, Event, Kind
from inspector.trace.source import Run

CONTEXT = "context"
ENDING = "ending"
REPLY = "reply"  # As a field: the model did another thing altogether.

_INCONCLUSIVE = "No difference was found, but part of the input is missing, so the runs may still differ."
_NONE_COMPARABLE = "No difference was found in what could be compared."


class State(IntEnum):
    SAME = 0
    IGNORED = 1  # Differs only in what a rule covers, or in how it was recorded.
    SKIPPED = 2  # Inside a call that one of the runs had frozen.
    REPEATED = 3  # Only carries a change that an earlier pair reports.
    NOTED = 4  # The context of a replay, which runs on today's code and often on another computer.
    CHANGED = 5
    LEFT_ONLY = 6
    RIGHT_ONLY = 7

    @property
    def differs(self) -> bool:
        return self >= State.CHANGED


class Pair(Struct, gc=False):
    """A line of the diff. The first and the last, CONTEXT and ENDING, have no row on either side."""

    left: int | None
    right: int | None
    boundary: str
    kind: int = Kind.SPAN
    depth: int = 0
    owner: int = NO_PARENT  # The index of the pair that this one is inside.
    state: State = State.SAME
    lasting: bool = False
    field: str = ""  # The first that changed.
    values: tuple[str, str] = ("", "")  # That field on each side, or the gist of a step that one run lacks.


class Difference(Struct, frozen=True):
    index: int
    boundary: str
    field: str
    sentence: str


class RunDiff:
    def __init__(
        self, runs: tuple[Run, Run], steps: tuple[Steps, Steps], comparison: Comparison, pairs: list[Pair]
    ) -> None:
        self.runs = self.left, self.right = runs
        self.steps = steps
        self.pairs = pairs
        self.warnings: list[str] = []  # Read warnings, notices and truncated calls, of both runs.
        self.loss_warnings: list[str] = []  # Those that report input which could not be compared.
        self._comparison = comparison

    @cached_property
    def differences(self) -> list[int]:
        return [index for index, pair in enumerate(self.pairs) if pair.state >= State.CHANGED]

    @property
    def is_complete(self) -> bool:
        return not self.loss_warnings

    @property
    def same(self) -> bool:
        return self.is_complete and not self.differences

    @property
    def verdict(self) -> str:
        """The sentence for a diff that has no difference."""
        if not self.is_complete:
            return _INCONCLUSIVE
        return _NONE_COMPARABLE if self._comparison.redactions.note else "The runs are the same."

    @property
    def note(self) -> str:
        notes = []
        if self.pairs[0].state is State.NOTED:
            notes.append(f"The context is not the same: {self.pairs[0].field} {_how(self.pairs[0].values)}.")
        if not self._comparison.alike:
            notes.append("Different tools recorded these runs, so only what both can see is compared.")
        return " ".join(filter(None, [*notes, self._comparison.redactions.note]))

    @cached_property
    def first(self) -> Difference | None:
        return self._earliest(self.differences)

    @cached_property
    def first_lasting(self) -> Difference | None:
        return self._earliest([index for index in self.differences if self.pairs[index].lasting])

    def _earliest(self, indices: list[int]) -> Difference | None:
        """A step comes before the span or context around it, an inner call before the answer it shaped."""
        steps = (index for index in indices if self.pairs[index].kind != Kind.SPAN)
        index = next(steps, indices[0] if indices else None)
        if index is None:
            return None
        for inner in steps:
            pair = self.pairs[inner]
            if pair.owner < index or self.pairs[index].state is not State.CHANGED:
                break
            if pair.kind in CALL_KINDS or pair.kind == Kind.MODEL:
                if any(
                    change.counts and change.path[0] not in ANSWER_PARTS for change in self.changes(index)
                ):
                    break
                index = inner
        return self.difference(index)

    def difference(self, index: int) -> Difference:
        pair = self.pairs[index]
        if pair.state is State.CHANGED:
            return Difference(
                index, pair.boundary, pair.field, f"{pair.boundary}: {pair.field} {_how(pair.values)}"
            )
        side = self.names[pair.state is State.RIGHT_ONLY]
        return Difference(index, pair.boundary, "call", f"{pair.boundary}: only in the {side}")

    @property
    def names(self) -> tuple[str, str]:
        """What to call the left and the right run in a sentence."""
        if self.right.header.replay_of == self.left.id:
            return "original", "replay"
        if self.left.header.replay_of == self.right.id:
            return "replay", "original"
        return "first run", "second run"

    def index_of(self, side: int, row: int) -> int | None:
        rows = ((pair.right if side else pair.left) for pair in self.pairs)
        return next((index for index, found in enumerate(rows) if found == row), None)

    def events(self, index: int) -> tuple[Event | None, Event | None]:
        pair = self.pairs[index]
        left, right = (
            None if row is None else next(events_at(run, steps, [row]))
            for run, steps, row in zip(self.runs, self.steps, (pair.left, pair.right), strict=True)
        )
        return left, right

    def changes(self, index: int, unchanged: bool = False) -> list[Change]:
        """The fields of a pair that are not equal, each with why it is ignored, if it is. Reads payloads."""
        pair = self.pairs[index]
        left, right = self.events(index)
        if left and right:
            changes = list(
                self._comparison.changes(
                    index, left, right, (pair.left, pair.right), whole=True, unchanged=unchanged
                )
            )
        elif left or right:
            sides = (_whole_payload(event) if event else ABSENT for event in (left, right))
            changes = list(walk(next(sides), next(sides), unchanged=True))
        else:
            changes = self.run_changes(pair.boundary, unchanged)
        carried = self.carried(pair)
        for change in changes:
            if change.counts and pair.state is State.SKIPPED:
                change.ignored_by = "Inside a frozen call"
            elif change.counts and pair.state is State.IGNORED:
                change.ignored_by = self._comparison.excuses.of_step(pair.boundary) or recorders.UNSEEN
            elif change.counts and (
                pair.state is State.REPEATED or (carried and values_key(change) in carried)
            ):
                change.ignored_by = REPEATED
        return changes

    def carried(self, pair: Pair) -> set[tuple[bytes, ...]]:
        """The changes of the tool around an HTTP exchange, which the exchange only carried to it."""
        if pair.kind != Kind.HTTP or pair.owner < 0 or self.pairs[pair.owner].state is not State.CHANGED:
            return set()
        return {values_key(change) for change in self.changes(pair.owner) if change.counts}

    def run_changes(self, boundary: str, unchanged: bool = False) -> list[Change]:
        part = context_of if boundary == CONTEXT else ending_of
        changes = list(
            self._comparison.payload_changes(boundary, part(self.left), part(self.right), unchanged)
        )
        for change in changes if self._comparison.replayed else ():
            if change.path[0] in ("packages", "revision") and ABSENT in (change.left, change.right):
                change.ignored_by = recorders.UNSEEN  # A recording need not list these.
        if not self._comparison.alike:
            same_ending = recorders.same_ending(*self.runs)
            for change in changes:
                if change.counts and (change.path != ("outcome",) or same_ending):
                    change.ignored_by = recorders.UNSEEN
        return changes


def describe(change: Change) -> str:
    """What follows the field's name in a sentence."""
    return _how(contrast(change))


def _how(values: tuple[str, str]) -> str:
    left, right = values
    if left and right:
        return f"changed from {left} to {right}"
    return f"was removed: {left}" if left else f"was added: {right}"


def contrast(change: Change) -> tuple[str, str]:
    """Both values in a few words. An absent one is empty."""
    if change.left is ABSENT:
        return "", brief(change.right)
    if change.right is ABSENT:
        return brief(change.left), ""
    return describe_values(change.left, change.right)


def gist(event: Event) -> str:
    if event.error:
        return brief(event.error.message or event.error.type)
    if reply := event.call and event.call.reply:
        asked = ", ".join(call.name for call in reply.tool_calls)
        return brief(f"a call to {asked}") if asked else f"“{brief(reply.text)}”"
    value = event.input or event.output
    return brief(value) if value else ""


def _whole_payload(event: Event) -> dict[str, object]:
    said = remarks(event.call.messages) if event.call else ()
    messages = [{f"{remark.tool} {remark.label}".strip(): remark.value} for remark in said]
    answer = answer_of(event)
    return (answer | request_of(event) | {"messages": messages}) if messages else request_of(event) | answer
