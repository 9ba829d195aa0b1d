"""Decides where each call's answer comes from: the recording, the plan, the user or the world."""

import re
from dataclasses import dataclass, replace

from inspector.analysis.diff.values import Change
from inspector.analysis.effects import Effect
from inspector.replay.boundaries import lacking
from inspector.replay.conducting.journal import Entry
from inspector.replay.conducting.server_state import ServerState
from inspector.replay.conducting.stage import LiveCall, Stage
from inspector.replay.conducting.writes import Writes
from inspector.replay.model_setup import describe_change_values, describe_setup_change
from inspector.replay.plan import Fault, OnMiss, ResultEdit
from inspector.replay.questions import Ending, Miss, MissChoice, MissReason, Stop
from inspector.replay.reply_conflicts import Conflict
from inspector.replay.signatures import arguments_of, decoded
from inspector.replay.tape import Found, NotFound, Tape
from inspector.trace.equality import Equality, are_equal
from inspector.trace.events import NO_PARENT, Event, Kind, Origin, Status, boundary_of
from inspector.trace.exact_json import Json
from inspector.trace.placeholders import PLACEHOLDER

_MAX_NOTE_MESSAGE_COUNT = 10
_UNASKED = {
    OnMiss.STOP: MissChoice("stop"),
    OnMiss.LIVE: MissChoice("live"),
    OnMiss.RECORDED: MissChoice("recorded"),
}


@dataclass
class Answer:
    origin: Origin  # NONE while recording, when everything runs.
    found: Found | None = None  # The original's counterpart, if it has one.
    value: Json = None  # When EDITED.
    fault: Fault | None = None

    @property
    def runs(self) -> bool:
        return self.origin in (Origin.NONE, Origin.LIVE)


class Answers:
    def __init__(self, stage: Stage, writes: Writes) -> None:
        self._stage, self._writes = stage, writes
        plan = stage.plan
        self.live = set(plan.live)
        self.ran_live: list[str] = []
        self.stand_ins = 0
        self._faults = list(plan.faults)
        self._edits = {edit.row: edit.value for edit in plan.edits if isinstance(edit, ResultEdit)}
        self._server_state = ServerState()
        self._changed: tuple[int, str] | None = None

    def decide(self, entry: Entry, inside: LiveCall | None) -> Answer:
        """Raises Stop on a miss that ends the replay. A frozen answer has its masked values restored."""
        answer, secrets = self._decide(entry, inside), self._stage.secrets
        if answer.runs:
            secrets.check_live_call(entry.event, is_nested=inside is not None)
        elif answer.origin is Origin.EDITED:
            answer.value = secrets.restore_value(f"The edited answer of {entry.event.name}", answer.value)
        elif answer.found and not answer.fault:
            answer.found = replace(
                answer.found, event=secrets.restore_answer(entry.event, answer.found.event)
            )
        return answer

    def _decide(self, entry: Entry, inside: LiveCall | None) -> Answer:
        call, tape = entry.event, self._stage.tape
        boundary = boundary_of(call.kind, call.name)
        if tape is None:
            return Answer(Origin.NONE)
        found = tape.take(call, inside.recorded_row if inside else NO_PARENT)
        if found and found.leniencies:
            call.note = " ".join(leniency.message for leniency in found.leniencies)
        self._stage.secrets.learn_bindings(tape.matcher.bindings.values)
        if fault := self._fault(boundary, found):
            if found:
                tape.give_back(found)
            return Answer(Origin.FAULT, found, fault=fault)
        if found and found.row in self._edits:
            return Answer(Origin.EDITED, found, self._edits[found.row])
        before_fork = found is not None and found.row < (self._stage.plan.fork or 0)
        if self.is_live(call, inside) and not before_fork:
            self._server_state.add_inherited_tools(call)
            return self._run(boundary, found, inside)
        if found and not self._cannot_answer(call, found, tape):
            self._disclose(call, found)
            return Answer(Origin.RECORDED, found)
        return self._missed(entry, inside, tape, found)

    def is_live(self, call: Event, inside: LiveCall | None) -> bool:
        if call.kind is Kind.USER and not self._stage.has_terminal:
            return False
        follows = inside is not None and call.kind is Kind.HTTP and call.name not in self._stage.plan.frozen
        return follows or boundary_of(call.kind, call.name) in self.live

    def went_live(self, boundary: str) -> None:
        if boundary not in self.ran_live:
            self.ran_live.append(boundary)

    def note_answer(self, row: int, event: Event, recorded: Event | None) -> None:
        """Remembers the latest answer that is not the recorded one, which explains the model's next miss."""
        if event.origin not in (Origin.NONE, Origin.RECORDED) and event.kind is not Kind.MODEL:
            if recorded is None or not are_equal(_result(event), _result(recorded)):
                self._changed = (row, event.name)
        elif event.kind is Kind.MODEL:
            self._changed = None
            if self._stage.tape:
                self._server_state.add_response(event)

    def _disclose(self, call: Event, found: Found) -> None:
        """Report, on `call` and for the whole replay, how it differs from the call whose answer it gets."""
        stage = self._stage
        for leniency in found.leniencies:
            if leniency.notice_key:
                stage.add_notice(leniency.message, key=leniency.notice_key)
        mask = stage.journal.masker.mask
        messages = [
            f"{describe_setup_change(change, mask)} The recorded reply was still used."
            for change in found.setup_changes
            if not self._is_planned(change)
        ]
        messages += [
            f"The request may rule out the recorded reply: {conflict.reason}. "
            "The trace does not say whether the original request did too."
            for conflict in found.conflicts
            if not conflict.is_certain
        ]
        for message in messages:
            stage.add_notice(message)
        if messages:
            call.note = " ".join([call.note, *messages[:_MAX_NOTE_MESSAGE_COUNT]]).strip()

    def _is_planned(self, change: Change) -> bool:
        """Whether the plan itself made `change`, to a request before the fork point."""
        plan = self._stage.plan
        if change.path == ("model",):
            return bool(plan.model)
        return change.path == ("settings", "temperature") and plan.temperature is not None

    def _run(self, boundary: str, found: Found | None, inside: LiveCall | None) -> Answer:
        if inside is None or boundary in self.live:
            self.went_live(boundary)
        return Answer(Origin.LIVE, found)

    def _fault(self, boundary: str, found: Found | None) -> Fault | None:
        for fault in self._faults:
            if fault.boundary == boundary and (found is None or found.row >= fault.from_row):
                if not fault.always:
                    self._faults.remove(fault)
                return fault
        return None

    def _cannot_answer(self, call: Event, found: Found, tape: Tape) -> str:
        plan = self._stage.plan
        if (
            call.kind is Kind.MODEL
            and (plan.model or plan.temperature is not None)
            and found.row >= (plan.fork or 0)
        ):
            return "The recording cannot answer for another model or temperature."
        if conflict := _get_certain_conflict(found):
            reason = self._stage.journal.masker.mask_text(conflict.reason)
            return f"Today's request rules out the model's recorded reply (step {found.row + 1}): {reason}."
        gap = lacking(found.event, tape.recorded_here)
        return gap and f"The trace has this call to {boundary_of(call.kind, call.name)}, but lacks {gap}."

    def _missed(self, entry: Entry, inside: LiveCall | None, tape: Tape, found: Found | None) -> Answer:
        call, plan = entry.event, self._stage.plan
        boundary = boundary_of(call.kind, call.name)
        if found is None:
            why = tape.explain(call)
        elif _get_certain_conflict(found):
            why = NotFound(MissReason.DIFFERENT_ARGUMENTS, found)
        else:
            why = NotFound(MissReason.NEVER_RECORDED)
        if why.reason is MissReason.USED_UP and why.nearest and _get_certain_conflict(why.nearest):
            found, why = why.nearest, NotFound(MissReason.DIFFERENT_ARGUMENTS, why.nearest)
        self._server_state.add_inherited_tools(call)
        nearest = why.nearest if why.nearest and not lacking(why.nearest.event, tape.recorded_here) else None
        is_write = self._writes.effect(call) is Effect.WRITE
        for supplied in plan.answers:
            if supplied.boundary == boundary and _has_arguments(arguments_of(call), supplied.arguments):
                return Answer(Origin.EDITED, value=supplied.value)
        if nearest and why.reason is MissReason.USED_UP and plan.reuse_answers:
            return self._stand_in(call, nearest, "The recording's last answer to this call is given again.")
        is_frozen_write = is_write and call.kind is not Kind.MODEL and "model" in self.ran_live
        if nearest and why.reason is MissReason.DIFFERENT_ARGUMENTS and is_frozen_write:
            return self._stand_in(
                call,
                nearest,
                f"This frozen write has a new {why.field or 'argument'}, and gets its recorded result.",
            )
        # A tool without a boundary may have sent this request, and a GET may be how that tool writes.
        unconfirmed_tools = self._stage.unfrozen_tools.difference(self._stage.profile.reads)
        if unconfirmed_tools and call.kind is Kind.HTTP and self._writes.effect(call) is not Effect.READ:
            is_write = True
        miss = Miss(
            boundary=boundary,
            reason=why.reason,
            sentence=self._cannot_answer(call, found, tape) if found else self._sentence(call, why),
            row=entry.begin(),
            arguments=self._stage.journal.masker.mask(arguments_of(call)),
            nearest_row=nearest.row if nearest else None,
            nearest_arguments=nearest and arguments_of(nearest.event),
            field=why.field,
            can_go_live=not is_write and call.kind is not Kind.USER,
            changed_row=self._changed[0] if self._changed and call.kind is Kind.MODEL else None,
        )
        return self._chosen(miss, entry, inside, tape, nearest)

    def _chosen(
        self, miss: Miss, entry: Entry, inside: LiveCall | None, tape: Tape, nearest: Found | None
    ) -> Answer:
        stage = self._stage
        if stage.plan.on_miss is OnMiss.ASK:
            with stage.waiting_for_user():
                choice = stage.observer.on_miss(miss)
        else:
            choice = _UNASKED[stage.plan.on_miss]
        if choice.action == "live" and miss.can_go_live:
            self.live.add(miss.boundary)
            return self._run(miss.boundary, None, inside)
        if choice.action == "recorded" and nearest:
            return self._stand_in(
                entry.event, nearest, f"{miss.sentence} It got the nearest recorded answer."
            )
        if choice.action == "answer":
            return Answer(Origin.EDITED, nearest, choice.answer)
        if choice.action == "ignore_field" and miss.field:
            tape.matcher.ignored.setdefault(miss.boundary, []).append(miss.field)
            return self._decide(entry, inside)
        if choice.action == "live":
            miss.sentence += " It may write, so it does not go live."
        raise Stop(Ending.MISSED, miss.sentence, miss=miss)

    def _stand_in(self, call: Event, found: Found, note: str) -> Answer:
        assert self._stage.tape
        self._stage.tape.use(found)
        self.stand_ins += 1
        call.note = note
        self._disclose(call, found)
        return Answer(Origin.STAND_IN, found)

    def _sentence(self, call: Event, why: NotFound) -> str:
        subject = "The model" if call.kind is Kind.MODEL else call.name
        if call.kind is Kind.USER:
            return "The agent waits for its user, and the recording holds nothing more that they said."
        if call.kind is Kind.MODEL and self._changed:
            return f"{self._changed[1]} answered differently, and the model has no recorded reply to that."
        if why.reason is MissReason.NEVER_RECORDED or why.nearest is None:
            return f"{subject} was called, but a call to it was never recorded."
        if why.reason is MissReason.USED_UP:
            return f"{subject} was called this way more often than in the recording: its answers are used up."
        assert why.change
        cause = "injected state" if why.is_state_change else "arguments"
        was, now = describe_change_values(why.change, self._stage.journal.masker.mask, absent="missing")
        return (
            f"{subject} was called with different {cause}: "
            f"{why.field or 'the input'} is {now}, "
            f"and in the nearest recorded call (step {why.nearest.row + 1}) it is {was}."
        )


def refuse_placeholders(boundary: str, outgoing: str) -> None:
    """In any letter case, since agents often lower an e-mail address before they use it."""
    if "redacted_" in outgoing.lower() and (
        placeholder := re.search(PLACEHOLDER.pattern, outgoing, re.IGNORECASE)
    ):
        sentence = (
            f"{boundary} is live, and would have been given {placeholder[0]}, which stands for a value that "
            "the recording does not hold. Keep it frozen, or supply the real value."
        )
        raise Stop(Ending.BLOCKED, sentence)


def _get_certain_conflict(found: Found) -> Conflict | None:
    return next((conflict for conflict in found.conflicts if conflict.is_certain), None)


def _has_arguments(arguments: Json, expected: dict[str, Json]) -> bool:
    actual = arguments if isinstance(arguments, dict) else {}
    return all(
        name in actual and are_equal(actual[name], value, Equality.COERCED)
        for name, value in expected.items()
    )


def _result(event: Event) -> Json:
    response = event.exchange.response if event.exchange else None
    return [event.status is Status.ERROR, decoded(event.output), response]
