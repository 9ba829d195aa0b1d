"""Spares a replay from reading one conversation twice, from the trace and from the agent."""

from contextlib import suppress

from msgspec.structs import replace

from inspector.providers.exchanges import read_call, read_request
from inspector.trace.events import Event, Exchange
from inspector.trace.exact_json import Json, dumps, loads
from inspector.trace.messages import ModelCall, Usage


class Foresight:
    """Lends the reading of the model call that is due, where the agent's is the same to the letter.

    It decides nothing: the call is matched like any other.
    """

    def __init__(self, due: Event | None = None) -> None:
        self._exchange = self._call = self._spelled = None
        if (
            due
            and due.exchange
            and due.call
            and isinstance(due.exchange.body, dict)
            and not due.call.incomplete
        ):
            self._exchange, self._call, self._spelled = due.exchange, due.call, dumps(due.exchange.body)

    def body(self, sent: bytes) -> Json:
        was = self._exchange
        if was and sent == self._spelled:
            return was.body
        body = _decoded(sent)
        # Clients differ in spaces and escapes. Equality alone would take true for 1.
        return was.body if was and body == was.body and dumps(body) == self._spelled else body

    def request(self, exchange: Exchange) -> ModelCall:
        if self._call and self._was_due(exchange):
            return replace(
                self._call,
                reply=None,
                answered_by="",
                usage=Usage(),
                finish="",
                finish_detail="",
                other_choices=[],
            )
        return read_request(exchange)

    def call(self, exchange: Exchange, request: ModelCall) -> ModelCall:
        was = self._exchange
        same_answer = was and (exchange.status, exchange.response) == (was.status, was.response)
        if self._call and same_answer and self._was_due(exchange):
            return self._call
        return read_call(exchange, request)

    def _was_due(self, exchange: Exchange) -> bool:
        was = self._exchange
        return was is not None and exchange.body is was.body and exchange.url == was.url


def _decoded(body: bytes) -> Json:
    if body[:1] in (b"{", b"["):
        with suppress(ValueError):
            return loads(body)
    return body.decode(errors="surrogateescape") or None
