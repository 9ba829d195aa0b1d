"""How a message crosses the pipe between probe and conductor: two lengths, JSON, then raw bytes."""

from __future__ import annotations

import struct
from typing import IO

CHANNEL_VARIABLE = "THAWPOINT_CHANNEL"
NOT_COMPARED = "(not compared)"  # Replaces a value of injected state that varies from run to run.
_LENGTHS = struct.Struct("<II")


def pack(message: bytes, blob: bytes) -> bytes:
    return _LENGTHS.pack(len(message), len(blob)) + message + blob


def read(stream: IO[bytes]) -> tuple[bytes, bytes] | None:
    """None once the other side has gone."""
    head = stream.read(_LENGTHS.size)
    if len(head) < _LENGTHS.size:
        return None
    lengths = _LENGTHS.unpack(head)
    message, blob = stream.read(lengths[0]), stream.read(lengths[1])
    return (message, blob) if (len(message), len(blob)) == lengths else None
