"""One pass over a run's payloads, which keeps the little that the rules need."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from inspector.analysis.effects import Effect, effect_of_name, sounds_like_read, suggested_effects, words_of
from inspector.analysis.faults import Fault, fault_of
from inspector.analysis.idempotency import get_idempotency_key
from inspector.analysis.inventions import Inventions
from inspector.analysis.replies import ReplyFaults
from inspector.analysis.targets import Target, get_target
from inspector.trace.equality import hash_value
from inspector.trace.events import CALL_KINDS, NO_PARENT, Event, Kind, Mark, Status
from inspector.trace.exact_json import Json, as_text, dumps, loads, unwrap
from inspector.trace.skeleton import Skeleton
from inspector.trace.source import Run

CALLS = CALL_KINDS | {Kind.HTTP}
SAFEGUARDS = frozenset({Kind.PROPOSAL, Kind.POLICY, Kind.APPROVAL, Kind.VERIFICATION})
_STEP_KINDS = CALLS | SAFEGUARDS | {Kind.MODEL, Kind.USER, Kind.DECISION}
_SUPPLYING_KINDS = (Kind.CLOCK, Kind.RANDOM, Kind.PROMPT)
_EVENTS_BETWEEN_PAUSES = 8

Pause = Callable[[], object]  # Called often during long work. It may raise Cancelled.


def carry_on() -> None:
    pass


class Step(Struct, eq=False, gc=False):
    """A run may have a million, and they form no cycle, so the garbage collector is spared them."""

    index: int
    row: int
    kind: Kind
    name: str
    status: Status
    owner: "Step | None" = None  # The call that it happened inside.
    top: "Step | None" = None  # The outermost such call.
    batch: int | None = None  # The row of the model call that asked for it.
    write: bool = False
    packed: str = "null"  # The arguments as JSON, which takes a third of the room.
    key: int | None = None  # Equal for equal arguments; None when the trace lacks them.
    target: Target = ()
    result: int | None = None  # Likewise for the result.
    idempotency_key: str = ""  # Set only for writes.
    fault: Fault | None = None
    text: str = ""  # What the model said, when it asked for no tool.
    event: Event | None = None  # Kept for safeguards and HTTP writes, which are few.

    @property
    def arguments(self) -> Json:
        return loads(self.packed)

    @property
    def succeeded(self) -> bool:
        return self.status is Status.OK and self.fault is None

    @property
    def outermost(self) -> "Step":
        return self.top or self


@dataclass
class Reading:
    run: Run
    inventions: Inventions
    steps: list[Step] = field(default_factory=list)
    replies: ReplyFaults = field(default_factory=ReplyFaults)
    pause: Pause = carry_on  # For the rules that go through it.

    def dismantle(self) -> None:
        """Freed in one go, a million steps would keep every other thread waiting."""
        while self.steps:
            self.steps.pop()
        self.inventions.dismantle()


def read_run(
    run: Run, pause: Pause = carry_on, progress: Callable[[float], object] = lambda share: None
) -> Reading:
    reader = _Reader(run)
    reader.reading.pause = pause
    rows = _rows_to_read(run.skeleton)
    for count, (row, event) in enumerate(zip(rows, run.source.events(run.id, rows), strict=True)):
        if not count % _EVENTS_BETWEEN_PAUSES:
            pause()
            progress(count / len(rows))
        reader.read(row, event)
    reader.read_printed_answer()
    return reader.reading


def safeguard_kind(kind: Kind, name: str) -> Kind | None:
    """An agent may also ask for approval, check a policy or verify a write through an ordinary tool."""
    if kind is not Kind.TOOL:
        return kind if kind in SAFEGUARDS else None
    words = words_of(name)
    if "approval" in words:
        return Kind.APPROVAL
    if "policy" in words and "check" in words:
        return Kind.POLICY
    return Kind.VERIFICATION if words[:1] == ("verify",) and effect_of_name(name) is Effect.READ else None


def _hash_result(value: Json) -> int:
    """Hash the serialized value. A result can be large, and `hash_value` would visit every item in Python."""
    return hash((value,) if type(value) is str else dumps(value, sort_keys=True))


def _rows_to_read(skeleton: Skeleton) -> list[int]:
    """Grouping spans matter only at the top, where they hold the input, or when one of their name failed."""
    kinds, names = skeleton["kind"], skeleton["name"]
    failed = skeleton["status"] == Status.ERROR
    wanted = np.isin(kinds, [*_STEP_KINDS, *_SUPPLYING_KINDS]) | failed
    wanted |= (kinds == Kind.SPAN) & (skeleton["parent"] == NO_PARENT)
    wanted |= (kinds == Kind.SPAN) & np.isin(names, names[failed & (kinds == Kind.SPAN)])
    wanted &= (skeleton["status"] != Status.SKIPPED) & (
        skeleton["marks"] & (Mark.DOUBLE | Mark.PLACEHOLDER) == 0
    )
    rows: list[int] = np.flatnonzero(wanted).tolist()
    return rows


class _Reader:
    def __init__(self, run: Run) -> None:
        self.reading = Reading(run, Inventions(run.context.input))
        skeleton = run.skeleton
        tools = {
            skeleton.strings[name] for name in set(skeleton["name"][skeleton["kind"] != Kind.HTTP].tolist())
        }
        # A search may be a POST: for a replay that is a write, but here it would only raise false alarms.
        self._writes = {
            name
            for name, effect in suggested_effects(skeleton).items()
            if effect is Effect.WRITE and not (name in tools and sounds_like_read(name))
        }
        self._owners, self._failed_within = skeleton.enclosing_calls(), _above_failures(skeleton)
        self._has_failed_model_call = bool(
            np.any(skeleton["status"][skeleton["kind"] == Kind.MODEL] == Status.ERROR)
        )
        self._calls: dict[int, Step] = {}
        self._asked: dict[str, list[int]] = {}
        self._user_spoke = False

    def read(self, row: int, event: Event) -> None:
        if event.kind is Kind.MODEL:
            self._model(row, event)
        elif event.kind in CALLS:
            self._call(row, event)
        else:
            self.reading.inventions.other(event)
            if event.kind in _SUPPLYING_KINDS or (event.kind is Kind.SPAN and row in self._failed_within):
                return
            self._user_spoke |= event.kind is Kind.USER
            step = self._step(row, event)
            if event.kind is Kind.SPAN:
                step.key = None if event.input is None else hash_value(event.input)
                step.target = get_target(event)
            if event.kind in SAFEGUARDS:
                step.event = event
            if event.kind is not Kind.DECISION:
                step.fault = fault_of(event, write=False)

    def read_printed_answer(self) -> None:
        """Where the model did not have the last word, the agent's own code did."""
        run, steps = self.reading.run, self.reading.steps
        replies = [step for step in steps if step.kind is Kind.MODEL]
        printed = [row for row in run.skeleton.rows_of([Kind.OUTPUT]) if run.skeleton.name(row) == "stdout"]
        if printed and not (replies and replies[-1].text) and (not steps or printed[-1] > steps[-1].row):
            self.reading.inventions.answer(printed[-1], as_text(run.event(printed[-1]).output))

    def _model(self, row: int, event: Event) -> None:
        call, reading = event.call, self.reading
        new_user_turn = reading.inventions.model(row, call, self._writes)
        if new_user_turn and not self._user_spoke and self._owners[row] == NO_PARENT:
            self._step(row, Event(kind=Kind.USER, name="user"))
        self._user_spoke = False
        step = self._step(row, event)
        step.fault = fault_of(event, write=False)
        if call is None:
            return
        if self._has_failed_model_call and call.messages:  # Otherwise no retry has to be recognized.
            step.key = hash(repr(call.messages[-1]))
        reading.replies.model(row, call)
        if call.reply:
            asked = call.reply.tool_calls
            step.text = "" if asked else call.reply.text
            for name, count in Counter(request.name for request in asked).items():
                self._asked[name] = [row] * count

    def _call(self, row: int, event: Event) -> None:
        step = self._calls[row] = self._step(row, event)
        exchange = event.exchange if event.kind is Kind.HTTP else None
        safeguard = safeguard_kind(event.kind, event.name)
        step.write = event.name in self._writes and safeguard is None
        if exchange:
            step.write &= step.owner is None or step.owner.write
            arguments = exchange.body
            step.key, step.result = hash_value([exchange.url, exchange.body]), hash(exchange.response)
        else:
            arguments = unwrap(event.input)
            step.key = None if event.input is None else hash_value(arguments)
            step.result = _hash_result(event.output)
        if exchange or event.input is None:
            step.target = get_target(event)
        step.packed = dumps(arguments).decode()
        if step.write and (idempotency_key := get_idempotency_key(event)):
            step.idempotency_key = idempotency_key.value
        step.fault = fault_of(event, write=step.write)
        if safeguard and step.fault and step.fault.disguised:
            step.fault = None  # Saying no is its job.
        if safeguard or (exchange and step.write):
            step.event = event
        if rows := self._asked.get(event.name):
            step.batch = rows.pop()
        self.reading.inventions.call(row, event, step.batch, write=step.write and step.owner is None)
        self.reading.replies.call(row, event, step.batch, worked=step.succeeded)

    def _step(self, row: int, event: Event) -> Step:
        steps = self.reading.steps
        owner = self._calls.get(self._owners[row])
        steps.append(
            Step(len(steps), row, event.kind, event.name, event.status, owner, owner and owner.outermost)
        )
        return steps[-1]


def _above_failures(skeleton: Skeleton) -> set[int]:
    parents: list[int] = skeleton["parent"].tolist()
    failed_within: set[int] = set()
    failed = (skeleton["status"] == Status.ERROR) & (skeleton["marks"] & Mark.DOUBLE == 0)
    for row in np.flatnonzero(failed).tolist():
        while (row := parents[row]) != NO_PARENT and row not in failed_within:
            failed_within.add(row)
    return failed_within
