"""A span in no tool's dialect, and what every container needs to make one."""

import base64
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from inspector.providers.fields import Object, as_dict, as_str, first, objects
from inspector.trace.events import Kind
from inspector.trace.exact_json import Json, unwrap

WHOLE_TRACE = "whole trace"  # The id of a record that describes a trace, and holds its roots.

_NAMESPACES = frozenset(
    "llm gen_ai openinference tool retrieval reranker traceloop ai gcp mcp exception error".split()  # noqa: SIM905
)
_FAILURES = ("ERROR", "FAILED", "FAILURE", "TIMEOUT")
_NUMBERED = ("_messages", ".tool_calls", ".contents", "documents", "llm.tools", ".functions")
_NUMBERED_PROMPTS = ("gen_ai.prompt", "gen_ai.completion")
_WHOLE_VALUES = (
    *("parameters", "schema", ".arguments", ".args", ".result", ".variables", ".metadata", ".content"),
    *("entity.input", "entity.output", "tool.input", "tool.output", "_request", "_response", "_args"),
)


class Moment(NamedTuple):
    """What OpenTelemetry calls a span's event."""

    name: str
    attributes: Object


class Span(Struct, gc=False):
    trace: str
    id: str
    parent: str
    name: str
    start: int | None
    end: int | None
    attributes: Object  # Flat, with dotted keys.
    failed: bool = False
    message: str = ""  # Why it failed.
    moments: tuple[Moment, ...] = ()
    scope: str = ""  # The instrumentation that wrote it.
    resource: Json = None  # Attributes of the process, in any shape that `flat_attributes` takes.
    dropped: bool = False  # The tracer left attributes out.
    kind: Kind | None = None  # Where the container itself states it.
    logged: bool = False  # It is what was logged inside its parent, and no span of its own.


@dataclass(frozen=True)
class Container:
    """A record is one span's own JSON object, with whatever it needs from around it copied in."""

    holds: Callable[[Object], bool]
    read: Callable[[Object], Span]
    unpack: Callable[[Object], Iterable[Json] | None] = lambda document: None  # None: not one of its kind.
    join: Callable[[Object, Object], Object] | None = None  # Where records with one id are pieces of a span.
    is_whole: Callable[[Object], bool] = bool  # False for a record that others may add to.


def plain_id(value: Json, digits: int = 16) -> str:
    """One spelling for an id that may be hex in either case, base64, prefixed or an integer."""
    if type(value) is not str:
        return f"{value:0{digits}x}" if type(value) is int and value else ""
    if len(value) != digits:
        value = value.strip()
        if value.endswith("=") and len(value) in (12, 24):
            with suppress(ValueError):
                value = base64.b64decode(value, altchars=b"-_").hex()
        elif value.startswith("0x") or (value.startswith("tr-") and len(value) == 35):
            value = value[2:].removeprefix("-")
        elif value in ("None", "null", "nan", "NULL"):
            return ""
        if len(value) != digits:
            return str(value)
    return str(value).lower() if value.strip("0") else ""


def is_failure(code: Json) -> bool:
    return code == 2 or code == "2" or (isinstance(code, str) and code.upper().endswith(_FAILURES))


def pairs_of(pairs: Json) -> Object:
    """OTLP's and Jaeger's `[{key, value}]`."""
    flat: Object = {}
    try:
        for pair in pairs:
            value = pair["value"]
            flat[f"{pair['key']}"] = value.get("stringValue") or typed(value)
    except (TypeError, KeyError, AttributeError):
        return {as_str(pair.get("key")): typed(pair.get("value")) for pair in objects(pairs)}
    return flat


def flat_attributes(attributes: Json) -> Object:
    """Undoes the nesting that Phoenix and others give to dotted keys. Payloads stay whole."""
    attributes = unwrap(attributes)
    flat: Object = {}
    for key, value in (pairs_of(attributes) if isinstance(attributes, list) else as_dict(attributes)).items():
        if key.partition(".")[0] in _NAMESPACES:
            _flatten(key, value, flat)
        elif (
            key in ("input", "output")
            and "value" in as_dict(value)
            and value.keys() <= {"value", "mime_type"}
        ):
            flat |= {f"{key}.{inner}": item for inner, item in value.items()}
        elif value is not None:
            flat[key] = value
    return flat


def moments_of(events: Json) -> tuple[Moment, ...]:
    return tuple(
        Moment(
            as_str(first(event, "name", "eventName", "event_name") or attributes.get("event.name")),
            attributes | as_dict(unwrap(typed(event["body"]))) if "body" in event else attributes,
        )
        for event in objects(unwrap(events))
        for attributes in [flat_attributes(event.get("attributes"))]
    )


def without(record: Object, *keys: str) -> Object:
    return {key: value for key, value in record.items() if key not in keys}


def present(**attributes: Json) -> Object:
    return {key: value for key, value in attributes.items() if value not in (None, "", {})}


def typed(value: Json) -> Json:
    """OTLP's `{stringValue: ...}` and its like, as a plain value."""
    if not isinstance(value, dict):
        return value
    for label, item in value.items():
        if label in ("intValue", "int_value"):
            try:
                return int(item) if isinstance(item, str) else item
            except ValueError:
                return item
        if label in ("arrayValue", "array_value"):
            return [typed(inner) for inner in as_dict(item).get("values") or ()]
        if label in ("kvlistValue", "kvlist_value"):
            return pairs_of(as_dict(item).get("values") or ())
        if label.endswith(("Value", "_value")):
            return item
    return value or None


def _flatten(key: str, value: Json, flat: Object) -> None:
    if key.endswith(_NUMBERED) or key in _NUMBERED_PROMPTS:
        items = unwrap(value)
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            value = dict(enumerate(items))
    if isinstance(value, dict) and not key.endswith(_WHOLE_VALUES):
        for inner, item in value.items():
            _flatten(f"{key}.{inner}", item, flat)
    elif value is not None:
        flat[key] = value
