"""Copies the agent's in-memory state as plain data, in bounded time and without running the agent's code."""

from __future__ import annotations

import collections
import datetime
import decimal
import enum
import hashlib
import marshal
import pathlib
import sys
import uuid
from collections.abc import Iterator
from itertools import islice
from types import SimpleNamespace
from typing import Any

from .frames import NOT_COMPARED
from .project import is_project_file
from .values import encode, get_fields, loaded_class

Path = tuple[str, ...]

_MAX_NODE_COUNT = 10_000
_MAX_DEPTH = 12
_MIN_HASHED_LENGTH = 200  # A longer container of plain data is hashed in one native pass.
_MAX_HASHED_BYTES = 16 << 20
_NODE_COST = 200  # Copying one node takes about as long as serializing this many bytes.
_SAMPLED_END_COUNT = 5
_PLAIN = (str, int, float, bool, type(None))
_SCALARS = (enum.Enum, datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, uuid.UUID)
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_DATA_CLASS_MARKERS = ("__dataclass_fields__", "__pydantic_fields_set__", "__attrs_attrs__")

_oversized_ids: set[int] = set()


def hash_bytes(data: bytes) -> str:
    """A redaction placeholder hides the recorded value, so data that holds one has no comparable hash."""
    return NOT_COMPARED if b"REDACTED_" in data else f"data with hash {hashlib.sha256(data).hexdigest()[:16]}"


class Snapshot:
    """`data` is a copy of `value`. `is_partial` is True if a size limit left part of it out.

    With `sample_keys`, a long container is reduced to its length, its ends and the items with those keys.
    """

    def __init__(self, value: Any, *, reads_library_data: bool, sample_keys: list[Any] | None = None) -> None:
        self.is_partial = False
        self.cost = 0  # Bytes serialized, plus the equivalent for the nodes copied.
        self._sample_keys = sample_keys
        self._reads_library_data = reads_library_data
        self._node_count = 0
        self._message_class = loaded_class("langchain_core.messages.base:BaseMessage")
        try:
            self.data = self._copy(value, ())
        except Exception:  # Another thread resized a container, or an unusual class raised.
            self.data, self.is_partial = NOT_COMPARED, True
        self.cost += self._node_count * _NODE_COST

    def _copy(self, value: Any, ancestors: tuple[int, ...]) -> Any:
        cls = type(value)
        self._node_count += 1
        if cls in _PLAIN:
            return value if value == value else "NaN"
        if id(value) in ancestors:
            return "…"
        if self._node_count > _MAX_NODE_COUNT or len(ancestors) > _MAX_DEPTH:
            self.is_partial = True
            return "…"
        if issubclass(cls, (*_SCALARS, pathlib.PurePath, *_PLAIN)):
            return encode(value)[0]
        if cls in (bytes, bytearray):
            return hash_bytes(value)
        ancestors += (id(value),)
        if issubclass(cls, (dict, *_SEQUENCES)):
            return self._copy_container(value, ancestors)
        if (fields := self._get_object_fields(value)) is None:
            return NOT_COMPARED
        return {name: self._copy(item, ancestors) for name, item in fields.items()}

    def _copy_container(self, value: Any, ancestors: tuple[int, ...]) -> Any:
        if isinstance(value, list) and value and self._is_message(value[-1]):
            # Messages have random ids and a live model rewords them. Model calls are matched on them anyway.
            turns = (item for item in reversed(value) if self._is_message(item) and item.type == "human")
            return {"last_user_message": next((self._copy(turn.content, ancestors) for turn in turns), None)}
        if len(value) < _MIN_HASHED_LENGTH:
            items = _list_items(value)
        elif self._sample_keys is not None:
            items = _sample_items(value, self._sample_keys)
        elif digest := self._hash_plain_data(value):
            return digest
        else:
            items = _list_items(value)
        if len(items) > (remaining := max(_MAX_NODE_COUNT - self._node_count, 0)):
            items, self.is_partial = [*items[:remaining], ("length", len(items))], True
        if isinstance(value, dict):
            return {self._format_key(key, ancestors): self._copy(item, ancestors) for key, item in items}
        copies = [self._copy(item, ancestors) for item in items]
        return sorted(copies, key=repr) if isinstance(value, (set, frozenset)) else copies

    def _format_key(self, key: Any, ancestors: tuple[int, ...]) -> str:
        return key if type(key) is str else str(self._copy(key, ancestors))

    def _is_message(self, value: Any) -> bool:
        return self._message_class in type(value).__mro__

    def _hash_plain_data(self, value: Any) -> str:
        if data := _serialize_plain_data(value):
            self.cost += len(data)
            return hash_bytes(data)
        if id(value) in _oversized_ids:
            self.is_partial = True
            return f"{len(value)} items"
        return ""

    def _get_object_fields(self, value: Any) -> dict[str, Any] | None:
        """Return None for a function, a class, or a library's object such as a client or a lock."""
        cls = type(value)
        if issubclass(cls, type):
            return None
        module_file = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
        if cls is SimpleNamespace or cls.__module__ == "__main__" or is_project_file(module_file):
            return get_fields(value)
        if self._reads_library_data and any(hasattr(cls, marker) for marker in _DATA_CLASS_MARKERS):
            fields = {name: item for name, item in get_fields(value).items() if not name.startswith("_")}
            return {"content": value.content} if self._is_message(value) else fields
        return None


class Checkpoint:
    """A snapshot that only has to reveal later changes, so plain data stays serialized until it has one."""

    def __init__(self, value: Any, sample_keys: list[Any] | None = None) -> None:
        is_serializable = sample_keys is None and type(value) in (dict, list, *_PLAIN)
        self._data = _serialize_plain_data(value) if is_serializable else b""
        self._snapshot = (
            None if self._data else Snapshot(value, reads_library_data=False, sample_keys=sample_keys)
        )
        self.cost = self._snapshot.cost if self._snapshot else len(self._data)
        self.is_partial = self._snapshot is not None and self._snapshot.is_partial

    def list_changes(self, later: Checkpoint, path: Path) -> list[Path]:
        if self._data and self._data == later._data:
            return []
        return list(find_changes(self._get_data(), later._get_data(), path))

    def _get_data(self) -> Any:
        return (self._snapshot or Snapshot(marshal.loads(self._data), reads_library_data=False)).data


def _list_items(container: Any) -> list[Any]:
    return list(dict.items(container) if isinstance(container, dict) else container)


def _sample_items(container: Any, keys: list[Any]) -> list[Any]:
    view = dict.items(container) if isinstance(container, dict) else container
    items = [("length", len(container)), *islice(view, _SAMPLED_END_COUNT)]
    if not isinstance(container, (set, frozenset)):
        items += islice(reversed(view), _SAMPLED_END_COUNT)
    if isinstance(container, dict):
        items += [(key, dict.get(container, key)) for key in keys]
    return items


def _serialize_plain_data(value: Any) -> bytes:
    """Return b"" if `value` holds anything but built-in types, or exceeds `_MAX_HASHED_BYTES`."""
    if id(value) in _oversized_ids:
        return b""
    try:
        data = marshal.dumps(value, 2)  # Later versions also encode reference counts.
    except ValueError:
        return b""
    if len(data) > _MAX_HASHED_BYTES:
        _oversized_ids.add(id(value))
        return b""
    return data


def find_changes(before: Any, after: Any, path: Path) -> Iterator[Path]:
    """Yield the paths at which two snapshots' data differ. A list is reported as a whole."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from find_changes(before.get(key, ...), after.get(key, ...), (*path, key))
    else:
        yield path
