"""Gathers proposals, policy checks, approvals and verifications around the write that each concerns."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain, islice

import msgspec

from inspector.analysis.arguments import differing_fields
from inspector.analysis.steps import Step, safeguard_kind
from inspector.analysis.targets import Target
from inspector.trace.events import Kind, Status
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.marks import FIELDS, Verdict, is_mark, same_subject, subject_of, verdict_of

_REACH = 32  # How many of the oldest and of the newest waiting trails a step is tried against.


class Stage(IntEnum):
    PROPOSED = 0
    POLICY = 1
    REQUESTED = 2
    GRANTED = 3
    EXECUTED = 4
    VERIFIED = 5


@dataclass(frozen=True)
class Record:
    row: int
    verdict: Verdict | None
    arguments: Json


@dataclass(eq=False)
class Trail:
    subject: str
    records: dict[Stage, Record] = field(default_factory=dict)
    writes: list[Step] = field(default_factory=list)  # More than one when a failed write was tried again.
    sent_at: int | None = None  # The row of the first write inside the tool.
    guarded_within: bool = False  # The tool asks for approval or checks the policy by itself.

    @property
    def arguments(self) -> Json:
        """The last that anyone was shown before the write."""
        shown = (
            self.records.get(stage)
            for stage in (Stage.GRANTED, Stage.REQUESTED, Stage.POLICY, Stage.PROPOSED)
        )
        return next(
            (record.arguments for record in shown if record and isinstance(record.arguments, dict)), None
        )


def list_trails(steps: list[Step], needs_approval: Collection[str]) -> list[Trail]:
    gatherer = _Gatherer(steps, needs_approval)
    for step in steps:
        if step.event and (kind := safeguard_kind(step.kind, step.name)):
            gatherer.safeguard(step, kind)
        elif step.kind is Kind.TOOL or step.write:
            gatherer.call(step)
    return gatherer.finish()


class _Gatherer:
    def __init__(self, steps: list[Step], needs_approval: Collection[str]) -> None:
        self._needs_approval = needs_approval
        self._tools = {
            step.name
            for step in steps
            if (step.kind is Kind.TOOL or step.write) and not safeguard_kind(step.kind, step.name)
        }
        self._known: dict[str, bool] = {}
        self._trails: list[Trail] = []
        self._waiting: dict[Trail, None] = {}  # An ordered set.
        self._done: deque[Trail] = deque(maxlen=_REACH)
        self._of_write: dict[Step, Trail] = {}
        self._late_for: dict[Trail, Trail] = {}
        self._failed: dict[tuple[str, int | None, Target], Trail] = {}

    def safeguard(self, step: Step, kind: Kind) -> None:
        assert step.event
        event = msgspec.structs.replace(step.event, kind=kind, input=unwrap(step.event.input))
        subject = subject_of(event)
        if kind is Kind.VERIFICATION and not subject and not is_mark(event):
            subject = step.name.removeprefix("verify")
        elif kind in (Kind.POLICY, Kind.VERIFICATION) and not self._names_a_tool(subject):
            subject = ""  # It is the rule's own name.
        verdict = None if kind is Kind.PROPOSAL else verdict_of(event)
        if step.status is not Status.OK and kind is not Kind.PROPOSAL:
            verdict = Verdict.DENIED if step.status is Status.ERROR else Verdict.REQUESTED
        record = Record(step.row, verdict, _arguments_in(event.input))
        stages = _stages(kind, verdict, asks=not is_mark(event))
        around = self._of_write.get(step.outermost)
        if around:
            around.guarded_within |= kind is not Kind.VERIFICATION
        trail = around or (
            self._to_verify(subject, record)
            if kind is Kind.VERIFICATION
            else self._to_extend(subject, record, stages)
        )
        if trail:
            trail.subject = trail.subject or subject
            earlier = trail.records.get(Stage.POLICY)
            if not (kind is Kind.POLICY and earlier and _outweighs(earlier, record)):
                trail.records.setdefault(stages[0], record)  # The first request is the one that counts.
                if stages[-1] is not Stage.REQUESTED:
                    trail.records[stages[-1]] = record

    def call(self, step: Step) -> None:
        if around := self._of_write.get(step.outermost):
            if step.write and around.sent_at is None:
                around.sent_at = step.row
            return
        listed = step.name in self._needs_approval
        fits = [
            trail
            for trail in self._candidates()
            if (
                same_subject(trail.subject, step.name)
                if trail.subject
                else self._may_cover(trail, step, listed)
            )
        ]
        if not (step.write or listed or fits):
            return
        arguments = step.arguments
        agreeing = [trail for trail in fits if not differing_fields(trail.arguments, arguments)]
        retried = self._failed.pop((step.name, step.key, step.target), None)
        if trail := next(iter(agreeing or ([] if retried else fits)), None):
            del self._waiting[trail]
        elif (trail := retried) is None:
            self._trails.append(trail := Trail(""))
        trail.subject = step.name
        trail.writes.append(step)
        self._of_write[step] = trail
        self._done.append(trail)
        if step.fault:
            self._failed[step.name, step.key, step.target] = trail

    def finish(self) -> list[Trail]:
        """What came after a write and led to no other was meant for that write, too late."""
        merged = set()
        for trail, write in self._late_for.items():
            if not trail.writes and write.records.keys().isdisjoint(trail.records):
                write.records.update(trail.records)
                merged.add(trail)
        return [trail for trail in self._trails if trail not in merged and (trail.writes or trail.subject)]

    def _names_a_tool(self, subject: str) -> bool:
        if subject not in self._known:
            self._known[subject] = any(same_subject(subject, tool) for tool in islice(self._tools, 1000))
        return self._known[subject]

    def _may_cover(self, trail: Trail, step: Step, listed: bool) -> bool:
        """Whether steps that name no tool concern this call."""
        if not (step.write or listed):
            return False
        shown = trail.arguments or {}
        shares_fields = isinstance(given := step.arguments, dict) and not shown.keys().isdisjoint(given)
        return shares_fields or listed or self._tools.isdisjoint(self._needs_approval)

    def _candidates(self) -> Iterator[Trail]:
        """The newest first."""
        oldest = islice(self._waiting, min(_REACH, max(len(self._waiting) - _REACH, 0)))
        return chain(islice(reversed(self._waiting), _REACH), oldest)

    def _to_extend(self, subject: str, record: Record, stages: tuple[Stage, ...]) -> Trail:
        fits = [
            trail
            for trail in self._candidates()
            if Stage.PROPOSED not in stages
            and _about(trail, subject)
            and _has_room(trail, stages[-1], record)
        ]
        agreeing = [trail for trail in fits if not differing_fields(trail.arguments, record.arguments)]
        if trail := next(iter(agreeing or fits), None):
            return trail
        self._trails.append(trail := Trail(subject))
        self._waiting[trail] = None
        if earlier := self._last_done(subject, record):
            self._late_for[trail] = earlier
        return trail

    def _to_verify(self, subject: str, record: Record) -> Trail | None:
        early = (trail for trail in self._candidates() if subject and same_subject(trail.subject, subject))
        return self._last_done(subject, record) or next(early, None)

    def _last_done(self, subject: str, record: Record) -> Trail | None:
        fits = [trail for trail in reversed(self._done) if _about(trail, subject)]
        fits.sort(key=lambda trail: not subject and not trail.records)
        return next(
            (trail for trail in fits if not differing_fields(trail.writes[0].arguments, record.arguments)),
            None,
        )


def _about(trail: Trail, subject: str) -> bool:
    return not subject or not trail.subject or same_subject(trail.subject, subject)


def _outweighs(earlier: Record, later: Record) -> bool:
    """One policy's refusal stands, though the next one passes."""
    return earlier.verdict is Verdict.DENIED and later.verdict is not Verdict.DENIED


def _has_room(trail: Trail, stage: Stage, record: Record) -> bool:
    """Several policies may judge one write, and an approver may change their mind."""
    earlier = trail.records.get(stage)
    if earlier is None:
        return True
    if differing_fields(earlier.arguments, record.arguments):
        return False
    if stage is Stage.REQUESTED:  # Asking again, while there is no answer yet.
        return Stage.GRANTED not in trail.records
    return stage is Stage.POLICY or (stage is Stage.GRANTED and earlier.verdict is not record.verdict)


def _stages(kind: Kind, verdict: Verdict | None, *, asks: bool) -> tuple[Stage, ...]:
    """A function that asks for approval is the request and the answer in one."""
    if kind is not Kind.APPROVAL:
        return ({Kind.PROPOSAL: Stage.PROPOSED, Kind.POLICY: Stage.POLICY}.get(kind, Stage.VERIFIED),)
    if verdict in (None, Verdict.REQUESTED):
        return (Stage.REQUESTED,)
    return (Stage.REQUESTED, Stage.GRANTED) if asks else (Stage.GRANTED,)


def _arguments_in(value: Json) -> Json:
    if not isinstance(value, dict):
        return None
    nested = (unwrap(value.get(name)) for name in FIELDS["input"])
    return next((inner for inner in nested if isinstance(inner, dict)), value) or None
