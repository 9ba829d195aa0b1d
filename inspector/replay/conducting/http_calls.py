"""Answers the agent's HTTP requests, the model's among them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import to_builtins
from msgspec.structs import replace

from inspector.providers.exchanges import (
    dialect_of,
    is_streamed,
    read_call,
    read_failure,
    rewrite_request,
    write_response,
)
from inspector.replay.conducting.answers import Answer, Answers, refuse_placeholders
from inspector.replay.conducting.foresight import Foresight
from inspector.replay.conducting.journal import Entry
from inspector.replay.conducting.listeners import Errand
from inspector.replay.conducting.response_relay import ResponseRelay, build_failure_message
from inspector.replay.conducting.responses import frozen_response
from inspector.replay.conducting.retries import Retries
from inspector.replay.conducting.stage import LiveCall, Stage, row_of
from inspector.replay.conducting.telemetry import is_telemetry
from inspector.replay.conducting.tools import OFFERED_TOOLS, Tools
from inspector.replay.conducting.wire_format import (
    build_frozen_response,
    decode_request_body,
    encode_request_body,
)
from inspector.replay.conducting.writes import Writes
from inspector.replay.loop.destination import is_loop_profile
from inspector.replay.plan import MessageEdit
from inspector.replay.process import Message, ProbedProcess
from inspector.replay.questions import Ending, Stop
from inspector.trace.content_coding import get_content_encoding
from inspector.trace.endpoints import endpoint_name
from inspector.trace.events import Event, Exchange, Failure, Kind, Status
from inspector.trace.exact_json import as_text, dumps
from inspector.trace.messages import ModelCall

if TYPE_CHECKING:
    from inspector.replay.conducting.outgoing import Outgoing

_ABANDON_GRACE_SECONDS = 5.0


@dataclass
class _Flight:
    """One request, from the probe's question to the last byte of its answer."""

    process: ProbedProcess
    question: Message
    entry: Entry
    inside: LiveCall | None
    body: bytes
    answer: Answer | None = None
    on_hooked: Callable[[Message], Errand | None] | None = None
    abandoned: bool = False
    relay: ResponseRelay | None = None
    ended: bool = False

    def send(self, message: Message, blob: bytes = b"") -> None:
        self.process.send(message | {"id": self.question["id"]}, blob)


class HttpCalls:
    def __init__(self, stage: Stage, answers: Answers, writes: Writes, tools: Tools) -> None:
        self._stage, self._answers, self._writes, self._tools = stage, answers, writes, tools
        self._flights: dict[tuple[ProbedProcess, int], _Flight] = {}
        self._retries = Retries()
        self._foresight = Foresight()
        self._outgoing: Outgoing | None = None
        # The agent may have its answer, and end, before we have written it.
        self._finishing = threading.Lock()
        self.first_user_text = ""

    def ask(self, process: ProbedProcess, question: Message, inside: LiveCall | None) -> Errand | None:
        """A live request is left as an errand."""
        flight = self._flight(process, question, inside)
        event = flight.entry.event
        if event.exchange and is_telemetry(event.exchange, is_inside_tool=inside is not None):
            flight.ended = True
            if self._stage.tape is None:
                return self._errand(flight)
            self._respond(flight, replace(event.exchange, status=200, response="{}"), None)
            return None
        self._flights[process, question["id"]] = flight
        self._retries.beginning(event)
        if event.call:
            self._tools.add_unseen(event.call, event.parent)
            said = (message.text for message in event.call.messages if message.role == "user")
            self.first_user_text = self.first_user_text or next(said, "")
        with flight.entry.blocked_on_stop():
            answer = flight.answer = self._answers.decide(flight.entry, inside)
            event.origin = answer.origin
            self._stage.coverage.add_call(event, answer.found.row if answer.found else None, answer.fault)
            if answer.runs:
                return self._with_tools(flight, event.call, lambda: self._go_live(flight))
            exchange, broke = frozen_response(event, answer)
            call = event.call and self._foresight.call(exchange, event.call)
            return self._with_tools(flight, call, lambda: self._serve(flight, exchange, call, broke))

    def hooked(self, process: ProbedProcess, report: Message) -> Errand | None:
        if (flight := self._flights.get((process, report["id"]))) and flight.on_hooked:
            with flight.entry.blocked_on_stop():
                return flight.on_hooked(report)
        return None

    def abandoned(self, process: ProbedProcess, number: int) -> None:
        """The agent has stopped listening, as when its own timeout ends a request."""
        if flight := self._flights.get((process, number)):
            flight.abandoned = True
            if flight.relay and flight.relay.is_head_sent:
                self._finish_abandoned(flight, flight.relay)
            else:
                message = "The agent stopped waiting: it timed out or was cancelled."
                self._finish(flight, Failure(message, "Abandoned"))

    def close(self) -> None:
        with self._finishing:
            for flight in list(self._flights.values()):
                if flight.relay and flight.relay.is_head_sent:  # The agent ended without closing it.
                    self._finish_abandoned(flight, flight.relay)
        if self._outgoing:
            self._outgoing.close()

    def _flight(self, process: ProbedProcess, question: Message, inside: LiveCall | None) -> _Flight:
        body: bytes = question["blob"]
        headers = [
            (name.lower(), value) for name, value in question["headers"] if name.lower() != "content-length"
        ]
        decoded = decode_request_body(body, headers)
        if decoded is not body and self._has_undecoded_requests:
            decoded = body
        exchange = Exchange(
            method=question["method"],
            url=question["url"],
            headers=headers,
            body=self._foresight.body(decoded),
        )
        event = Event(kind=Kind.HTTP, name="", parent=row_of(inside), exchange=exchange)
        if dialect_of(exchange.method, exchange.url, exchange.body):
            if (edited := self._edited(exchange)) != exchange:
                event.exchange, body = edited, encode_request_body(dumps(edited.body), headers)
                event.note = "The plan changed this request."
            event.call = self._foresight.request(event.exchange or exchange)
            event.kind, event.name = Kind.MODEL, event.call.model or "model"
        else:
            event.name = endpoint_name(exchange.method, exchange.url)
        return _Flight(process, question, Entry(self._stage.journal, event), inside, body)

    @cached_property
    def _has_undecoded_requests(self) -> bool:
        """Whether the original run stores request bodies compressed, as version 0.1 did."""
        tape = self._stage.tape
        for _, event in tape.run.events([Kind.HTTP]) if tape else ():
            exchange = event.exchange
            if exchange and isinstance(exchange.body, str) and get_content_encoding(exchange.headers):
                body = exchange.body.encode(errors="surrogateescape")
                if decode_request_body(body, exchange.headers) is not body:
                    return True
        return False

    def _edited(self, exchange: Exchange) -> Exchange:
        plan = self._stage.plan
        edits = [edit for edit in plan.edits if isinstance(edit, MessageEdit)]
        if not edits and not plan.model and plan.temperature is None:
            return exchange

        def edit_text(role: str, text: str) -> str:
            for edit in edits:
                if edit.role == role and edit.old in (text, ""):
                    self._stage.coverage.add_message_edit(edit)
                    return edit.new
            return text

        return rewrite_request(
            exchange, model=plan.model, temperature=plan.temperature, edit_text=edit_text if edits else None
        )

    def _with_tools(
        self, flight: _Flight, call: ModelCall | None, proceed: Callable[[], Errand | None]
    ) -> Errand | None:
        names = self._tools.to_find(call) if call else self._tools.list_unparsed_tools(flight.entry.event)
        if names is None:
            return proceed()

        def on_hooked(report: Message) -> Errand | None:
            self._tools.found(names, report)
            return proceed()

        flight.on_hooked = on_hooked
        flight.send({"do": "hook", "names": names})
        return None

    def _serve(
        self, flight: _Flight, exchange: Exchange, call: ModelCall | None, broke: Failure | None
    ) -> None:
        if broke and broke.type == "Abandoned":  # The agent's own timer will end it again.
            flight.entry.begin()
            return
        self._check_reply(flight.entry.event, exchange, call)
        flight.entry.event.exchange = exchange
        self._respond(flight, exchange, broke)  # First, so that the agent works on while we write.
        self._finish(flight, broke, call)
        if call and self._stage.tape:
            self._foresight = Foresight(self._stage.tape.due("model"))

    def _check_reply(self, event: Event, exchange: Exchange, call: ModelCall | None) -> None:
        """Raise Stop if the reply names, or may name, a tool that has no hook."""
        if exchange.wire and exchange.wire.partial and self._may_call_unhooked_tool(event):
            message = (
                "The model's response could not be decoded, so it may call a tool whose function was not "
                "found. The replay stopped before the agent received it."
            )
            raise Stop(Ending.UNHOOKED, message)
        if call:
            self._tools.before_serving(call)
        else:
            self._tools.check_unparsed_response(event, exchange)

    def _may_call_unhooked_tool(self, event: Event) -> bool:
        offers_tools = event.call is not None or OFFERED_TOOLS in event.attributes
        return offers_tools and self._tools.may_meet_unhooked()

    def _respond(self, flight: _Flight, exchange: Exchange, broke: Failure | None) -> None:
        is_abandoned = exchange.wire is not None and exchange.wire.abandoned
        is_truncated = is_abandoned or broke is not None
        if exchange.status:
            head, body = build_frozen_response(exchange, is_truncated=is_truncated)
            flight.send(head | {"more": is_truncated}, body)
        if broke:
            flight.send(build_failure_message(broke))
        elif is_abandoned:
            self._schedule_read_timeout(flight)

    def _schedule_read_timeout(self, flight: _Flight) -> None:
        """Keep a response open that the original closed early. An agent that reads on gets a timeout."""
        recorded = flight.answer.found.event if flight.answer and flight.answer.found else None
        duration = (
            (recorded.end - recorded.start) / 1e9 if recorded and recorded.start and recorded.end else 0
        )
        seconds = min(
            duration + _ABANDON_GRACE_SECONDS, flight.question["timeout"][1] or threading.TIMEOUT_MAX
        )
        failure = Failure(
            "The recording ends here: the original run stopped reading this response.", "Timeout"
        )
        timer = threading.Timer(seconds, flight.send, [build_failure_message(failure)])
        timer.daemon = True
        timer.start()

    def _go_live(self, flight: _Flight) -> Errand:
        event = flight.entry.event
        assert event.exchange
        if self._stage.tape:
            sent = [event.exchange.url, event.exchange.headers, None if event.call else event.exchange.body]
            refuse_placeholders("The model" if event.call else event.name, as_text(sent))
        flight.entry.begin()
        self._writes.before_request(event, flight.inside)
        return self._errand(flight)

    def _errand(self, flight: _Flight) -> Errand:
        if self._outgoing is None:
            from inspector.replay.conducting.interception import create_interceptor
            from inspector.replay.conducting.outgoing import Outgoing

            profile = self._stage.profile
            intercept = create_interceptor(self._stage) if is_loop_profile(profile) else None
            self._outgoing = Outgoing(profile.folder, intercept)
        return lambda: self._relay(flight)

    def _relay(self, flight: _Flight) -> None:
        from inspector.replay.conducting.outgoing import Broken

        event, broke = flight.entry.event, None
        assert event.exchange and self._outgoing
        if self._stage.over.is_set() or flight.abandoned:
            return
        flight.relay = relay = ResponseRelay(
            event.exchange, flight.send, keeps_chunk_sizes=event.call is None
        )
        try:
            with self._outgoing.send(flight.question, event.exchange.url, flight.body) as response:
                # A reply that may name a tool with no hook must be read to its end before the agent sees any.
                is_held = self._may_call_unhooked_tool(event)
                broke = relay.read(response, is_held=is_held, is_abandoned=lambda: flight.abandoned)
        except Broken as broken:
            broke = broken.failure
        if flight.abandoned:
            return
        if flight.ended:  # A telemetry upload, which is not recorded.
            relay.complete(broke)
            return
        exchange = relay.build_exchange(self._stage.journal.masker)
        with self._stage.deciding, flight.entry.blocked_on_stop():
            event.exchange = exchange
            call = read_call(exchange, event.call) if event.call and self._stage.tape else None
            if call is None or not relay.is_head_sent or relay.has_pending_data:
                self._check_reply(event, exchange, call)
            with self._finishing:
                relay.complete(broke)
                self._finish(flight, broke, call)

    def _finish_abandoned(self, flight: _Flight, relay: ResponseRelay) -> None:
        event = flight.entry.event
        event.exchange = exchange = relay.build_exchange(self._stage.journal.masker)
        call = event.call and read_call(exchange, event.call)
        # An SDK closes a model stream at its last event, which can precede the end of the HTTP body.
        if exchange.wire and (call is None or call.finish == "cut"):
            exchange.wire = replace(exchange.wire, abandoned=True)
        self._finish(flight, None, call)

    def _finish(self, flight: _Flight, broke: Failure | None, call: ModelCall | None = None) -> None:
        event, exchange = flight.entry.event, flight.entry.event.exchange
        if flight.ended or exchange is None:
            return
        flight.ended = True
        del self._flights[flight.process, flight.question["id"]]
        if exchange.wire and exchange.wire.partial and not exchange.encoded_response:
            self._stage.add_notice(
                f"A response body of {event.name} is too large or undecodable and was not recorded. "
                "A frozen replay stops at that call."
            )
        if event.call:
            event.call = call or read_call(exchange, event.call)
            event.exchange = self._without_split_secrets(exchange, event.call)
        event.error = broke or (read_failure(exchange) if event.call or exchange.status >= 400 else None)
        row = flight.entry.end(Status.ERROR if event.error else Status.OK)
        self._retries.ended(event)
        if flight.inside is None or event.call:
            self._answers.note_answer(
                row, event, flight.answer.found.event if flight.answer and flight.answer.found else None
            )
        if event.call:
            self._tools.served(event.call, event.parent)

    def _without_split_secrets(self, exchange: Exchange, call: ModelCall) -> Exchange:
        """A stream sends a key in pieces that no search would find, so it is stored joined."""
        masker = self._stage.journal.masker
        if call.reply is None or not is_streamed(exchange):
            return exchange
        reply = to_builtins(call.reply)
        if not masker.may_hold_secret(dumps(reply)) or dumps(masker.mask(reply)) == dumps(reply):
            return exchange
        return replace(exchange, response=write_response(exchange, call).response, encoded_response="")
