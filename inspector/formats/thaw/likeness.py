"""Tells that events say the same, as their file is indexed, without joining their conversations."""

from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from inspector.trace.events import NO_PARENT, Event, Origin, Status
from inspector.trace.exact_json import Json
from inspector.trace.placeholders import may_hold_placeholder
from inspector.trace.request_headers import normalize_headers
from inspector.trace.source import UNKNOWN

_LONGEST = 1 << 17  # Bytes. A longer record is left for a diff to read, if one is asked for.
_HEADERS = "exchange.headers"


class _List(Struct, tag="list", tag_field="t"):
    base: int | None
    items: list[int | tuple[int, int]]


class _HeadersRecord(Struct):
    value: list[tuple[str, str]]


_list_in = msgspec.json.Decoder(_List).decode
_decode_headers = msgspec.json.Decoder(_HeadersRecord).decode
_pack = msgspec.msgpack.Encoder().encode


class Likenesses:
    def __init__(self) -> None:
        self._shared: dict[int, int] = {}
        self._header_hashes: dict[int, int] = {}  # Without the headers that always vary.
        self.has_redefinitions = False  # Only an edited file has, and it changes events that came before.

    def define(self, number: int, pieces: list[bytes]) -> None:
        """From the line of a value or a list, where it is spelled as we write it."""
        self.has_redefinitions |= number in self._shared
        line = b"".join(pieces) if sum(map(len, pieces)) <= _LONGEST else b""
        is_value = line.startswith(b'{"t":"value"')
        self._shared[number] = _of_bytes(line.split(b",", 2)[2]) if is_value else self._of_list(line)
        if is_value and b',"value":[["' in line[:64]:
            with suppress(ValueError):
                self._header_hashes[number] = _of_bytes(_pack(normalize_headers(_decode_headers(line).value)))

    def of_event(self, event: Event, shared: Json) -> int:
        if event.status is Status.UNFINISHED:  # Most are replaced when they end.
            return UNKNOWN
        if event.exchange and event.exchange.wire and event.exchange.wire.partial:  # A diff must report it.
            return UNKNOWN
        try:
            parts = {
                path: (self._header_hashes if path == _HEADERS else self._shared)[number]
                for path, number in shared.items()
            }
            unplaced = replace(event, parent=NO_PARENT, start=None, end=None, origin=Origin.NONE, raw=None)
            return UNKNOWN if UNKNOWN in parts.values() else _of_bytes(_pack((unplaced, parts)))
        except (LookupError, TypeError, AttributeError, OverflowError, ValueError, RecursionError):
            return UNKNOWN

    def _of_list(self, line: bytes) -> int:
        try:
            stored = _list_in(line)
            parts = [self._shared[item] if isinstance(item, int) else item for item in stored.items]
            parts.append(1 if stored.base is None else self._shared[stored.base])
        except (KeyError, ValueError, RecursionError):
            return UNKNOWN
        return UNKNOWN if UNKNOWN in parts else _of_bytes(repr(parts).encode())


def _of_bytes(data: bytes) -> int:
    is_known = len(data) <= _LONGEST and not may_hold_placeholder(data)
    return xxh3_64_intdigest(data) >> 1 if is_known else UNKNOWN
