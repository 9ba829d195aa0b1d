"""HTTP exchanges with a model provider, read as model calls and written from them."""

from collections.abc import Iterable
from copy import copy
from typing import Protocol
from urllib.parse import unquote

import msgspec

from inspector.providers import anthropic_messages, gemini, openai_chat, openai_responses
from inspector.providers.dialects import MODEL_IN_PATH, Dialect, dialect_of
from inspector.providers.fields import Object, as_dict, as_str, first, objects
from inspector.providers.loose import read_body, read_response
from inspector.providers.replies import Reply
from inspector.providers.rewriting import rewrite_request
from inspector.providers.streams import read_events
from inspector.trace.events import Exchange, Failure
from inspector.trace.exact_json import as_text, loads
from inspector.trace.messages import ModelCall

__all__ = [
    "Dialect",
    "dialect_of",
    "get_response_format",
    "is_streamed",
    "read_call",
    "read_failure",
    "read_request",
    "rewrite_request",
    "write_response",
]


class _Codec(Protocol):
    def assemble(self, events: Iterable[Object]) -> tuple[Object, bool]: ...
    def write_body(self, reply: Reply, request: Object) -> Object: ...
    def write_stream(self, body: Object, request: Object) -> str: ...


_CODECS: dict[Dialect, _Codec] = {
    Dialect.CHAT: openai_chat,
    Dialect.RESPONSES: openai_responses,
    Dialect.ANTHROPIC: anthropic_messages,
    Dialect.GEMINI: gemini,
}
_MAKERS = {Dialect.ANTHROPIC: "anthropic", Dialect.GEMINI: "google"}
_HOSTS = ("azure", "google", "groq", "together", "mistral", "deepseek", "openrouter", "fireworks", "cerebras")


def read_request(exchange: Exchange) -> ModelCall:
    call = read_body(as_dict(exchange.body))
    host = exchange.url.partition("//")[2].partition("/")[0]
    call.provider = next((name for name in _HOSTS if name in host), _MAKERS.get(_dialect(exchange), "openai"))
    if not call.model and (named := MODEL_IN_PATH.search(exchange.url)):
        call.model = unquote(named[0])
    return call


def read_call(exchange: Exchange, request: ModelCall | None = None) -> ModelCall:
    """`request` is what `read_request` gave, where the caller has that already."""
    call = copy(request) if request else read_request(exchange)
    if 200 <= exchange.status < 300:
        body, ended = _response_body(exchange)
        read_response(call, body)
        if not ended:
            call.finish = "cut"
    return call


def get_response_format(request: Exchange) -> tuple[Dialect | None, bool]:
    """Return the dialect of `request`, and whether it asks for a stream."""
    asks_for_stream = bool(as_dict(request.body).get("stream")) or ":stream" in request.url
    return dialect_of(request.method, request.url, request.body), asks_for_stream


def is_streamed(exchange: Exchange) -> bool:
    """Whether the response may hold its reply in pieces, which can part in the middle of a word."""
    return not exchange.response.startswith("{")


def read_failure(exchange: Exchange) -> Failure | None:
    """What the server said went wrong, by its status or in the middle of a stream."""
    refused = exchange.status >= 400
    if not refused and '"error"' not in exchange.response:
        return None
    body = _response_body(exchange)[0]
    error = body.get("error")
    if not refused and not error:
        return None
    details = as_dict(error) or body
    message = as_str(error) or as_str(first(details, "message", "detail")) or exchange.response.strip()[:300]
    if refused:
        return Failure(message or "The server gave no reason.", f"HTTP {exchange.status}")
    return Failure(message, as_str(first(details, "code", "type", "status")))


def write_response(request: Exchange, call: ModelCall) -> Exchange:
    """The request, answered with `call.reply` in the dialect that it asks for."""
    dialect, asked = _dialect(request), as_dict(request.body)
    body = _CODECS[dialect].write_body(Reply(call, read_request(request)), asked)
    if "alt=sse" in request.url or asked.get("stream"):
        media_type, response = "text/event-stream", _CODECS[dialect].write_stream(body, asked)
    else:
        media_type = "application/json"
        response = as_text([body] if ":streamGenerateContent" in request.url else body)
    headers = [("content-type", media_type)]
    return msgspec.structs.replace(request, status=200, response_headers=headers, response=response)


def _dialect(exchange: Exchange) -> Dialect:
    return dialect_of(exchange.method, exchange.url, exchange.body) or Dialect.CHAT


def _response_body(exchange: Exchange) -> tuple[Object, bool]:
    codec = _CODECS[_dialect(exchange)]
    text = exchange.response.lstrip("\ufeff \r\n")
    if not text.startswith(("{", "[")):
        return codec.assemble(read_events(text))
    try:
        body = loads(text)
    except ValueError:
        return {}, False
    return codec.assemble(objects(body)) if isinstance(body, list) else (body, True)
