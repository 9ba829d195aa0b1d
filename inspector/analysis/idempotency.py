"""Finds the idempotency key of a call, in its headers, body or arguments."""

import re
from typing import NamedTuple

from inspector.trace.events import Event
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.request_headers import is_idempotency_key_name

_MAX_KEY_LENGTH = 255
# A hex run, a long number, a run of letters and digits, or a long mixed-case token such as base64url.
_RANDOM_PART = re.compile(
    r"[0-9a-f]{8}|\d{6}|(?=[A-Za-z]*\d)[A-Za-z\d]{8}|(?=(?:[^A-Z]*[A-Z]){3})(?=.*[a-z])[\w+/-]{16}", re.ASCII
)


class IdempotencyKey(NamedTuple):
    path: tuple[str, str]  # As the diff names the field.
    value: str


def get_idempotency_key(event: Event) -> IdempotencyKey | None:
    if exchange := event.exchange:
        for name, value in exchange.headers:
            if value and is_idempotency_key_name(name):
                return IdempotencyKey(("headers", name), value)
    part, fields = ("body", exchange.body) if exchange else ("arguments", unwrap(event.input))
    for name in fields if isinstance(fields, dict) else ():
        if is_idempotency_key_name(name) and type(fields[name]) in (str, int) and fields[name]:
            return IdempotencyKey((part, name), str(fields[name]))
    return None


def is_generated_key(value: Json) -> bool:
    """Whether `value` looks random, unlike a key such as `refund-O-77` that is derived from the request."""
    return type(value) in (str, int) and bool(_RANDOM_PART.search(str(value)[:_MAX_KEY_LENGTH]))
