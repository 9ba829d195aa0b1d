"""The changes between two events, in the light of what their runs have shown so far."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain

from inspector.analysis.diff import recorders
from inspector.analysis.diff.excuses import Excuses
from inspector.analysis.diff.payloads import Remark, answer_of, get_header_payloads, remarks, request_of
from inspector.analysis.diff.redactions import Redactions
from inspector.analysis.diff.rules import Rule
from inspector.analysis.diff.sequences import matches
from inspector.analysis.diff.steps import Steps
from inspector.analysis.diff.unparsed import UnparsedFields
from inspector.analysis.diff.values import ABSENT, RESULT, TEXT, Change, Path, walk
from inspector.analysis.idempotency import get_idempotency_key
from inspector.trace.equality import serialize_canonical
from inspector.trace.events import CALL_KINDS, Event, Kind, boundary_of
from inspector.trace.exact_json import Json
from inspector.trace.messages import Message
from inspector.trace.repetition import Conversations
from inspector.trace.source import Run

REPEATED = "Reported above"
_REUSED_KEY = "the key of an earlier call"
_NEW_KEY = "a new key"
_REORDERED = "Printed in parallel"

_REMARK_KEYS: tuple[Callable[[Remark], Hashable], ...] = (
    lambda remark: remark.key if remark.tool else id(remark),  # Parallel calls may come back in any order.
    lambda remark: (remark.label, remark.tool, serialize_canonical(remark.arguments)),
    lambda remark: (remark.label, remark.tool),
)


class Comparison:
    """Ask in reading order first. `index` is a pair's place in that order."""

    def __init__(self, runs: tuple[Run, Run], steps: tuple[Steps, Steps], rules: Sequence[Rule]) -> None:
        left, right = runs
        self.alike = recorders.recorded_alike(left, right)
        self.redactions = Redactions(
            left, right, steps[0].digests.placeholders & steps[1].digests.placeholders
        )
        self.excuses = Excuses(rules, left.summary, right.summary, self.redactions)
        self.replayed = left.id == right.header.replay_of or right.id == left.header.replay_of
        self._steps = steps
        self._unparsed = UnparsedFields()
        self._are_ours = recorders.is_ours(left), recorders.is_ours(right)
        self._reported: dict[Hashable, int] = {}
        self._compared: Conversations[tuple[list[Message], list[Message]]] = Conversations()

    def changes(
        self,
        index: int,
        left: Event,
        right: Event,
        rows: tuple[int | None, int | None],
        *,
        whole: bool = False,
        unchanged: bool = False,
    ) -> Iterator[Change]:
        """Without `whole`, messages that an earlier call already compared are passed over."""
        boundary = boundary_of(left.kind, left.name)
        requests = (
            request_of(event, with_tool_options=bool(left.exchange and right.exchange))
            for event in (left, right)
        )
        changes = self.payload_changes(boundary, next(requests), next(requests), unchanged)
        header_changes = self.payload_changes(boundary, *get_header_payloads(left, right), unchanged)
        changes = chain(changes, self._get_key_reuse_changes(boundary, left, right, rows), header_changes)
        if left.call and right.call:
            unparsed = self._unparsed.get_payloads(left, right, whole=whole)
            changes = chain(changes, self.payload_changes(boundary, *unparsed, unchanged))
            said = self._message_changes(index, left.call.messages, right.call.messages, whole, unchanged)
            # A request is read to its end at once, so that no change in it is news the next time.
            changes = iter([*(self._once(index, change) for change in changes), *said])
        for change in chain(changes, self._answer_changes(boundary, left, right, unchanged)):
            if change.counts:
                if not self.alike and recorders.is_unseen(change, left, right, self.replayed, self._are_ours):
                    change.ignored_by = recorders.UNSEEN
                elif left.kind is Kind.OUTPUT and self._printed_by_turns(left.output, right.output):
                    change.ignored_by = _REORDERED
                elif change.path == ("answered_by",):
                    self._once(index, change)
            yield change

    def _get_key_reuse_changes(
        self, boundary: str, left: Event, right: Event, rows: tuple[int | None, int | None]
    ) -> Iterator[Change]:
        """A new random key is no difference, but a retry that gets a new one is no longer deduplicated."""
        is_reused = [row in steps.reused_key_rows for row, steps in zip(rows, self._steps, strict=True)]
        if is_reused[0] != is_reused[1] and get_idempotency_key(left) and (key := get_idempotency_key(right)):
            change = Change(key.path, *((_REUSED_KEY, _NEW_KEY) if is_reused[0] else (_NEW_KEY, _REUSED_KEY)))
            change.ignored_by = self.excuses.of_change(boundary, change)
            yield change

    def _answer_changes(self, boundary: str, left: Event, right: Event, unchanged: bool) -> Iterator[Change]:
        answers = answer_of(left), answer_of(right)
        if not self.alike:
            answers = recorders.plain_answers(*answers)
        given = left.exchange.body if left.exchange else left.input
        yield from self.payload_changes(boundary, *answers, unchanged, given)

    def payload_changes(
        self, boundary: str, left: Json, right: Json, unchanged: bool, given: Json = None
    ) -> Iterator[Change]:
        for change in walk(left, right, unchanged=unchanged):
            if change.path:
                if not change.equal:
                    change.ignored_by = self.excuses.of_change(boundary, change, given)
                yield change

    def note_difference(self, index: int, side: int, event: Event) -> None:
        """What this event gave will come back in later requests, and is no news there."""
        if event.call and event.call.reply:
            for remark in remarks([event.call.reply]):
                self._reported.setdefault((side, remark.key), index)
        elif event.kind in CALL_KINDS:
            self._reported.setdefault((side, event.name), index)
        elif event.kind is Kind.USER:
            self._reported.setdefault((side, Remark(0, "user", event.output or event.input).key), index)

    def _once(self, index: int, change: Change) -> Change:
        """A setting or a schema is sent with every request."""
        if change.counts and self._reported.setdefault((change.path, *values_key(change)), index) < index:
            change.ignored_by = REPEATED
        return change

    def _message_changes(
        self, index: int, left: list[Message], right: list[Message], whole: bool, unchanged: bool
    ) -> Iterator[Change]:
        firsts = (0, 0)
        if not whole:
            before = self._compared.take(left or right)[1] or ([], [])
            self._compared.keep(left or right, (left, right))
            if left[: len(before[0])] == before[0] and right[: len(before[1])] == before[1]:
                firsts = len(before[0]), len(before[1])
        for pair in _pair_remarks([*remarks(left, firsts[0])], [*remarks(right, firsts[1])]):
            present = [(side, remark) for side, remark in enumerate(pair) if remark]
            remark = present[0][1]
            boundary, inner = (remark.tool, (RESULT,)) if remark.label == RESULT else ("model", ("messages",))
            place: Path = ("messages", remark.message, f"{remark.tool} {remark.label}".strip())
            values = [ABSENT if side is None else side.value for side in pair]
            if not self.alike and remark.label == RESULT:
                values = [recorders.without_wrapping(value) for value in values]
            repeated = None
            for change in walk(values[0], values[1], inner, unchanged=unchanged):
                inside = change.path[1:]
                if not change.equal:
                    if remark.label != RESULT:
                        change.path = (*place, *inside)
                    change.ignored_by = self.excuses.of_change(boundary, change, remark.arguments)
                if change.counts:
                    if repeated is None:
                        repeated = all([self._was_reported(index, *said) for said in present])  # noqa: C419  Notes each.
                    change.ignored_by = REPEATED if repeated else ""
                change.path = (*place, *inside)
                yield change

    def _was_reported(self, index: int, side: int, remark: Remark) -> bool:
        by_tool = self._reported.get((side, remark.tool), index) if remark.label == RESULT else index
        return min(self._reported.setdefault((side, remark.key), index), by_tool) < index

    def _printed_by_turns(self, left: Json, right: Json) -> bool:
        """Threads and tasks print in whatever order they happen to run."""
        if not any(steps.has_parallel_work for steps in self._steps):
            return False
        texts = [{TEXT: "\n".join(sorted(str(side).splitlines()))} for side in (left, right)]
        return not any(change.counts for change in self.payload_changes("stdout", texts[0], texts[1], False))


def values_key(change: Change) -> tuple[bytes, ...]:
    return tuple(b"" if side is ABSENT else serialize_canonical(side) for side in (change.left, change.right))


def _pair_remarks(left: list[Remark], right: list[Remark]) -> list[tuple[Remark | None, Remark | None]]:
    partners = dict(matches([remark.key for remark in left], [remark.key for remark in right]))
    for key in _REMARK_KEYS:
        if len(partners) == min(len(left), len(right)):
            break
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for j in sorted(set(range(len(right))).difference(partners.values())):
            waiting[key(right[j])].append(j)
        for i, remark in enumerate(left):
            candidates = None if i in partners else waiting.get(key(remark))
            # Equal texts that are left over have moved, and pairing them would hide it.
            if candidates and (remark.tool or remark.key != right[candidates[0]].key):
                partners[i] = candidates.popleft()
    taken = set(partners.values())
    return [
        *((remark, right[partners[i]] if i in partners else None) for i, remark in enumerate(left)),
        *((None, remark) for j, remark in enumerate(right) if j not in taken),
    ]
