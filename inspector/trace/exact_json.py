"""JSON that keeps every value exact.

The fast libraries refuse NaN and lone surrogates, so those documents go to the standard library. msgspec
reads, since orjson takes an integer past 64 bits for a float. orjson writes, but writes NaN as null.
"""

import ast
import json
import re
import warnings
from typing import Any, TypeAlias

import msgspec
import orjson

from inspector.trace.placeholders import PLACEHOLDER, PREFIX

Json: TypeAlias = Any

DEEPEST = 254  # As far as orjson writes.
_HOLDERS = (dict, list, tuple)
_BRACKETS = {"{": "}", "[": "]", '"': '"'}
_SHORT = 1 << 16  # Bytes. What is longer is mostly text, which is quicker to pack than to search.
_LONGEST_LITERAL = 4_000_000  # Python's parser needs about 100 bytes of memory for each one that it reads.

_STRING_OR_PLACEHOLDER = re.compile(
    rf""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|({PLACEHOLDER.pattern})""", re.DOTALL
)

_decode = msgspec.json.Decoder().decode
_pack = msgspec.msgpack.Encoder().encode
_NOT_FINITE = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]")  # How such a float begins in MessagePack.


def loads(data: bytes | str) -> Json:
    """Raises ValueError for anything that is not JSON, or is nested too deeply."""
    try:
        return _decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(data)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def dumps(value: Json, *, sort_keys: bool = False, indent: bool = False, limit_depth: bool = False) -> bytes:
    """Plain JSON values only; the result is always valid UTF-8.

    `limit_depth` raises RecursionError past DEEPEST levels, which code that walks a value can count on.
    """
    options = (orjson.OPT_SORT_KEYS if sort_keys else 0) | (orjson.OPT_INDENT_2 if indent else 0)
    try:
        data = orjson.dumps(value, option=options)
        if (len(data) < _SHORT and data.find(b"null") < 0) or not _may_hold_nan(value):
            return data
    except TypeError:
        if limit_depth and _too_deep(value):
            raise RecursionError from None
    separators = (",", ": " if indent else ":")
    text = json.dumps(
        value, ensure_ascii=False, sort_keys=sort_keys, indent=2 if indent else None, separators=separators
    )
    return text.encode(errors="backslashreplace")


def _may_hold_nan(value: Json) -> bool:
    packed = _pack(value)
    first_float = packed.find(0xCB)
    return first_float >= 0 and bool(_NOT_FINITE.search(packed, first_float))


def as_text(value: Json, *, indent: bool = False) -> str:
    """A string as it is, anything else as JSON."""
    return value if isinstance(value, str) else dumps(value, indent=indent).decode()


def unwrap(value: Json) -> Json:
    """The object or list that a string spells in JSON or as a Python literal; otherwise the value itself."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if _BRACKETS.get(text[:1]) != text[-1:]:
        return value
    try:
        inner = unwrap(loads(text))
    except ValueError:
        inner = _python_literal(text)
        if inner is None and PREFIX in text and (quoted := _quote_bare_placeholders(text)) != text:
            inner = unwrap(quoted)
    if type(inner) not in _HOLDERS:
        return value
    may_be_deep = len(text) > 2 * DEEPEST and text.count("[") + text.count("{") > DEEPEST
    return value if may_be_deep and _too_deep(inner) else inner


def unwrap_deep(value: Json) -> Json:
    """`unwrap` at every level, for display, search and comparison."""
    value = unwrap(value)
    if isinstance(value, dict):
        return {key: unwrap_deep(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unwrap_deep(item) for item in value]
    return value


def _quote_bare_placeholders(text: str) -> str:
    """A placeholder that replaced a number in JSON text has no quotes."""
    return _STRING_OR_PLACEHOLDER.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], text)


def _python_literal(text: str) -> Json:
    if len(text) > _LONGEST_LITERAL:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def _too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        holders = [
            item.values() if isinstance(item, dict) else item for item in level if type(item) in _HOLDERS
        ]
        if not holders:
            return False
        level = [item for holder in holders for item in holder]
    return True
