"""Answers the probe's questions about tools, named functions, the user, the clock and random values."""

from inspector.replay.boundaries import READ_ONLY_HINT
from inspector.replay.conducting.answers import Answer, Answers, refuse_placeholders
from inspector.replay.conducting.frozen_notices import list_frozen_notices
from inspector.replay.conducting.journal import Entry
from inspector.replay.conducting.retries import Retries
from inspector.replay.conducting.stage import LiveCall, Stage, row_of
from inspector.replay.conducting.tools import Tools
from inspector.replay.conducting.writes import Writes
from inspector.replay.injected_state import CHANGED_STATE, INJECTED_STATE, OVERSIZED_STATE
from inspector.replay.matching import decoded
from inspector.replay.plan import Fault
from inspector.replay.process import Message
from inspector.replay.tape import Found, Tape
from inspector.trace.events import CALL_KINDS, NO_PARENT, Document, Event, Failure, Kind, Mark, Origin, Status
from inspector.trace.exact_json import Json, as_text, unwrap

_FAULTS = {
    "timeout": Failure("The call timed out.", "TimeoutError"),
    "http_429": Failure("429 Too Many Requests", "HTTPError"),
    "http_500": Failure("500 Internal Server Error", "HTTPError"),
    "exception": Failure("An injected fault.", "RuntimeError"),
}


class FunctionCalls:
    def __init__(self, stage: Stage, answers: Answers, writes: Writes, tools: Tools) -> None:
        self._stage, self._answers, self._writes, self._tools = stage, answers, writes, tools
        self._retries = Retries()
        self._has_read = False
        self._clock_offset: int | None = None

    def ask(self, question: Message, inside: LiveCall | None) -> tuple[Message, LiveCall | None]:
        """The reply, and the call if its code is now to run."""
        kind = Kind[question["kind"].upper()]
        event = Event(kind=kind, name=question["name"], parent=row_of(inside), input=question["arguments"])
        event.call_id = question.get("call_id", "")
        if question.get("read_only"):
            event.attributes[READ_ONLY_HINT] = True
        if "caller" in question:
            event.attributes["caller"] = question["caller"]
        if "injected" in question:
            event.attributes[INJECTED_STATE] = question["injected"]
        entry = Entry(self._stage.journal, event)
        if kind is Kind.TOOL:
            self._tools.link(event)
            self._retries.beginning(event)
        tape = self._stage.tape
        if tape and kind in (Kind.CLOCK, Kind.RANDOM):
            result = self._ambient(entry, inside, tape)
            self._stage.coverage.add_call(event, None, None)
            return result
        with entry.blocked_on_stop():
            if (
                tape
                and kind is Kind.USER
                and not tape.recorded_here
                and not self._answers.is_live(event, inside)
            ):
                return self._traced_turn(entry, tape, quietly=bool(question.get("ends_quietly"))), None
            answer = self._answers.decide(entry, inside)
            event.origin = answer.origin
            coverage = self._stage.coverage
            coverage.add_call(event, answer.found.row if answer.found else None, answer.fault)
            if inside and kind in CALL_KINDS and answer.origin in (Origin.RECORDED, Origin.STAND_IN):
                coverage.frozen_inside_live.setdefault(event.name, inside.event.name)
            if not answer.runs:
                return self._frozen(entry, answer), None
            call = LiveCall(entry, *((answer.found.event, answer.found.row) if answer.found else ()))
            if tape:
                refuse_placeholders(event.name, as_text(event.input))
            entry.begin()
            self._writes.before_call(call)
        return {"do": "run"}, call

    def done(self, call: LiveCall, report: Message) -> None:
        event = call.event
        event.output, event.types = report.get("value"), report.get("types")
        for key, attribute in (("changed", CHANGED_STATE), ("oversized", OVERSIZED_STATE)):
            if key in report:
                event.attributes[attribute] = report[key]
        if "error" in report:
            event.error = Failure(**report["error"])
        elif "failed" in report:
            event.error = Failure(report["failed"])
        self._end(call.entry, call.recorded)

    def _end(self, entry: Entry, recorded: Event | None) -> int:
        event = entry.event
        if event.kind is Kind.RETRIEVAL and not event.documents:
            event.documents = _documents(event.output)
        if event.kind is Kind.USER:
            event.input = event.output
        ended_input = event.kind is Kind.USER and event.error and event.error.type == "EOFError"
        row = entry.end(Status.ERROR if event.error and not ended_input else Status.OK)
        self._retries.ended(event)
        if event.kind not in (Kind.CLOCK, Kind.RANDOM):
            self._answers.note_answer(row, event, recorded)
        return row

    def _frozen(self, entry: Entry, answer: Answer) -> Message:
        event, found, tape = entry.event, answer.found, self._stage.tape
        assert tape
        recorded = found.event if found else None
        as_shown = recorded is not None and (
            not tape.recorded_here
            or bool(recorded.marks & Mark.INFERRED)
            or "as_shown" in recorded.attributes
        )
        if answer.fault:
            event.output, event.error = _faulty(answer.fault, recorded)
        elif answer.origin is Origin.EDITED:
            event.output = answer.value
            event.types = recorded.types if recorded and not recorded.error else None
        elif recorded:
            event.output, event.error, event.types = recorded.output, recorded.error, recorded.types
            event.documents = recorded.documents
            if recorded.status is Status.ERROR and not event.error:
                event.error = Failure(as_text(event.output or "The call failed."))
        if recorded and not answer.fault and event.kind in CALL_KINDS:
            for key, message in list_frozen_notices(event, recorded):
                self._stage.add_notice(message, key=key)
        if as_shown:
            event.attributes["as_shown"] = True
        row = self._end(entry, recorded)
        if found and not answer.fault:
            self._stage.journal.add_skipped(tape.run, tape.skip_inside(found.row), found.row, row)
        # A failure that has a result was caught by a framework, and the model saw that result.
        if event.error and event.output is None:
            return {
                "do": "raise",
                "error": {"type": event.error.type, "message": event.error.message},
                "types": event.types,
            }
        if as_shown and event.documents and answer.origin is not Origin.EDITED:
            found_again = [
                {"page_content": d.content, "metadata": unwrap(d.metadata), "id": d.id or None}
                for d in event.documents
            ]
            return {"do": "return", "value": found_again}
        if as_shown and not answer.fault:
            return {"do": "return", "text": as_text(event.output), "value": unwrap(decoded(event.output))}
        return {"do": "return", "value": event.output, "types": event.types}

    def _traced_turn(self, entry: Entry, tape: Tape, *, quietly: bool) -> Message:
        event, said = entry.event, tape.next_turn()
        if self._stage.profile.input == "stdin" and not self._has_read:
            said = self._stage.journal.context.input  # The request may hold it inside a template.
        self._has_read = True
        if said is None and quietly:
            return {"do": "return", "value": ""}
        if said is None:
            return {"do": "raise", "error": {"type": "EOFError", "message": "EOF when reading a line"}}
        event.output = self._stage.secrets.restore_value("The user's message", said)
        event.origin = Origin.RECORDED
        self._end(entry, event)
        return {"do": "return", "value": event.output}

    def _ambient(self, entry: Entry, inside: LiveCall | None, tape: Tape) -> tuple[Message, LiveCall | None]:
        """A reading that the recording lacks changes nothing outside, so it is marked and not stopped."""
        event, plan = entry.event, self._stage.plan
        # A live tool that really calls out must not send a recorded idempotency key or a stale time.
        over_frozen_http = inside is not None and inside.event.name in self._writes.with_frozen_http
        found = tape.take(event, inside.recorded_row if inside else NO_PARENT)
        before_fork = found is not None and found.row < (plan.fork or 0)
        if (inside and not over_frozen_http) or (self._answers.is_live(event, None) and not before_fork):
            event.origin = Origin.LIVE
            if inside is None:
                self._answers.went_live(event.kind.name.lower())
            return {"do": "run"}, LiveCall(entry)
        if found:
            event.origin = Origin.RECORDED
            self._set_clock(found)
            found = Found(found.row, self._stage.secrets.restore_answer(event, found.event))
            return self._frozen(entry, Answer(Origin.RECORDED, found)), None
        event.origin = Origin.STAND_IN
        if event.kind is Kind.RANDOM:
            event.note = "The recording holds no such value, so a new one was drawn."
            return {"do": "run"}, LiveCall(entry)
        event.note = "The recording holds no such reading, so the clock runs on from the original's time."
        now = self._stage.journal.now()
        if self._clock_offset is None:
            self._clock_offset = (tape.run.summary.start or now) - now
        return {"do": "run", "at": now + self._clock_offset}, LiveCall(entry)

    def _set_clock(self, found: Found) -> None:
        if found.event.kind is Kind.CLOCK and found.event.start:
            self._clock_offset = found.event.start - self._stage.journal.now()


def _faulty(fault: Fault, recorded: Event | None) -> tuple[Json, Failure | None]:
    if fault.kind == "empty":
        shape = type(unwrap(recorded.output) if recorded else None)
        return shape() if shape in (dict, list, str) else None, None
    failure = _FAULTS[fault.kind]
    return None, Failure(fault.message or failure.message, failure.type)


def _documents(result: Json) -> list[Document]:
    return [
        Document(as_text(item["page_content"]), as_text(item.get("id") or ""), metadata=item.get("metadata"))
        for item in (result if isinstance(result, list) else ())
        if isinstance(item, dict) and "page_content" in item
    ]
