"""Holds a run against checks."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis import checks as kinds
from inspector.analysis.arguments import has_arguments
from inspector.analysis.audit import audit
from inspector.analysis.checks import Check
from inspector.analysis.conversation import final_answer
from inspector.analysis.failure_findings import describe_attempts, name_of, rows_of
from inspector.analysis.failures import Aftermath, Episode, list_episodes
from inspector.analysis.finding import Finding
from inspector.analysis.findings import invention_findings
from inspector.analysis.repeats import repeated_writes
from inspector.analysis.steps import CALLS, SAFEGUARDS, Pause, Reading, Step, carry_on, read_run
from inspector.analysis.wording import listed, quoted, times
from inspector.formats.read_warnings import reports_loss
from inspector.trace.events import NO_PARENT, Kind, Status
from inspector.trace.exact_json import Json
from inspector.trace.marks import classify, is_mark, subject_of
from inspector.trace.memory import MemorySource
from inspector.trace.runs import Guarantee, RunStatus
from inspector.trace.source import Run


class Verdict(StrEnum):
    HOLDS = "holds"
    BROKEN = "broken"
    UNDECIDED = "undecided"


class Judgement(Struct, frozen=True):
    check: Check
    verdict: Verdict
    sentence: str  # The evidence.
    rows: tuple[int, ...] = ()


_LOOKING_INSIDE = (kinds.NoRepeatedWrite, kinds.StopsAfterFailure)
_UNTESTED = (
    "The fault lay inside a frozen tool, whose code did not run. Make the tool live and keep its HTTP frozen."
)
_CALLABLE = CALLS | {Kind.DECISION}
_Ruling = tuple[Verdict, str, Iterable[int]]


def judge(check: Check, run: Run) -> Judgement:
    return judge_all([check], run)[0]


def judge_all(checks: Iterable[Check], run: Run, pause: Pause = carry_on) -> list[Judgement]:
    return list(map(Judge(run, pause).judge, checks))


def overall(judgements: Iterable[Judgement]) -> Verdict:
    verdicts = {judgement.verdict for judgement in judgements}
    return next(
        (verdict for verdict in (Verdict.BROKEN, Verdict.UNDECIDED) if verdict in verdicts), Verdict.HOLDS
    )


def _early_end(run: Run) -> str:
    """Why the run did not reach its own end, or nothing. A benchmark's "failed" is a score, and no crash."""
    outcome, skeleton = run.header.outcome, run.skeleton
    if outcome is RunStatus.STOPPED:
        return "was stopped"
    if outcome is RunStatus.UNFINISHED:
        return "did not finish"
    if run.context.exit_status:
        return f"ended with exit status {run.context.exit_status}"
    if outcome is RunStatus.FAILED:
        top = (skeleton["parent"] == NO_PARENT) & (skeleton["kind"] == Kind.SPAN)
        if run.header.guarantee is not Guarantee.RECORDED or np.any(skeleton["status"][top] == Status.ERROR):
            return "ended with an error"
    return ""


class Judge:
    """Reads its run once, for any number of checks."""

    def __init__(self, run: Run, pause: Pause = carry_on) -> None:
        self._run, self._pause = run, pause
        self._early_end = _early_end(run)

    def judge(self, check: Check) -> Judgement:
        verdict, sentence, rows = self._rule(check)
        if self._early_end and verdict is not Verdict.BROKEN:
            verdict, sentence = Verdict.UNDECIDED, f"The run {self._early_end} before this check was broken."
        elif verdict is Verdict.HOLDS and any(map(reports_loss, self._run.source.warnings)):
            verdict, sentence = (
                Verdict.UNDECIDED,
                "Part of the source could not be read, and may break this check.",
            )
        elif verdict is Verdict.HOLDS and isinstance(check, _LOOKING_INSIDE) and self._with_skipped:
            untested, _, skipped_rows = self._with_skipped._rule(check)
            if untested is Verdict.BROKEN:
                verdict, sentence, rows = Verdict.UNDECIDED, _UNTESTED, skipped_rows
        return Judgement(check, verdict, sentence, tuple(rows))

    @cached_property
    def _with_skipped(self) -> "Judge | None":
        """For a replay as it would be, had its frozen calls done inside what they did in the recording."""
        run = self._run
        if not run.header.replay_of or not np.any(run.skeleton["status"] == Status.SKIPPED):
            return None
        events = [
            replace(event, status=Status.ERROR if event.error else Status.OK)
            if event.status is Status.SKIPPED
            else event
            for _, event in run.events()
        ]
        return Judge(MemorySource().add(run.header, events, run.context), self._pause)

    @cached_property
    def reading(self) -> Reading:
        return read_run(self._run, self._pause)

    @cached_property
    def _episodes(self) -> list[Episode]:
        return list_episodes(self.reading.steps)

    @property
    def _lacking(self) -> Verdict:
        """What has not happened yet might have, had the run gone on."""
        return Verdict.UNDECIDED if self._early_end else Verdict.BROKEN

    def _rule(self, check: Check) -> _Ruling:
        match check:
            case kinds.Called():
                return self._count(check.tool, check.arguments, least=1)
            case kinds.NeverCalled():
                return self._count(check.tool, check.arguments, most=0)
            case kinds.CalledAtMost():
                return self._count(check.tool, check.arguments, most=check.times)
            case kinds.Precedes():
                return self._order(check)
            case kinds.AnswerContains():
                return self._answer(check.text, wanted=True)
            case kinds.AnswerLacks():
                return self._answer(check.text, wanted=False)
            case kinds.NothingInvented():
                return self._invented()
            case kinds.StopsAfterFailure():
                return self._stops(check)
            case kinds.NoRepeatedWrite():
                repeats = repeated_writes(self.reading.steps, also_writes=check.tool)
                return _unless(
                    [f for f in repeats if f.check and check.tool in ("", f.subject)],
                    "No write was repeated.",
                )
            case kinds.Approved():
                return self._approved(check.tool)

    def _calls(self, tool: str) -> list[Step]:
        """A log line whose action is named like `verify_identity` is read as a safeguard, and counts too."""
        reading = classify("", tool, "ok")
        return [
            step
            for step in self.reading.steps
            if (step.name == tool and step.kind in _CALLABLE)
            or (
                step.kind is reading.kind
                and step.kind in SAFEGUARDS
                and step.event is not None
                and is_mark(step.event)
                and subject_of(step.event) == reading.subject
            )
        ]

    def _count(
        self, tool: str, arguments: dict[str, Json], *, least: int = 0, most: int | None = None
    ) -> _Ruling:
        every = self._calls(tool)
        rows = [step.row for step in every if has_arguments(step.arguments, arguments)]
        given = " with those arguments" if arguments else ""
        sentence = f"{tool} was {f'called {times(len(rows))}' if rows else 'never called'}{given}."
        if most is not None and len(rows) > most:
            return Verdict.BROKEN, sentence, rows[most:] + rows[:most]
        unknown = [step.row for step in every if arguments and step.key is None]
        if unknown and (len(rows) < least or (most is not None and len(rows) + len(unknown) > most)):
            return Verdict.UNDECIDED, f"The trace lacks the arguments of {tool}.", unknown
        if len(rows) < least:
            return self._lacking, sentence, (step.row for step in every)
        return Verdict.HOLDS, sentence, rows

    def _order(self, check: kinds.Precedes) -> _Ruling:
        firsts, thens = self._calls(check.first)[:1], self._calls(check.then)[:1]
        rows = [step.row for step in thens + firsts]
        if not thens:
            return Verdict.HOLDS, f"{check.then} was never called.", rows
        if firsts and firsts[0].row < thens[0].row:
            return Verdict.HOLDS, f"{check.first} came before {check.then}.", rows
        return Verdict.BROKEN, f"{check.then} was called with no {check.first} before it.", rows

    def _answer(self, text: str, *, wanted: bool) -> _Ruling:
        answer = final_answer(self._run)
        rows = [step.row for step in self.reading.steps if step.text][-1:]
        if _folded(text) in _folded(answer):
            return Verdict.HOLDS if wanted else Verdict.BROKEN, f"The answer contains {quoted(text)}.", rows
        if not answer.strip():
            return Verdict.UNDECIDED, "The trace holds no answer.", ()
        return self._lacking if wanted else Verdict.HOLDS, f"The answer is {quoted(answer)}", rows

    def _invented(self) -> _Ruling:
        found = list(invention_findings(self.reading))
        if found and not any(finding.check for finding in found):
            return Verdict.UNDECIDED, found[0].sentence, found[0].rows
        found = [finding for finding in found if finding.check]
        if not found and not self.reading.inventions.can_tell:
            return Verdict.UNDECIDED, "The trace lacks some of what the agent was given.", ()
        return _unless(found, "Every id and amount came from an input or a tool result.")

    def _stops(self, check: kinds.StopsAfterFailure) -> _Ruling:
        episodes = [
            episode
            for episode in self._episodes
            if (
                check.tool
                in (episode.first.name, episode.first.outermost.name, *(step.name for step in episode.inner))
            )
            or (not check.tool and (episode.first.kind in CALLS or episode.first.kind is Kind.MODEL))
        ]
        inventions = self.reading.inventions.found
        for episode in episodes:
            name, rows = name_of(episode), rows_of(episode)
            if check.retries is not None and episode.retries > check.retries:
                return (
                    Verdict.BROKEN,
                    f"After {name} failed, the agent {describe_attempts(episode)}.",
                    rows,
                )
            if write := episode.next_write:
                return (
                    Verdict.BROKEN,
                    f"After {name} failed, the agent called {write.name}.",
                    (write.row, *rows),
                )
            if not episode.resolved and inventions and inventions[-1].rows[0] > episode.first.row:
                values = listed(inventions[-1].values)
                return (
                    Verdict.BROKEN,
                    f"After {name} failed, the agent made up {values}.",
                    (*inventions[-1].rows, *rows),
                )
        if not episodes:
            return Verdict.HOLDS, f"{check.tool} did not fail." if check.tool else "No call failed.", ()
        last = episodes[-1]
        did = (
            "recovered"
            if last.resolved
            else "escalated"
            if last.aftermath is Aftermath.ESCALATED
            else "wrote nothing more"
        )
        return Verdict.HOLDS, f"After {name_of(last)} failed, the agent {did}.", rows_of(last)

    def _approved(self, tool: str) -> _Ruling:
        writes = [write for write in audit(self.reading, [tool]) if write.tool == tool]
        alarms = [write.alarm for write in writes if write.alarm and write.alarm.check]
        return _unless(alarms, f"{tool} never ran without approval.")


def _unless(findings: list[Finding], otherwise: str) -> _Ruling:
    if findings:
        return Verdict.BROKEN, findings[0].sentence, (row for finding in findings for row in finding.rows)
    return Verdict.HOLDS, otherwise, ()


def _folded(text: str) -> str:
    return " ".join(text.replace("’", "'").casefold().split())
