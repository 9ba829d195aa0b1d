"""The values on which calls are matched."""

import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import parse_qsl

from msgspec import msgpack
from xxhash import xxh3_128_intdigest

from inspector.providers.fields import Object, as_dict, as_str
from inspector.providers.settings import select_input_fields
from inspector.providers.turns import joined_parts
from inspector.providers.unparsed import list_unparsed_fields, remove_bookkeeping
from inspector.trace.endpoints import address_of
from inspector.trace.events import Event, Exchange, Kind, boundary_of
from inspector.trace.exact_json import Json, dumps, loads
from inspector.trace.messages import Media, Message, ModelCall, Other, Part, Text, ToolCall, ToolResult

_MULTIPART = re.compile(r'boundary="?([^";]+)')


class Signature:
    """Computes each part of a call's arguments once, when it is first needed."""

    def __init__(self, event: Event) -> None:
        self.event = event
        self.boundary = boundary_of(event.kind, event.name)
        self.call = event.call or ModelCall()
        self.setup_hash: int | None = None  # Set by `ModelIndex`.

    @cached_property
    def arguments(self) -> Json:
        event = self.event
        if event.kind is Kind.MODEL:
            return self.input_fields | self.unparsed_fields | {"system": self.system, "messages": self.turns}
        if event.kind is Kind.HTTP and event.exchange:
            return _read_http_request(event.exchange)
        return None if event.kind is Kind.USER else event.input

    @cached_property
    def system(self) -> str:
        return "\n".join(message.text for message in self.call.messages if message.role == "system")

    @cached_property
    def turns(self) -> list[Json]:
        """The conversation without ids and without its grouping into messages: dialects differ in both."""
        return list(_iterate_turns(self.call.messages))

    @cached_property
    def turns_hash(self) -> int:
        return hash_verbatim(self.turns)

    @cached_property
    def input_fields(self) -> Object:
        return select_input_fields(self.call.settings)

    @cached_property
    def unparsed_fields(self) -> Object:
        return list_unparsed_fields(self.event.exchange.body) if self.event.exchange else {}

    @cached_property
    def unparsed_fields_without_replies(self) -> Object:
        exchange = self.event.exchange
        return list_unparsed_fields(exchange.body, include_replies=False) if exchange else {}

    @cached_property
    def other_blocks(self) -> dict[str, list[Object]]:
        """The content blocks that no part represents, by type. Traces without an exchange may keep some."""
        blocks: dict[str, list[Object]] = {}
        for message in self.call.messages:
            for part in message.parts:
                if type(part) is Other and (kind := as_str(as_dict(part.value).get("type"))):
                    blocks.setdefault(f"{kind} blocks", []).append(remove_bookkeeping(part.value))
        return blocks


def arguments_of(event: Event) -> Json:
    """All that a call is matched on."""
    return Signature(event).arguments


def hash_verbatim(value: Json) -> int:
    """Hash `value` without decoding its strings or sorting its keys, so much faster than `hash_value`."""
    try:
        return xxh3_128_intdigest(msgpack.encode(value))
    except (OverflowError, UnicodeEncodeError):  # An integer past 64 bits, or a lone surrogate.
        return xxh3_128_intdigest(dumps(value))


def _read_http_request(exchange: Exchange) -> Json:
    _, path, query = address_of(exchange.url)
    body, media_type = exchange.body, dict(exchange.headers).get("content-type", "")
    if isinstance(body, str) and (separator := _MULTIPART.search(media_type)):
        body = body.replace(separator[1], "")
    elif isinstance(body, str) and "x-www-form-urlencoded" in media_type:
        body = _parse_form(body)
    return {"path": path, "query": _parse_form(query), "body": body or None}


def _parse_form(text: str) -> dict[str, Json]:
    fields: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True, errors="surrogateescape"):
        fields.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def _iterate_turns(messages: list[Message]) -> Iterator[Json]:
    asked: dict[str, int] = {}
    results: list[tuple[int, Json]] = []
    for message in messages:
        if results and message.role != "tool":
            yield from _in_order_asked(results)
        parts = message.parts if message.role != "system" else []
        if len(parts) > 1:  # A rebuilt reply lacks the other parts, so its texts come back joined.
            parts = joined_parts(part for part in parts if _is_matched_part(part, message.role))
        for part in parts:
            if isinstance(part, Text):
                yield {message.role: part.text}
            elif isinstance(part, ToolCall) and not part.hosted:
                asked[part.id] = len(asked)
                yield {"call": part.name, "arguments": part.arguments}
            elif isinstance(part, ToolResult) and message.role == "tool":
                results.append((asked.get(part.call_id, 0), {"result": decoded(part.content)}))
            elif isinstance(part, Media):
                yield {"media": part.data or part.url}
    yield from _in_order_asked(results)


def _is_matched_part(part: Part, role: str) -> bool:
    if isinstance(part, ToolCall):
        return not part.hosted
    return isinstance(part, Text | Media) or (isinstance(part, ToolResult) and role == "tool")


def _in_order_asked(results: list[tuple[int, Json]]) -> list[Json]:
    """Parallel tools finish in any order."""
    ordered = [result for _, result in sorted(results, key=lambda entry: entry[0])]
    results.clear()
    return ordered


def decoded(value: Json) -> Json:
    """Also `"closed"` and `42`, which an agent makes of a result with `json.dumps` or `str`."""
    if not isinstance(value, str) or len(value) > 100_000 or value[:1] not in '"-0123456789tfnTFN':
        return value
    try:
        return loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        return value
