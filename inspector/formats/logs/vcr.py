"""Cassettes of vcrpy, Betamax, go-vcr and Ruby's VCR, in YAML or JSON."""

import base64
from collections.abc import Iterator

from inspector.formats.files import TraceFile
from inspector.formats.format import Format, RunWriter
from inspector.formats.logs.documents import sampled, without
from inspector.formats.logs.plain_yaml import listed_entries, opens_list
from inspector.formats.logs.traffic import body_text, exchange_event, request_body, write_traffic
from inspector.formats.times import nanoseconds
from inspector.providers.fields import Object, as_dict, as_int, as_list, as_str, dig, first, objects
from inspector.trace.events import Event, Exchange
from inspector.trace.exact_json import Json, as_text

_LISTS = ("interactions", "http_interactions")
_BODIES = ("parsed_body", "body", "content")


def _recognise(file: TraceFile) -> bool:
    in_json = any(
        "request" in entry for cassette in sampled(file) for entry in objects(first(cassette, *_LISTS))[:1]
    )
    return in_json or (b"request:" in file.head and opens_list(file.head, _LISTS))


def _headers(message: Object) -> list[tuple[str, str]]:
    fields = as_dict(message.get("headers"))
    return [
        (name.lower(), as_text(value))
        for name, values in fields.items()
        for value in as_list(values) or [values]
    ]


def _body(message: Object, headers: list[tuple[str, str]]) -> str:
    body = first(message, *_BODIES)
    if isinstance(body, dict) and "parsed_body" not in message:
        packed = as_str(body.get("base64_string"))
        body = base64.b64decode(packed) if packed else body.get("string", body)
    if isinstance(body, bytes):
        return body_text(body, headers)
    return "" if body is None else body_text(as_text(body).encode(errors="surrogateescape"), headers)


def _event(interaction: Object) -> Event:
    request, response = as_dict(interaction["request"]), as_dict(interaction.get("response"))
    exchange = Exchange(
        method=as_str(request.get("method")).upper() or "GET",
        url=as_str(first(request, "uri", "url")),
        headers=_headers(request),
        status=as_int(dig(response, "status", "code") or first(response, "status_code", "code", "status")),
        response_headers=_headers(response),
    )
    exchange.body = request_body(_body(request, exchange.headers))
    exchange.response = _body(response, exchange.response_headers)
    raw: Json = interaction | {
        "request": without(request, "headers", "form", *_BODIES),
        "response": without(response, "headers", *_BODIES),
    }
    at = nanoseconds(interaction.get("recorded_at"))
    return exchange_event(exchange, raw, at, at)


def _read(file: TraceFile, out: RunWriter) -> None:
    def events() -> Iterator[Event]:
        for line, interaction in _interactions(file):
            with file.record(line):
                yield _event(interaction)

    write_traffic(events(), out, file.name)


def _interactions(file: TraceFile) -> Iterator[tuple[int, Object]]:
    if file.head.lstrip().startswith(b"{"):
        for line, cassette in file.values():
            yield from ((line, entry) for entry in objects(first(as_dict(cassette), *_LISTS)))
    else:
        yield from listed_entries(file, _LISTS)


VCR = Format("a VCR cassette", _recognise, _read)
