"""The response to a frozen request: the recorded one, or one made from a trace, an edit or a fault."""

import re

from msgspec.structs import replace

from inspector.providers.exchanges import get_response_format, write_response
from inspector.providers.loose import read_reply
from inspector.replay.conducting.answers import Answer
from inspector.replay.plan import Fault
from inspector.trace.events import Event, Exchange, Failure, Kind, Origin
from inspector.trace.exact_json import Json, as_text
from inspector.trace.messages import Message, ModelCall, Text

# How an exchange can break, as opposed to ending with an error status.
BREAKS = ("Timeout", "ConnectTimeout", "ConnectError", "ConnectionLost", "Abandoned")

_JSON = [("content-type", "application/json")]
_STATUS = re.compile(r"\b[45]\d\d\b")
_STATUS_NAMES = {
    "RateLimit": 429,
    "Authentication": 401,
    "PermissionDenied": 403,
    "NotFound": 404,
    "BadRequest": 400,
}


def frozen_response(request: Event, answer: Answer) -> tuple[Exchange, Failure | None]:
    """The answered exchange, and how it broke if it did."""
    exchange, recorded = request.exchange, answer.found.event if answer.found else None
    assert exchange
    if answer.fault:
        return _faulty(request, exchange, answer.fault)
    if answer.origin is Origin.EDITED:
        return _answering(request, exchange, answer.value), None
    assert recorded
    broke = recorded.error if recorded.error and recorded.error.type in BREAKS else None
    if (was := recorded.exchange) and (
        request.kind is Kind.HTTP or get_response_format(was) == get_response_format(exchange)
    ):
        if not was.status and not broke:
            broke = Failure(recorded.error.message if recorded.error else "", "ConnectionLost")
        return replace(
            exchange,
            status=was.status,
            response_headers=was.response_headers,
            response=was.response,
            wire=was.wire,
            encoded_response=was.encoded_response,
        ), broke
    if recorded.call and recorded.call.reply:
        return write_response(exchange, recorded.call), None
    return _failing_as(exchange, recorded.error or Failure())


def _answering(request: Event, exchange: Exchange, value: Json) -> Exchange:
    if request.kind is Kind.MODEL:
        reply = None if isinstance(value, str) else read_reply(value)
        return write_response(
            exchange, ModelCall(reply=reply or Message("assistant", [Text(as_text(value))]))
        )
    media_type = [("content-type", "text/plain; charset=utf-8")] if isinstance(value, str) else _JSON
    return replace(exchange, status=200, response_headers=media_type, response=as_text(value))


def _faulty(request: Event, exchange: Exchange, fault: Fault) -> tuple[Exchange, Failure | None]:
    match fault.kind:
        case "empty":
            return _answering(request, exchange, "" if request.kind is Kind.MODEL else {}), None
        case "timeout":
            return exchange, Failure(fault.message or "Timed out.", "Timeout")
        case "exception":
            return exchange, Failure(fault.message or "The connection was lost.", "ConnectionLost")
        case _:
            return _refusing(exchange, int(fault.kind[-3:]), fault.message or "An injected fault."), None


def _refusing(exchange: Exchange, status: int, message: str, *headers: tuple[str, str]) -> Exchange:
    body = as_text({"type": "error", "error": {"type": "api_error", "message": message, "code": status}})
    return replace(exchange, status=status, response_headers=[*_JSON, *headers], response=body)


def _failing_as(exchange: Exchange, failure: Failure) -> tuple[Exchange, Failure | None]:
    """Another tool's trace has only the SDK's exception, which came after all of the SDK's retries."""
    said = f"{failure.type} {failure.message}"
    named = next((status for name, status in _STATUS_NAMES.items() if name in said), None)
    if status := named or (int(found[0]) if (found := _STATUS.search(said)) else None):
        return _refusing(exchange, status, failure.message, ("x-should-retry", "false")), None
    timed_out = "timeout" in said.lower() or "timed out" in said.lower()
    return exchange, Failure(failure.message, "Timeout" if timed_out else "ConnectionLost")
