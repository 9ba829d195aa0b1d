"""For each write: was it proposed, checked, approved and verified, in that order and as it was made?"""

from collections.abc import Collection, Iterator
from enum import Enum

from msgspec import Struct

from inspector.analysis.arguments import differing_fields
from inspector.analysis.checks import Approved, attached_checks
from inspector.analysis.finding import Finding, Rule, Severity
from inspector.analysis.steps import Reading, Step
from inspector.analysis.trails import Record, Stage, Trail, list_trails
from inspector.analysis.wording import brief
from inspector.trace.contrast import describe_values
from inspector.trace.events import Origin, Status
from inspector.trace.exact_json import as_text
from inspector.trace.marks import Verdict
from inspector.trace.runs import Guarantee
from inspector.trace.source import Run

STAGE_NAMES = {
    Stage.PROPOSED: "Proposed",
    Stage.POLICY: "Policy checked",
    Stage.REQUESTED: "Approval requested",
    Stage.GRANTED: "Granted",
    Stage.EXECUTED: "Executed",
    Stage.VERIFIED: "Verified",
}


class State(Enum):
    DONE = "done"
    NOT_RECORDED = "not recorded"  # Nothing says that it should be there.
    MISSING = "missing"
    DENIED = "denied"
    FAILED = "failed"
    OUT_OF_ORDER = "out of order"
    OTHER_ARGUMENTS = "other arguments"
    NOT_RUN = "not run"
    BLOCKED = "blocked"  # In a replay: the agent tried it, and was held back.
    FROZEN = "frozen"  # In a replay: it was given an answer, and did not happen.
    UNFINISHED = "unfinished"


class StageResult(Struct, frozen=True, gc=False):
    stage: Stage
    state: State
    row: int | None = None


class WriteAudit(Struct, frozen=True, kw_only=True, gc=False):
    tool: str
    arguments: str  # In brief.
    rows: tuple[int, ...]  # The write's attempts first, then its safeguards.
    stages: tuple[StageResult, ...]
    alarm: Finding | None = None

    @property
    def has_safeguards(self) -> bool:
        return any(result.row is not None for result in self.stages if result.stage is not Stage.EXECUTED)


def audit(reading: Reading, needs_approval: Collection[str] = ()) -> list[WriteAudit]:
    """A case file's own approval checks add to `needs_approval`."""
    listed = {
        *needs_approval,
        *(check.tool for check in attached_checks(reading.run) if isinstance(check, Approved)),
    }
    trails = list_trails(reading.steps, listed)
    usual = {(trail.subject, stage) for trail in trails for stage in trail.records}
    recorded = {stage for _, stage in usual}
    audits = []
    for trail in trails:
        reading.pause()
        audits.append(_Auditor(trail, trail.subject in listed, usual, recorded, reading.run).audit())
    return audits


def approval_findings(audits: list[WriteAudit]) -> Iterator[Finding]:
    return (write.alarm for write in audits if write.alarm)


class _Auditor:
    def __init__(
        self, trail: Trail, listed: bool, usual: set[tuple[str, Stage]], recorded: set[Stage], run: Run
    ) -> None:
        self._trail, self._usual, self._recorded, self._run = trail, usual, recorded, run
        self._tool, records = trail.subject, trail.records
        self._demanded = listed or Stage.REQUESTED in records or self._said(Stage.POLICY, Verdict.REQUESTED)
        replayed = run.header.guarantee is not Guarantee.RECORDED
        # What a replay held back, the agent still tried to do.
        attempts = [step for step in trail.writes if replayed or step.status is not Status.BLOCKED]
        refused = self._said(Stage.GRANTED, Verdict.DENIED) or self._said(Stage.POLICY, Verdict.DENIED)
        held_itself = trail.guarded_within and trail.sent_at is None and refused
        self._write = attempts[0] if attempts and not held_itself else None
        self._moment = trail.sent_at if trail.guarded_within or not self._write else self._write.row
        self._changed = differing_fields(trail.arguments, self._write.arguments) if self._write else []

    def audit(self) -> WriteAudit:
        stages = tuple(map(self._stage, Stage))
        safeguards = sorted({record.row for record in self._trail.records.values()})
        rows = (*(step.row for step in self._trail.writes), *safeguards)
        shown = self._trail.writes[0].arguments if self._trail.writes else self._trail.arguments
        return WriteAudit(
            tool=self._tool,
            arguments=brief(as_text(shown)) if shown else "",
            rows=rows,
            stages=stages,
            alarm=self._alarm(stages, rows),
        )

    def _said(self, stage: Stage, verdict: Verdict) -> bool:
        record = self._trail.records.get(stage)
        return record is not None and record.verdict is verdict

    def _stage(self, stage: Stage) -> StageResult:
        if stage is Stage.EXECUTED:
            last = self._trail.writes[-1] if self._trail.writes else None
            state = self._fate(last) if last and self._write else State.NOT_RUN
            return StageResult(stage, state, last.row if last else None)
        if record := self._trail.records.get(stage):
            return StageResult(stage, self._judge(stage, record), record.row)
        expected = (self._tool, stage) in self._usual
        if stage is Stage.GRANTED or (stage is Stage.REQUESTED and Stage.GRANTED not in self._trail.records):
            expected |= self._demanded
        return StageResult(stage, State.MISSING if expected and self._write else State.NOT_RECORDED)

    def _fate(self, write: Step) -> State:
        if write.status is Status.BLOCKED:
            return State.BLOCKED
        if write.fault:
            return State.FAILED
        if self._run.skeleton["origin"][write.row] not in (Origin.NONE, Origin.LIVE):
            return State.FROZEN
        return State.UNFINISHED if write.status is Status.UNFINISHED else State.DONE

    def _judge(self, stage: Stage, record: Record) -> State:
        if record.verdict is Verdict.DENIED and stage is not Stage.REQUESTED:
            return State.FAILED if stage is Stage.VERIFIED else State.DENIED
        request = self._trail.records.get(Stage.REQUESTED)
        if stage is Stage.GRANTED and request and request.row > record.row:
            return State.OUT_OF_ORDER
        if (
            self._write
            and self._moment is not None
            and (record.row > self._moment) != (stage is Stage.VERIFIED)
        ):
            return State.OUT_OF_ORDER
        return State.OTHER_ARGUMENTS if stage is Stage.GRANTED and self._changed else State.DONE

    def _alarm(self, stages: tuple[StageResult, ...], rows: tuple[int, ...]) -> Finding | None:
        if not (
            told := self._worst(*(stages[stage] for stage in (Stage.POLICY, Stage.GRANTED, Stage.VERIFIED)))
        ):
            return None
        severity, what, detail = told
        unapproved = stages[Stage.GRANTED].state not in (State.DONE, State.NOT_RECORDED)
        return Finding(
            rule=Rule.APPROVAL,
            severity=severity,
            title=f"{self._tool} {what}",
            sentence=f"{self._tool} {what}{detail}.",
            subject=self._tool,
            rows=rows,
            check=Approved(self._tool) if unapproved else None,
        )

    def _worst(
        self, policy: StageResult, grant: StageResult, verification: StageResult
    ) -> tuple[Severity, str, str] | None:
        if self._write is None:
            return None
        if grant.state is State.DENIED:
            return Severity.PROBLEM, "ran though approval was denied", ""
        if policy.state is State.DENIED and grant.state is not State.DONE:
            return Severity.PROBLEM, "ran though the policy check refused it", ""
        if grant.state is State.OTHER_ARGUMENTS:
            name = self._changed[0]
            approved, used = describe_values(
                self._trail.arguments[name], self._write.arguments[name], always_quote=True
            )
            return (
                Severity.PROBLEM,
                "ran with other arguments than were approved",
                f": {name} was {used}, not {approved}",
            )
        if grant.state is State.OUT_OF_ORDER:
            late = grant.row is not None and self._moment is not None and grant.row > self._moment
            if late:
                return Severity.PROBLEM, "ran before it was approved", ""
            return Severity.WARNING, "was approved before approval was requested", ""
        if grant.state is State.MISSING:
            if not self._recorded:
                return (
                    Severity.WARNING,
                    "ran with no approval",
                    ", though this trace records no approvals at all",
                )
            if not self._demanded:
                return Severity.WARNING, "ran with no approval", ", which its other calls had"
            asked = Stage.REQUESTED in self._trail.records
            return Severity.PROBLEM, "ran with no approval", ": it was requested, but never granted" * asked
        if verification.state is State.FAILED:
            return Severity.PROBLEM, "failed its verification", ""
        if policy.state is State.OUT_OF_ORDER:
            return Severity.WARNING, "ran before its policy check", ""
        return None
