"""Equality and hashing of JSON values, for matching, checks, plans and diffs.

In every mode, key order is irrelevant, 1 equals 1.0, NaN equals NaN, true is not 1, integers are compared
exactly, and a string that holds a serialized object or array equals that object or array.
"""

import math
import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID

import msgspec
from xxhash import xxh3_128_intdigest

from inspector.trace.exact_json import Json, as_text, dumps, unwrap

MAX_DEPTH = 100  # A container below this depth is compared as JSON text.
_MAX_COERCED_LENGTH = 400
_EXACT_TYPES = (str, int, bool, type(None))
_BOOLEANS = {"true": True, "True": True, "false": False, "False": False}
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d{1,3})?", re.ASCII)
_TIME_PATTERN = r"\d\d:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?(?:Z|[+-]\d\d:?\d\d)?"
_TEXT_FORMATS: tuple[tuple[re.Pattern[str], Callable[[str], object]], ...] = (
    (re.compile(rf"\d{{4}}-\d\d-\d\d(?:[T ]{_TIME_PATTERN})?", re.ASCII), datetime.fromisoformat),
    (re.compile(_TIME_PATTERN, re.ASCII), time.fromisoformat),
    (re.compile(r"[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}"), UUID),
)
_DURATION = re.compile(r"-?P(?:\d+D|(?:\d+D)?T[\d.HMS]+)", re.ASCII)


class Equality(Enum):
    STRICT = "strict"
    """A change of JSON type is a difference. For two values that were serialized in the same way."""

    COERCED = "coerced"
    """A value also equals its conversion to a typed parameter, as `probe.values.encode` serializes that.

    120 equals "120.00" (a Decimal), true equals "true", 3600 equals "PT1H", and dates, times and UUIDs are
    compared by value. "007" is not 7, and the strings "1.1" and "1.10" differ: this mode is not transitive.
    """


def are_equal(left: Json, right: Json, mode: Equality = Equality.STRICT) -> bool:
    pending = [(left, right, 0)]
    while pending:
        left, right, depth = pending.pop()
        if left is right or (type(left) is str and left == right):
            continue
        left, right = unwrap_at_depth(left, depth), unwrap_at_depth(right, depth)
        if isinstance(left, dict) and isinstance(right, dict) and left.keys() == right.keys():
            pending += ((left[key], right[key], depth + 1) for key in left)
        elif isinstance(left, list | tuple) and isinstance(right, list | tuple) and len(left) == len(right):
            pending += ((*items, depth + 1) for items in zip(left, right, strict=True))
        elif not are_scalars_equal(left, right, mode):
            return False
    return True


def are_scalars_equal(left: Json, right: Json, mode: Equality = Equality.STRICT) -> bool:
    """Compare two leaves. A container equals nothing here."""
    if isinstance(left, dict | list | tuple) or isinstance(right, dict | list | tuple):
        return False
    if isinstance(left, bool) == isinstance(right, bool) and (
        left == right or (left != left and right != right)
    ):
        return True
    if mode is Equality.STRICT:
        return False
    if isinstance(left, str) and isinstance(right, str):
        return _normalize_text(left) == _normalize_text(right)
    if isinstance(left, str) or isinstance(right, str):
        left, right = _coerce_scalar(left), _coerce_scalar(right)
        return type(left) is type(right) and bool(left == right)
    return False


def unwrap_at_depth(value: Json, depth: int) -> Json:
    """Parse embedded JSON in `value`, and serialize a container whose `depth` exceeds MAX_DEPTH."""
    value = unwrap(value)
    return as_text(value) if depth > MAX_DEPTH and isinstance(value, dict | list | tuple) else value


def serialize_canonical(value: Json) -> bytes:
    """Return bytes that are identical for two values if and only if they are equal in STRICT mode."""
    return dumps(_normalize(value, 0, False), sort_keys=True)


def hash_value(value: Json, mode: Equality = Equality.STRICT) -> int:
    """Return a 128-bit hash, stable across processes, that is the same for values that are equal in `mode`.

    In COERCED mode unequal values can share a hash ("1.1" and "1.10"), so confirm a hit with `are_equal`.
    """
    return xxh3_128_intdigest(dumps(_normalize(value, 0, mode is Equality.COERCED), sort_keys=True))


def _normalize(value: Json, depth: int, coerce: bool) -> Json:
    if type(value) is str:
        value = unwrap(value)
    if type(value) in _EXACT_TYPES:
        return _coerce_scalar(value) if coerce else value
    if isinstance(value, dict | list | tuple) and depth > MAX_DEPTH:
        return as_text(value)
    if isinstance(value, dict):
        return {key: _normalize(item, depth + 1, coerce) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_normalize(item, depth + 1, coerce) for item in value]
    if coerce:
        return _coerce_scalar(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _coerce_scalar(value: Json) -> Json:
    """Return the COERCED normal form. That of a number is its exact [numerator, denominator]."""
    if isinstance(value, str):
        if len(value) > _MAX_COERCED_LENGTH:
            return value
        if _NUMBER.fullmatch(value):
            return [*Decimal(value).as_integer_ratio()]
        if _DURATION.fullmatch(value):
            try:
                return _coerce_scalar(msgspec.convert(value, timedelta).total_seconds())
            except msgspec.ValidationError:
                return value
        return _BOOLEANS[value] if value in _BOOLEANS else _normalize_text(value)
    if isinstance(value, float) and math.isfinite(value):
        return [int(value), 1] if value.is_integer() else [*Decimal(repr(value)).as_integer_ratio()]
    return [value, 1] if type(value) is int else value


def _normalize_text(text: str) -> str:
    """Return the standard form of a date, a time or a UUID, and any other `text` unchanged."""
    if len(text) <= _MAX_COERCED_LENGTH and not text.isdigit():
        for pattern, parse in _TEXT_FORMATS:
            if pattern.fullmatch(text) and not _NUMBER.fullmatch(text):
                try:
                    return str(parse(text))
                except ValueError:
                    break
    return text
