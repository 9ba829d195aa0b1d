"""Reduces a snapshot of injected state to a small value that is equal in two runs of an unchanged agent."""

from __future__ import annotations

import datetime
import json
import os
import re
import time
from collections import OrderedDict
from typing import Any

from .frames import NOT_COMPARED
from .snapshots import Path, hash_bytes

_MAX_VALUE_LENGTH = 256  # Of JSON. A longer value is split into its fields, or hashed.
_MAX_FIELD_COUNT = 40
_MAX_SUMMARY_LENGTH = 4096  # Once this much is stored, larger values are no longer split.
_MAX_ID_COUNT = 50_000
_MAX_SCANNED_LENGTH = 4096
_DAY_SECONDS = 86_400
_ZONE_STEP_SECONDS = 900
_IGNORED_KEY = re.compile(
    r"(?:api|access|secret|private)[_-]?key|(?:token|secret|password|credentials?)$"
    r"|^(?:authorization|remaining_steps|is_last_step)$",
    re.IGNORECASE,
)
_HEX_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}")
_TIMING_KEY = re.compile(r"elapsed|latency|uptime", re.IGNORECASE)
_DURATION_KEY = re.compile(r"duration|took|time|seconds|_(?:ms|s|secs?)$", re.IGNORECASE)
_UUID7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
_PROCESS_KEY = re.compile(r"pid|process|worker", re.IGNORECASE)
_DATETIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d")
_LOCAL_PORT = re.compile(r"(?:(?<=127\.0\.0\.1)|(?<=localhost)):\d+")
_DIRECTORY = os.getcwd()
_TEMPORARY_PREFIXES = ("/tmp/", *(os.environ[name] for name in ("TMPDIR", "TEMP") if os.environ.get(name)))
_START_TIME = time.time()
_START_TIMES = {clock: clock() for clock in (time.time, time.monotonic, time.perf_counter)}
_START_NANOSECONDS = {clock: clock() for clock in (time.monotonic_ns, time.perf_counter_ns)}
_ID_PREFIX_LENGTH = 8  # Ids are often truncated, and a UUID's version bits come after this prefix.

_unfrozen_id_prefixes: OrderedDict[str, None] = OrderedDict()


def add_unfrozen_id(hex_digits: str) -> None:
    """Remember a random id that no replay reproduces, such as a UUID that a library generated."""
    _unfrozen_id_prefixes[hex_digits[:_ID_PREFIX_LENGTH]] = None
    if len(_unfrozen_id_prefixes) > _MAX_ID_COUNT:
        _unfrozen_id_prefixes.popitem(last=False)


class StateSummary:
    """`changed_paths` were changed by tools' code, which a frozen replay does not run."""

    def __init__(self, changed_paths: set[Path]) -> None:
        self._changed_paths = changed_paths
        self._changed_prefixes = {
            path[:end] for path in list(changed_paths) for end in range(1, len(path) + 1)
        }
        self._length = 0

    def summarize(self, value: Any, path: Path) -> Any:
        if path in self._changed_paths or _is_ignored_field(path[-1], value):
            return NOT_COMPARED
        if isinstance(value, dict) and len(value) <= _MAX_FIELD_COUNT and self._length < _MAX_SUMMARY_LENGTH:
            self._length += sum(map(len, value))
            summary = {key: self.summarize(item, (*path, key)) for key, item in value.items()}
            # A key that a tool deleted is still present in a frozen replay.
            deleted = (p[-1] for p in list(self._changed_paths) if p[:-1] == path and p[-1] not in value)
            return {**summary, **dict.fromkeys(deleted, NOT_COMPARED)}
        if path in self._changed_prefixes:
            return NOT_COMPARED
        text = json.dumps(_normalize(value, is_hashed=True), sort_keys=True)
        self._length += min(len(text), _MAX_VALUE_LENGTH)
        if len(text) <= _MAX_VALUE_LENGTH // 2 or (
            len(text) <= _MAX_VALUE_LENGTH and self._length < _MAX_SUMMARY_LENGTH
        ):
            return _normalize(value, is_hashed=False)
        return hash_bytes(text.encode())


def _is_ignored_field(key: str, value: Any) -> bool:
    if type(value) is int and _PROCESS_KEY.search(key) and value in (os.getpid(), os.getppid()):
        return True
    if type(value) in (int, float) and _TIMING_KEY.search(key):
        return True
    if type(value) is float and len(repr(value)) > 11 and _DURATION_KEY.search(key):  # A timer's precision.
        return True
    return bool(_IGNORED_KEY.search(key))


def _normalize(value: Any, *, is_hashed: bool) -> Any:
    """Replace what varies between runs. A hash omits all times: a frozen one is recent only when recorded."""
    if isinstance(value, dict):
        return {
            key: NOT_COMPARED if _is_ignored_field(key, item) else _normalize(item, is_hashed=is_hashed)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_normalize(item, is_hashed=is_hashed) for item in value]
    if isinstance(value, float) and len(repr(value)) > 11:
        is_reading = any(start <= value <= clock() + _DAY_SECONDS for clock, start in _START_TIMES.items())
        return NOT_COMPARED if is_reading or (is_hashed and value > 1e9) else value
    if isinstance(value, int) and value > 1e9:
        is_reading = any(start <= value <= clock() for clock, start in _START_NANOSECONDS.items())
        return NOT_COMPARED if is_reading else value
    if not isinstance(value, str) or len(value) > _MAX_SCANNED_LENGTH:
        return value
    if value.startswith(_DIRECTORY + os.sep) or value == _DIRECTORY:
        return "." + value[len(_DIRECTORY) :]
    if value.startswith(_TEMPORARY_PREFIXES) or "REDACTED_KEY_" in value:
        return NOT_COMPARED
    if any(found[:_ID_PREFIX_LENGTH] in _unfrozen_id_prefixes for found in _HEX_ID.findall(value)):
        return NOT_COMPARED
    if uuid7 := _UUID7.search(value):  # Native libraries generate these, such as LangChain's run ids.
        created_seconds = int(uuid7[1] + uuid7[2], 16) / 1000
        if is_hashed or _START_TIME - 1 <= created_seconds <= time.time() + 1:
            return NOT_COMPARED
    if (timestamp := _DATETIME.match(value)) and (is_hashed or _is_recent(timestamp[0])):
        return NOT_COMPARED
    return _LOCAL_PORT.sub("", value)


def _is_recent(timestamp: str) -> bool:
    """Return True if `timestamp`, in some time zone, falls within this process's lifetime."""
    try:
        parsed = datetime.datetime.fromisoformat(timestamp).replace(tzinfo=datetime.timezone.utc)
    except ValueError:
        return False
    elapsed = parsed.timestamp() - int(_START_TIME)
    return abs(elapsed) < _DAY_SECONDS and elapsed % _ZONE_STEP_SECONDS <= time.time() - _START_TIME + 1
